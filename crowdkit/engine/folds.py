"""Cross-validation as one run: a sub-folder per fold, and scores pooled over all their images."""

import logging
from copy import deepcopy
from pathlib import Path
from typing import Any

import numpy as np
from omegaconf import DictConfig

from crowdkit.crowd.task import RADII, CountingTask
from crowdkit.datasets.ucf import FOLDS
from crowdkit.engine.build import construct
from crowdkit.engine.launch import on_first_rank
from crowdkit.engine.run import open_folder, train_run
from crowdkit.engine.scoring import conclude
from crowdkit.runs.folder import RunFolder

log = logging.getLogger(__name__)


def cross_validate(cfg: DictConfig) -> dict[str, Any]:
    folder = open_folder(cfg)
    construct(cfg.data.reader, fold=0)  # a missing dataset should leave no folder behind
    if not cfg.resume:
        on_first_rank(lambda: folder.claim(cfg))
    folds = []
    try:
        for fold in range(FOLDS):
            log.info("\nFold %d (%d of %d)", fold, fold + 1, FOLDS)
            folds.append(train_run(_fold_config(cfg, fold, folder.path / f"fold_{fold}")))
    except SystemExit:
        log.warning("Continue all the folds with: %s", folder.resume_command)
        raise
    log.info("\nPooled over the %d folds", FOLDS)
    shared = {key: folds[0][key] for key in ("selected_on", "resize", "data/subset")}
    shared["train/seconds"] = sum(fold["train/seconds"] for fold in folds)
    pooled = on_first_rank(lambda: pool(folds, "val") | pool(folds, "test"))
    return conclude(folder, pooled | shared, CountingTask.headline)


def pool(folds: list[dict[str, Any]], split: str) -> dict[str, float]:
    """The scores of all folds' images taken together. nAP, whose scores each fold ranks anew, is a mean."""
    folds = [fold for fold in folds if f"{split}/images" in fold]
    if not folds:
        return {}

    def column(name: str) -> np.ndarray:
        return np.array([fold[f"{split}/{name}"] for fold in folds])

    images = column("images")
    pooled = {
        name: np.average(column(name), weights=images) for name in ("mae", "constant_mae", "bias", "nap")
    }
    pooled["rmse"] = np.sqrt(np.average(column("rmse") ** 2, weights=images))
    for radius in RADII:
        pooled[f"f1_{radius}px"] = np.average(
            column(f"f1_{radius}px"), weights=column("points") + column("heads") + 1e-9
        )
    return {f"{split}/images": int(images.sum())} | {
        f"{split}/{name}": float(v) for name, v in pooled.items()
    }


def _fold_config(cfg: DictConfig, fold: int, path: Path) -> DictConfig:
    own = deepcopy(cfg)
    own.data.fold = own.data.reader.fold = fold
    own.out = str(path)
    own.resume = str(path) if on_first_rank(RunFolder(path).config.exists) else None
    return own
