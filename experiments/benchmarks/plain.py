"""The plain form of crowdkit's own networks: float32, torch's default layout, convolutions and allocator."""

from contextlib import nullcontext
from unittest.mock import patch

from crowdkit.networks.backbone import FeatureSource


def make_plain(*, training):
    """For the rest of the process."""
    normalise = FeatureSource.normalise
    replacements = {
        "networks.backbone.FeatureSource.normalise": lambda *arguments: normalise(*arguments).contiguous(),
        "inference.predictor.reusing_memory": nullcontext,
        "inference.loading.choose_precision": lambda *_: "float32",
        "inference.loading.fold_batch_norms": _nothing,
        "inference.loading.tune": _nothing,
    }
    if training:
        replacements |= {
            "training.run.choose_precision": lambda *_: "float32",
            "training.assembly.keep_freed_memory": _nothing,
            "tasks.base.tune": _nothing,
        }
    for name, replacement in replacements.items():
        patch(f"crowdkit.{name}", replacement).start()


def _nothing(*_):
    pass
