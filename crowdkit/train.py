"""`python -m crowdkit.train model=p2pnet data=sha`"""

from collections.abc import Sequence

from omegaconf import DictConfig

from crowdkit.engine.command import run_command
from crowdkit.runs.sweeps import Sweep


def train(cfg: DictConfig, overrides: Sequence[str] = (), sweep: Sweep | None = None) -> float | None:
    """Train as `cfg` says, and return the score that chose the weights, for a sweeper to optimise.

    There is none if nothing was validated. `overrides` are the ones that `cfg` was composed with.
    """
    from crowdkit.engine.jobs import monitored_score  # a mistyped command need not wait for torch

    return monitored_score(cfg, overrides, sweep)


if __name__ == "__main__":
    run_command("train", train)
