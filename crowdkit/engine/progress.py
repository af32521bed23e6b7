"""The progress bars and the time estimate."""

import logging
import sys
import time
from contextlib import AbstractContextManager, nullcontext
from typing import Any

from lightning import Callback, LightningModule, Trainer
from tqdm import tqdm
from tqdm.contrib.logging import logging_redirect_tqdm

WARM_UP_STEPS = 2  # slower than the rest, so left out of the estimate
STEPS_PER_LOSS = 20  # reading the loss makes a GPU wait
SECONDS_FOR_ESTIMATE = 3
QUIET_SCORING_SECONDS = 5  # most splits are scored by then, and need no bar
BAR = "{percentage:3.0f}% |{bar:20}| {unit} {n}/{total}, {elapsed} gone, {remaining} left{postfix}"

log = logging.getLogger(__name__)


class Progress(Callback):
    """Shows the time left, and keeps the time spent."""

    def __init__(self, *, show_bar: bool = True) -> None:
        self.show_bar = show_bar
        self.earlier_seconds = 0.0
        self.started = self.warmed_up = time.monotonic()
        self.estimated = False

    @property
    def seconds(self) -> float:
        """Spent on training and validation, over all the times that the run was started."""
        return self.earlier_seconds + time.monotonic() - self.started

    def on_train_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        self.started = time.monotonic()
        steps, shown = trainer.estimated_stepping_batches, self.show_bar and trainer.is_global_zero
        self.first_step = self.step = trainer.global_step
        self.bar = _bar(shown, unit="step", total=steps, initial=self.step)

    def on_train_batch_end(self, trainer: Trainer, *_: Any) -> None:
        if trainer.global_step == self.step:  # gradients are still being accumulated
            return
        self.step = trainer.global_step
        if self.step % STEPS_PER_LOSS == 0 and "train/total" in trainer.callback_metrics:
            self.bar.set_postfix_str(f"loss {trainer.callback_metrics['train/total']:.4g}", refresh=False)
        self.bar.update()
        if trainer.is_global_zero and not self.estimated:
            steps_left = int(trainer.estimated_stepping_batches) - self.step
            self._estimate(self.step - self.first_step - WARM_UP_STEPS, steps_left)

    def on_exception(self, trainer: Trainer, pl_module: LightningModule, exception: BaseException) -> None:
        if hasattr(self, "bar"):
            self.bar.close()

    def on_train_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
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

    def on_test_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        (batches,) = trainer.num_test_batches if trainer.testing else trainer.num_val_batches
        self.bar = _bar(trainer.is_global_zero, unit="batch", total=batches, delay=QUIET_SCORING_SECONDS)

    def on_test_batch_end(self, *_: Any, **__: Any) -> None:
        self.bar.update()

    def on_test_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        self.bar.close()

    on_validation_start = on_test_start
    on_validation_batch_end = on_test_batch_end
    on_validation_end = on_test_end


def messages_above_the_bar() -> AbstractContextManager:
    """In a log file the bar is a line a minute, and needs no redrawing."""
    return logging_redirect_tqdm([logging.getLogger("crowdkit")]) if sys.stderr.isatty() else nullcontext()


def _bar(shown: bool, **settings: Any) -> tqdm:
    return tqdm(
        disable=not shown,
        mininterval=0.5 if sys.stderr.isatty() else 60,
        maxinterval=60,
        smoothing=0.1,
        bar_format=BAR if sys.stderr.isatty() else f"{BAR}\n",
        **settings,
    )


def _duration(seconds: float) -> str:
    if seconds > 5400:
        return f"about {seconds / 3600:.1f} h"
    return f"about {seconds / 60:.0f} min" if seconds > 90 else f"about {seconds:.0f} s"
