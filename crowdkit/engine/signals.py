"""Signals to stop, while there is nothing to save. During training, `Checkpoints` takes them over."""

import signal
from collections.abc import Iterator
from contextlib import contextmanager
from types import FrameType

from lightning import Callback, LightningModule, Trainer

from crowdkit.fit.loaders import STOP_SIGNALS


@contextmanager
def exiting_on_signals() -> Iterator[None]:
    """Each signal raises SystemExit, with the status that a shell would give it."""
    earlier = {number: signal.signal(number, _exit) for number in STOP_SIGNALS}
    try:
        yield
    finally:
        for number, handler in earlier.items():
            signal.signal(number, handler)


class ExitOnSigterm(Callback):
    """Replaces Lightning's handler, which exits with status 0 as if the work were done."""

    def on_test_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        signal.signal(signal.SIGTERM, _exit)

    on_validation_start = on_test_start


def _exit(number: int, frame: FrameType | None) -> None:
    raise SystemExit(128 + number)
