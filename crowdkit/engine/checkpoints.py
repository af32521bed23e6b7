"""`last.ckpt`: written atomically, by the clock and when the run is told to stop."""

import io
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

from crowdkit.errors import InputError
from crowdkit.fit.loaders import STOP_SIGNALS
from crowdkit.io.files import remove_partial_files, replacing
from crowdkit.ops.ranks import gather_objects
from crowdkit.runs.folder import RunFolder
from crowdkit.runs.migrations import migrate_checkpoint

FORMAT_VERSION = 2

log = logging.getLogger(__name__)


class AtomicCheckpointIO(TorchCheckpointIO):
    """Lightning's own moves the file in from the temporary folder, and can swallow a failure to do so."""

    def save_checkpoint(self, checkpoint: dict[str, Any], path: Any, storage_options: Any = None) -> None:
        content = io.BytesIO()  # torch's own writer would report a full disk as an error of its own
        torch.save(checkpoint | {"crowdkit_format_version": FORMAT_VERSION}, content)
        Path(path).parent.mkdir(parents=True, exist_ok=True)
        with replacing(Path(path)) as file:
            file.write(content.getbuffer())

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
        return migrate_checkpoint(checkpoint, version)


class Checkpoints(Callback):
    """Saves between steps only, when the last step and any validation after it are complete.

    Args:
        length: That of the run. One that has ended at this length, even early, trains no more when resumed.
    """

    def __init__(self, folder: RunFolder, minutes: float, length: str) -> None:
        self.folder, self.length = folder, length
        self.ended_at: str | None = None
        self.interval = 60 * minutes
        self.last_saved = time.monotonic()
        self.stop_signal = 0

    def on_train_start(self, trainer: Trainer, task: LightningModule) -> None:
        for number in STOP_SIGNALS:  # Lightning puts the earlier handlers back when it has finished
            signal.signal(number, self._stop_soon)
        if trainer.is_global_zero:
            remove_partial_files(self.folder.path)
        trainer.should_stop = self.ended_at == self.length
        self.ended_at = None

    def on_train_batch_start(self, trainer: Trainer, task: LightningModule, batch: Any, index: int) -> None:
        # Lightning counts a step too many if it resumes just after a validation.
        trainer.fit_loop.epoch_loop._batches_that_stepped = trainer.global_step
        if index % trainer.accumulate_grad_batches:  # the gradients gathered so far would be lost
            return
        due = time.monotonic() - self.last_saved >= self.interval
        if trainer.strategy.reduce_boolean_decision(due or bool(self.stop_signal), all=False):
            self._save(trainer)

    def on_train_end(self, trainer: Trainer, task: LightningModule) -> None:
        self.ended_at = self.length
        self._save(trainer)

    def state_dict(self) -> dict[str, Any]:
        return {"ended_at": self.ended_at}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.ended_at = state["ended_at"]

    def on_load_checkpoint(self, trainer: Trainer, task: LightningModule, checkpoint: dict[str, Any]) -> None:
        """Make Lightning's counters say that no batch is under way. It would count that batch twice."""
        loop = checkpoint["loops"]["fit_loop"]
        batches, epochs = loop["epoch_loop.batch_progress"], loop["epoch_progress"]["total"]
        if epochs["started"] == epochs["processed"]:  # the run had ended, and a new epoch follows
            batches["current"]["completed"] = 0
        for counters in (batches["total"], batches["current"]):
            counters.update(dict.fromkeys(counters, counters["completed"]))
        batches["is_last_batch"] = False

    def _save(self, trainer: Trainer) -> None:
        step = trainer.global_step
        if not torch.stack(
            [tensor.isfinite().all() for tensor in trainer.lightning_module.parameters()]
        ).all():
            raise InputError(f"The weights are not finite after step {step}. Try a lower optim.lr.")
        trainer.save_checkpoint(self.folder.checkpoint, weights_only=False)
        self.last_saved = time.monotonic()
        if stop_signal := max(gather_objects(self.stop_signal)):
            log.warning("\nSaved at step %d.", step)
            raise SystemExit(128 + stop_signal)

    def _stop_soon(self, number: int, frame: FrameType | None) -> None:
        self.stop_signal = number
        os.write(2, b"\nStopping once this step or validation is done.\n")  # `print` is not safe in a handler
