"""`python -m crowdkit.evaluate weights=FILE data=sha out=DIR`"""

from collections.abc import Sequence
from typing import Any

from omegaconf import DictConfig

from crowdkit.engine.command import run_command
from crowdkit.runs.sweeps import Sweep


def evaluate(cfg: DictConfig, overrides: Sequence[str] = (), sweep: Sweep | None = None) -> dict[str, Any]:
    """Score a weights file as `cfg` says and return the metrics."""
    from crowdkit.engine.jobs import evaluation_job  # a mistyped command need not wait for torch

    return evaluation_job(cfg, overrides, sweep)


if __name__ == "__main__":
    run_command("evaluate", evaluate)
