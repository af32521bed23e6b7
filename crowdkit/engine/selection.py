"""Choosing the weights that a run keeps."""

import logging
from typing import Any

from lightning import Callback, LightningModule, Trainer

from crowdkit.engine.loggers import Logger
from crowdkit.fit.task import Task
from crowdkit.runs.folder import RunFolder
from crowdkit.structures import Splits

log = logging.getLogger(__name__)


class Selection(Callback):
    """After each validation, calibrates and scores the model, and saves its weights if they are the best yet.

    Args:
        split: The name of the split that validation runs on.
        keep_last: Keep the last weights, whatever they score.
        provenance: Stored with the weights.
    """

    def __init__(
        self,
        folder: RunFolder,
        splits: Splits,
        split: str,
        *,
        keep_last: bool,
        provenance: dict[str, Any],
        loggers: list[Logger],
    ) -> None:
        self.folder, self.splits, self.split = folder, splits, split
        self.keep_last, self.provenance, self.loggers = keep_last, provenance, loggers
        self.best: float | None = None

    def on_train_batch_end(self, trainer: Trainer, *_: Any) -> None:
        if trainer.global_step == trainer.max_steps:
            trainer.should_stop = True  # Lightning then validates, whatever the interval

    def on_validation_end(self, trainer: Trainer, task: LightningModule) -> None:
        assert isinstance(task, Task)
        if not trainer.is_global_zero:
            return
        records = self.splits.named()[self.split]
        task.calibrate(records)
        scores = task.score(self.splits, self.split)
        for logger in self.loggers:
            logger.log_scores({f"{self.split}/{name}": v for name, v in scores.items()}, trainer.global_step)
            logger.log_pictures(self.split, lambda: task.pictures(records), trainer.global_step)

        badness = scores[task.monitor] * (1 if task.lower_is_better else -1)
        eligible = task.has_final_form or trainer.global_step == trainer.max_steps
        kept = eligible and (self.keep_last or self.best is None or badness <= self.best)
        if kept:
            self.best = badness
            self._save(trainer, task)
        shown = ", ".join(f"{task.headline[name]} {scores[name]:.4g}" for name in task.progress_scores)
        log.info("Step %d, %s: %s%s", trainer.global_step, self.split, shown, " (kept)" if kept else "")

    def on_train_end(self, trainer: Trainer, task: LightningModule) -> None:
        assert isinstance(task, Task)
        if self.best is None and trainer.is_global_zero:  # nothing was held out to validate on
            self._save(trainer, task)

    def state_dict(self) -> dict[str, Any]:
        return {"best": self.best}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.best = state["best"]

    def _save(self, trainer: Trainer, task: Task) -> None:
        task.weights(self.provenance | {"step": trainer.global_step}).save(self.folder.weights)
