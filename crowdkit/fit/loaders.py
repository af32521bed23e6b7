"""DataLoaders over batches that are already whole, and already shared among the ranks."""

import multiprocessing
import os
import signal
import threading
from collections.abc import Iterator
from typing import Any

from lightning import Trainer
from lightning.pytorch.utilities import suggested_max_num_workers
from torch.utils.data import DataLoader, DistributedSampler

from crowdkit.fit.batches import EvaluationBatches, TrainingBatches

MOST_WORKERS = 8
# Ctrl-C, a shutdown, and SLURM's warning of its time limit, which Windows has not.
STOP_SIGNALS = tuple(number for number in signal.Signals if number.name in ("SIGINT", "SIGTERM", "SIGUSR1"))


class BatchNumbers(DistributedSampler):
    """The numbers of one pass. It is a `DistributedSampler` only so that Lightning does not add its own."""

    def __init__(self, batches: TrainingBatches | EvaluationBatches, trainer: Trainer | None) -> None:
        super().__init__(batches, num_replicas=1, rank=0, shuffle=False)
        self.is_training, self.trainer = isinstance(batches, TrainingBatches), trainer

    def __iter__(self) -> Iterator[int]:
        first = 0
        if self.is_training and self.trainer:
            first = batches_done(self.trainer)  # right in mid-epoch too, and under limit_train_batches
        elif self.is_training:
            first = self.epoch * len(self)
        return iter(range(first, first + len(self)))


def batches_done(trainer: Trainer) -> int:
    """Since the run first began. Under gradient accumulation there are several to a step."""
    return trainer.fit_loop.epoch_loop.batch_progress.total.processed  # type: ignore[attr-defined]


def make_loader(
    batches: TrainingBatches | EvaluationBatches, trainer: Trainer | None, workers: int | None
) -> DataLoader:
    device_type = trainer.strategy.root_device.type if trainer else "cpu"
    if workers is None:
        workers = _spare_cores(trainer) if trainer and device_type != "cpu" else 0
    return DataLoader(
        batches,
        batch_size=None,
        sampler=BatchNumbers(batches, trainer),
        collate_fn=_unchanged,
        num_workers=workers,
        persistent_workers=workers > 0,
        worker_init_fn=_live_as_long_as_the_run if trainer else None,  # a Trainer ends its workers itself
        pin_memory=device_type == "cuda",
    )


def _spare_cores(trainer: Trainer) -> int:
    """Of those that this job may use. A cluster does not always bind a job to the cores that it was given."""
    granted = int(os.environ.get("SLURM_CPUS_ON_NODE", 0)) // trainer.num_devices or MOST_WORKERS + 1
    return min(MOST_WORKERS, granted - 1, suggested_max_num_workers(trainer.num_devices))


def _unchanged(batch: Any) -> Any:
    return batch


def _live_as_long_as_the_run(worker: int) -> None:
    """Ctrl-C and a scheduler signal every process, but a run needs its workers until it has saved."""
    for number in STOP_SIGNALS:
        signal.signal(number, signal.SIG_IGN)
    threading.Thread(target=_exit_with_parent, daemon=True).start()


def _exit_with_parent() -> None:
    parent = multiprocessing.parent_process()
    assert parent is not None
    parent.join()
    os._exit(1)
