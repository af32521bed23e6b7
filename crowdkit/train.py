"""`python -m crowdkit.train model=p2pnet data=sha`"""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from omegaconf import DictConfig

from crowdkit.engine.checks import check_training
from crowdkit.engine.command import run_command
from crowdkit.engine.resuming import resumed_config


def train(cfg: DictConfig, overrides: Sequence[str] = ()) -> dict[str, Any]:
    """Train as `cfg` says and return the metrics. `overrides` matter only to a resumed run."""
    if cfg.resume:
        cfg = resumed_config(cfg, overrides)
    check_training(cfg)
    if "root" in cfg.data:
        cfg.data.root = str(Path(str(cfg.data.root)).expanduser().absolute())  # for a resume from elsewhere

    # Torch and Lightning take seconds to import, which a mistyped command need not wait for.
    from crowdkit.engine.folds import cross_validate
    from crowdkit.engine.launch import on_every_device
    from crowdkit.engine.run import train_run

    return on_every_device(cross_validate if cfg.data.get("fold") == "all" else train_run, cfg)


if __name__ == "__main__":
    run_command("train", train)
