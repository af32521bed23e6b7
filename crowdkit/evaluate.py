"""`python -m crowdkit.evaluate weights=FILE data=sha out=DIR`"""

from collections.abc import Sequence
from typing import Any

from omegaconf import DictConfig

from crowdkit.training.command import run_command


def evaluate(cfg: DictConfig, overrides: Sequence[str] = ()) -> dict[str, Any]:
    """Score a weights file as `cfg` says and return the metrics."""
    from crowdkit.training.evaluation import evaluate_weights
    from crowdkit.training.processes import on_every_device

    if any(override.startswith("data.resize") for override in overrides):
        cfg.resize_from = "data"
    return on_every_device(evaluate_weights, cfg)


if __name__ == "__main__":
    run_command("evaluate", evaluate)
