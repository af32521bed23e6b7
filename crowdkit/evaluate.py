"""`python -m crowdkit.evaluate weights=FILE data=sha out=DIR`"""

from collections.abc import Sequence
from typing import Any

from omegaconf import DictConfig

from crowdkit.engine.command import run_command
from crowdkit.runs.settings import is_under

PREDICTION_SETTINGS = ("resize", "search_scales", "tile", "exemplar_side", "height", "width")


def evaluate(cfg: DictConfig, overrides: Sequence[str] = ()) -> dict[str, Any]:
    """Score a weights file as `cfg` says and return the metrics."""
    from crowdkit.engine.evaluation import evaluate_weights
    from crowdkit.engine.launch import on_every_device

    typed = [override.partition("=")[0] for override in overrides]
    for name in PREDICTION_SETTINGS:
        if any(is_under(key, [f"data.{name}"]) for key in typed):
            cfg.from_data.append(name)
    return on_every_device(evaluate_weights, cfg)


if __name__ == "__main__":
    run_command("evaluate", evaluate)
