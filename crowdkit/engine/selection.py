"""Choosing the weights that a run keeps."""

import logging
from dataclasses import replace
from functools import cache, partial
from typing import Any

from lightning import Callback, LightningModule, Trainer
from torch import Tensor

from crowdkit.core.weights import Weights
from crowdkit.engine.loggers import CurvesLogger, log_pictures
from crowdkit.errors import InputError
from crowdkit.fit.task import Task
from crowdkit.runs.folder import RunFolder

log = logging.getLogger(__name__)


class Selection(Callback):
    """After each validation, saves the weights if they are the best yet.

    Args:
        select_on: The split that decides, or "last" to keep the last weights whatever they score.

    Attributes:
        best: The badness of the kept weights.
        start_scores: In fine-tuning, those of the starting weights, by names such as `val/mae`.
    """

    def __init__(self, folder: RunFolder, select_on: str) -> None:
        self.folder, self.select_on = folder, select_on
        self.split = "test" if select_on == "test" else "val"
        self.best: float | None = None
        self.start_scores: dict[str, float] = {}
        self.validated_tensors: dict[str, Tensor] = {}

    def start_from(self, weights: Weights, scored: Task) -> None:
        """Keep the starting weights, which `scored` has just validated, until training has beaten them."""
        split, monitor = self.split, scored.scores[0]
        self.start_scores = {f"{split}/{name}": value for name, value in scored.results.items()}
        if self.select_on != "last" and monitor.name in scored.results:
            self.best = monitor.badness(scored.results[monitor.name])
            if scored.trainer.is_global_zero:
                self._save(weights, step=0)
        log.info("Step 0, %s: %s (the starting weights)", split, _headlines(scored))

    def on_train_start(self, trainer: Trainer, task: LightningModule) -> None:
        for logger in trainer.loggers if trainer.is_global_zero else []:
            if isinstance(logger, CurvesLogger):
                logger.rewind(trainer.global_step or -1)
            if self.start_scores and trainer.global_step == 0:
                logger.log_metrics(self.start_scores, 0)

    def on_train_batch_end(self, trainer: Trainer, *_: Any) -> None:
        if trainer.global_step == trainer.estimated_stepping_batches:
            trainer.should_stop = True  # Lightning then logs and validates, whatever the intervals

    def on_validation_batch_end(
        self, trainer: Trainer, task: Any, outputs: Any, batch: Any, index: int, *_: Any
    ) -> None:
        # A callback that averages the weights has put the raw ones back by the end of the validation.
        if index == 0 and trainer.is_global_zero:
            tensors = task.network.state_dict()
            self.validated_tensors = {name: tensor.to("cpu", copy=True) for name, tensor in tensors.items()}

    def on_validation_end(self, trainer: Any, task: Any) -> None:
        monitor = task.scores[0]
        if trainer.sanity_checking or (trainer.fast_dev_run and monitor.name not in task.results):
            return
        split, step = self.split, trainer.global_step
        value = task.results.get(monitor.name, trainer.callback_metrics.get(f"{split}/{monitor.name}"))
        if value is None:
            raise InputError(
                f"Validation gave no {monitor.name} to choose the weights by. It needs more images, "
                "or, in a task of your own, validation hooks that call those of `super()`."
            )
        if not trainer.is_global_zero:
            return
        draw = cache(partial(task.pictures, task.evaluation))
        for logger in trainer.loggers if task.evaluation else []:
            log_pictures(logger, split, draw, step)

        badness = monitor.badness(float(value))
        is_eligible = task.has_final_form or step == trainer.estimated_stepping_batches
        is_kept = is_eligible and (self.select_on == "last" or self.best is None or badness <= self.best)
        if is_kept:
            self.best = badness
            self._save(replace(task.weights(), tensors=self.validated_tensors), step)
        self.validated_tensors = {}
        log.info("Step %d, %s: %s%s", step, split, _headlines(task), " (kept)" if is_kept else "")

    def on_train_end(self, trainer: Trainer, task: Any) -> None:
        if trainer.is_global_zero and (self.best is None or self.select_on == "last"):
            self._save(task.weights(), trainer.global_step)

    def state_dict(self) -> dict[str, Any]:
        return {"best": self.best, "start_scores": self.start_scores}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.best, self.start_scores = state["best"], state.get("start_scores", {})

    def _save(self, weights: Weights, step: int) -> None:
        training = weights.training | {"selected_on": self.select_on, "step": step}
        replace(weights, training=training).save(self.folder.weights)


def _headlines(task: Task) -> str:
    shown = [score for score in task.scores if score.headline and score.name in task.results]
    return ", ".join(f"{score.label} {task.results[score.name]:.4g}" for score in shown)
