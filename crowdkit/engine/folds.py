"""Cross-validation as one run: a sub-folder per fold, and scores pooled over all their images."""

import logging
from contextlib import ExitStack
from copy import deepcopy
from pathlib import Path
from typing import Any

from crowdkit.engine.launch import on_first_rank
from crowdkit.engine.resolving import Config, task_class
from crowdkit.engine.run import Run, is_finished, occupy, open_folder, train_run
from crowdkit.engine.scoring import conclude
from crowdkit.runs.folder import RunFolder

log = logging.getLogger(__name__)


def cross_validate(config: Config) -> dict[str, Any]:
    folder, count, task = open_folder(config), config["data"]["folds"], task_class(config)
    if is_finished(folder, config):
        return folder.read_metrics()
    if not config["resume"]:  # a mistake should leave no folder behind
        Run(_fold_config(config, 0, folder.path), RunFolder(folder.path / "fold_0"))
    folds = []
    with ExitStack() as stack:
        on_first_rank(lambda: occupy(folder, config, stack))
        try:
            for fold in range(count):
                log.info("\nFold %d (%d of %d)", fold, fold + 1, count)
                folds.append(train_run(_fold_config(config, fold, folder.path)))
        except SystemExit:
            log.warning("Continue all the folds with: %s", folder.resume_command)
            raise
        log.info("\nPooled over the %d folds", count)
        metrics = _pool(task, folds, "val") | _pool(task, folds, "test")
        for key, value in folds[0].items():
            if key in ("trained_on", "selected_on", "resize") or key.startswith("data/"):
                metrics[key] = value
        metrics["train/seconds"] = sum(fold["train/seconds"] for fold in folds)
        return conclude(folder, metrics, task.scores)


def _pool(task: Any, folds: list[dict[str, Any]], split: str) -> dict[str, float]:
    prefix = f"{split}/"
    scores = [
        {key.removeprefix(prefix): value for key, value in fold.items() if key.startswith(prefix)}
        for fold in folds
        if f"{prefix}images" in fold
    ]
    if not scores:
        return {}
    pooled = {"images": sum(fold["images"] for fold in scores)} | task.pool(scores)
    return {prefix + name: value for name, value in pooled.items()}


def _fold_config(config: Config, fold: int, parent: Path) -> Config:
    own, folder = deepcopy(config), RunFolder(parent / f"fold_{fold}")
    own["data"]["fold"] = own["data"]["reader"]["fold"] = fold
    own["out"] = str(folder.path)
    own["resume"] = str(folder.path) if on_first_rank(folder.config.exists) else None
    return own
