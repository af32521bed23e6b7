"""`python -m crowdkit.evaluate weights=FILE data=sha out=DIR`"""

from collections.abc import Sequence
from typing import Any

from omegaconf import DictConfig

from crowdkit.io.settings import is_under
from crowdkit.training.command import run_command

PREDICTION_SETTINGS = ("resize", "search_scales", "tile", "exemplar_side", "height", "width")


def evaluate(cfg: DictConfig, overrides: Sequence[str] = ()) -> dict[str, Any]:
    """Score a weights file as `cfg` says and return the metrics."""
    from crowdkit.training.evaluation import evaluate_weights
    from crowdkit.training.processes import on_every_device

    typed = [override.partition("=")[0] for override in overrides]
    for name in PREDICTION_SETTINGS:
        if any(is_under(key, [f"data.{name}"]) for key in typed):
            cfg.from_data.append(name)
    return on_every_device(evaluate_weights, cfg)


if __name__ == "__main__":
    run_command("evaluate", evaluate)
