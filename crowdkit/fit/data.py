"""The loaders that every kind of data shares."""

import os
import signal
from abc import ABC, abstractmethod
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from lightning import LightningDataModule, Trainer
from torch.utils.data import DataLoader, Dataset

from crowdkit.fit.batches import RemainingSteps, StepBatches
from crowdkit.io.images import check_image
from crowdkit.ops.ranks import rank_count
from crowdkit.structures import Record, Splits


class Data(LightningDataModule, ABC):
    """A dataset, split and ready to be batched.

    Args:
        batch_size: Samples per step, over all devices.
        workers: Loader processes per device. By default none on a CPU, whose cores the model needs.

    Attributes:
        facts: What a reader of the scores should know about the data; recorded beside them.
    """

    trainer: Trainer

    def __init__(self, splits: Splits, *, batch_size: int, seed: int, workers: int | None) -> None:
        super().__init__()
        self.splits = splits
        self.batch_size = batch_size
        self.seed = seed
        self.workers = workers
        self.validation_split = "val"
        self.facts: dict[str, Any] = {}

    @abstractmethod
    def training_batches(self, rank: int, world_size: int) -> StepBatches: ...

    @abstractmethod
    def evaluation_batches(self, records: list[Record], indices: range) -> Dataset:
        """The batches that hold these of the records."""

    @abstractmethod
    def describe(self) -> str:
        """One line on how training batches are drawn."""

    @abstractmethod
    def prediction_settings(self) -> dict[str, Any]:
        """The settings that make a predictor prepare images as they were prepared for training."""

    def network_arguments(self) -> dict[str, Any]:
        """The settings of a network that follow from its training data."""
        return {}

    def suit(self, network: Any) -> None:
        """Take over what training batches must know of the network that they are for."""

    def prepare(self, *, test: bool) -> None:
        """Find a damaged file or a bad setting now, not when a run of hours reaches it."""
        self.training_batches(rank=0, world_size=rank_count())
        self.check_images("val", *["test"] * test)

    def check_images(self, *splits: str) -> None:
        paths = dict.fromkeys(record.path for split in splits for record in self.splits.named()[split])
        with ThreadPoolExecutor(4) as pool:
            list(pool.map(check_image, paths))

    def train_dataloader(self) -> DataLoader:
        batches = self.training_batches(self.trainer.global_rank, self.trainer.world_size)
        steps = RemainingSteps(self.trainer.global_step, self.trainer.max_steps)
        return self._loader(batches, self.trainer, sampler=steps)

    def val_dataloader(self) -> DataLoader:
        return self.evaluation_loader(self.validation_split, self.trainer)

    def evaluation_loader(self, split: str, trainer: Trainer) -> DataLoader:
        """This rank's share of a split's images."""
        records = self.splits.named()[split]
        # A rank without a batch would skip the gathering and leave the others waiting. Predictions are
        # gathered by index, so the spare one changes no score.
        indices = range(trainer.global_rank, len(records), trainer.world_size) or range(1)
        return self._loader(self.evaluation_batches(records, indices), trainer)

    def _loader(
        self, batches: Dataset, trainer: Trainer, sampler: RemainingSteps | None = None
    ) -> DataLoader:
        device = trainer.strategy.root_device
        spare_cores = min(8, (os.cpu_count() or 1) // trainer.num_devices - 1)
        automatic = 0 if device.type == "cpu" else max(0, spare_cores)
        workers = automatic if self.workers is None else self.workers
        return DataLoader(
            batches,
            batch_size=None,
            sampler=sampler,
            collate_fn=_unchanged,
            num_workers=workers,
            persistent_workers=workers > 0,
            worker_init_fn=_outlive_stop_signals,
            pin_memory=device.type == "cuda",
        )


def _unchanged(batch: Any) -> Any:
    return batch


def _outlive_stop_signals(worker: int) -> None:
    """Ctrl-C and `timeout` signal the whole process group, but a run needs its workers until it saves."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    if hasattr(os, "setpgid"):
        os.setpgid(0, 0)
