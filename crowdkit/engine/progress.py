"""The progress bars, the time estimate and the training curves."""

import logging
import sys
import time
from contextlib import AbstractContextManager, nullcontext
from typing import Any

from lightning import Callback, LightningModule, Trainer
from torchmetrics import MeanMetric
from tqdm import tqdm
from tqdm.contrib.logging import logging_redirect_tqdm

from crowdkit.engine.loggers import Logger

WARM_UP_STEPS = 2  # slower than the rest, so left out of the estimate
SECONDS_FOR_ESTIMATE = 3
QUIET_SCORING_SECONDS = 5  # most splits are scored by then, and need no bar
BAR = "{percentage:3.0f}% |{bar:20}| {unit} {n}/{total}, {elapsed} gone, {remaining} left{postfix}"

log = logging.getLogger(__name__)


class Progress(Callback):
    """Logs the mean of each loss term every `log_every` steps, and shows the time left."""

    def __init__(self, loggers: list[Logger], log_every: int) -> None:
        self.loggers, self.log_every = loggers, log_every
        self.means: dict[str, MeanMetric] = {}
        self.earlier_seconds = 0.0
        self.started = self.warmed_up = time.monotonic()
        self.estimated = False

    @property
    def seconds(self) -> float:
        """Spent on training and validation, over all the times that the run was started."""
        return self.earlier_seconds + time.monotonic() - self.started

    def on_train_start(self, trainer: Trainer, task: LightningModule) -> None:
        self.started = time.monotonic()
        for logger in self.loggers:
            logger.rewind(trainer.global_step)
        self.bar = _bar(trainer, unit="step", total=trainer.max_steps, initial=trainer.global_step)

    def on_train_batch_end(self, trainer: Trainer, task: LightningModule, outputs: Any, *_: Any) -> None:
        for name, term in outputs["terms"].items():
            if name not in self.means:
                self.means[name] = MeanMetric(nan_strategy="disable").to(task.device)
            self.means[name].update(term)
        step = trainer.global_step
        if step % self.log_every == 0 or step == trainer.max_steps:
            scores = {f"train/{name}": mean.compute().item() for name, mean in self.means.items()}
            scores["train/lr"] = trainer.optimizers[0].param_groups[0]["lr"]
            self.means.clear()
            self.bar.set_postfix_str(f"loss {scores['train/total']:.4g}", refresh=False)
            for logger in self.loggers:
                logger.log_scores(scores, step)
        self.bar.update()
        if trainer.is_global_zero and not self.estimated:
            self._estimate(step - self.bar.initial - WARM_UP_STEPS, trainer.max_steps - step)

    def on_train_end(self, trainer: Trainer, task: LightningModule) -> None:
        self.bar.close()

    def state_dict(self) -> dict[str, Any]:
        return {"seconds": self.seconds}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.earlier_seconds = state["seconds"]

    def _estimate(self, steps_timed: int, steps_left: int) -> None:
        if steps_timed <= 0:
            self.warmed_up = time.monotonic()
        elif (elapsed := time.monotonic() - self.warmed_up) > SECONDS_FOR_ESTIMATE:
            self.estimated = True
            pace = elapsed / steps_timed
            log.info("Estimate:  %s at %.3g s a step, plus validation", _duration(pace * steps_left), pace)


class ScoringProgress(Callback):
    """Shows the time left while a split is predicted."""

    def on_test_start(self, trainer: Trainer, task: LightningModule) -> None:
        self.bar = _bar(trainer, unit="batch", total=trainer.num_test_batches[0], delay=QUIET_SCORING_SECONDS)

    def on_test_batch_end(self, *_: Any) -> None:
        self.bar.update()

    def on_test_end(self, trainer: Trainer, task: LightningModule) -> None:
        self.bar.close()


def messages_above_the_bar() -> AbstractContextManager:
    """In a log file the bar is a line a minute, and needs no redrawing."""
    return logging_redirect_tqdm([logging.getLogger("crowdkit")]) if sys.stderr.isatty() else nullcontext()


def _bar(trainer: Trainer, **settings: Any) -> tqdm:
    return tqdm(
        disable=not trainer.is_global_zero,
        mininterval=0.5 if sys.stderr.isatty() else 60,
        maxinterval=60,
        smoothing=0.1,
        bar_format=BAR if sys.stderr.isatty() else f"{BAR}\n",
        **settings,
    )


def _duration(seconds: float) -> str:
    unit, length = ("h", 3600) if seconds > 5400 else ("min", 60) if seconds > 90 else ("s", 1)
    return f"about {seconds / length:.{int(unit == 'h')}f} {unit}"
