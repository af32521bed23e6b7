"""The plain form of crowdkit's own networks: float32, torch's default layout, convolutions and allocator."""

from unittest.mock import patch

from crowdkit.core.backbone import FeatureSource


def make_plain(*, training):
    """For the rest of the process."""
    normalise = FeatureSource.normalise
    replacements = {
        "core.backbone.FeatureSource.normalise": lambda *arguments: normalise(*arguments).contiguous(),
        "core.loading.choose_precision": lambda *_: "float32",
        "core.loading.fold_batch_norms": _nothing,
        "core.loading.tune": _nothing,
    }
    if training:
        replacements |= {
            "engine.trainers.choose_precision": lambda *_: "float32",
            "engine.trainers.keep_freed_memory": _nothing,
            "fit.task.tune": _nothing,
        }
    for name, replacement in replacements.items():
        patch(f"crowdkit.{name}", replacement).start()


def _nothing(*_):
    pass
