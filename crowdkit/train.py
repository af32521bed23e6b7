"""`python -m crowdkit.train model=p2pnet data=sha`"""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from omegaconf import DictConfig

from crowdkit.training.command import run_command
from crowdkit.training.consistency import check_training
from crowdkit.training.resuming import resumed_config


def train(cfg: DictConfig, overrides: Sequence[str] = ()) -> dict[str, Any]:
    """Train as `cfg` says and return the metrics. `overrides` matter only to a resumed run."""
    if cfg.resume:
        cfg = resumed_config(cfg, overrides)
    check_training(cfg)
    if "root" in cfg.data:
        cfg.data.root = str(Path(str(cfg.data.root)).expanduser().absolute())  # for a resume from elsewhere

    # Torch and Lightning take seconds to import, which a mistyped command need not wait for.
    from crowdkit.training.folds import cross_validate
    from crowdkit.training.processes import on_every_device
    from crowdkit.training.run import train_run

    return on_every_device(cross_validate if cfg.data.get("fold") == "all" else train_run, cfg)


if __name__ == "__main__":
    run_command("train", train)
