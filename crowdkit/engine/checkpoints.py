"""`last.ckpt`: written atomically, by the clock and when the run is told to stop."""

import logging
import os
import pickle
import signal
import time
from pathlib import Path
from types import FrameType
from typing import Any

import torch
from lightning import Callback, LightningModule, Trainer
from lightning.pytorch.plugins.io import TorchCheckpointIO

from crowdkit.engine.signals import STOP_SIGNALS
from crowdkit.errors import InputError
from crowdkit.io.files import remove_partial_files, replacing
from crowdkit.runs.folder import RunFolder

FORMAT_VERSION = 1

log = logging.getLogger(__name__)


class AtomicCheckpointIO(TorchCheckpointIO):
    """Lightning's own moves the file in from the temporary folder, and can swallow a failure to do so."""

    def save_checkpoint(self, checkpoint: dict[str, Any], path: Any, storage_options: Any = None) -> None:
        with replacing(Path(path)) as file:
            torch.save(checkpoint | {"crowdkit_format_version": FORMAT_VERSION}, file)

    def load_checkpoint(
        self, path: Any, map_location: Any = None, weights_only: Any = None
    ) -> dict[str, Any]:
        try:
            checkpoint = torch.load(path, map_location="cpu", weights_only=True)
            version = checkpoint["crowdkit_format_version"]
        except (RuntimeError, OSError, EOFError, KeyError, pickle.UnpicklingError) as error:
            raise InputError(f"{path} is damaged, or is not a crowdkit checkpoint.") from error
        if version > FORMAT_VERSION:
            raise InputError(f"{path} has format version {version}, which needs a newer crowdkit.")
        return checkpoint


class Checkpoints(Callback):
    """Saves between steps only, when the last step and any validation after it are complete."""

    def __init__(self, folder: RunFolder, minutes: float) -> None:
        self.folder = folder
        self.interval = 60 * minutes
        self.last_saved = time.monotonic()
        self.stop_signal = 0

    def on_train_start(self, trainer: Trainer, task: LightningModule) -> None:
        for number in STOP_SIGNALS:  # Lightning puts the earlier handlers back when it has finished
            signal.signal(number, self._stop_soon)
        if trainer.is_global_zero:
            remove_partial_files(self.folder.path)

    def on_train_batch_start(self, trainer: Trainer, task: LightningModule, batch: Any, index: int) -> None:
        due = time.monotonic() - self.last_saved >= self.interval
        if trainer.strategy.reduce_boolean_decision(due or bool(self.stop_signal), all=False):
            self._save(trainer)

    def on_train_end(self, trainer: Trainer, task: LightningModule) -> None:
        self._save(trainer)

    def _save(self, trainer: Trainer) -> None:
        step = trainer.global_step
        if not torch.stack(
            [tensor.isfinite().all() for tensor in trainer.lightning_module.parameters()]
        ).all():
            raise InputError(f"The weights are not finite after step {step}. Try a lower optim.lr.")
        trainer.save_checkpoint(self.folder.checkpoint, weights_only=False)
        self.last_saved = time.monotonic()
        if trainer.strategy.reduce_boolean_decision(bool(self.stop_signal), all=False):
            log.warning("\nSaved at step %d.", step)
            raise SystemExit(128 + (self.stop_signal or signal.SIGTERM))

    def _stop_soon(self, number: int, frame: FrameType | None) -> None:
        self.stop_signal = number
        os.write(2, b"\nStopping once this step or validation is done.\n")  # `print` is not safe in a handler
