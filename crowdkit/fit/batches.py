"""Batches for training, as a function of seed and batch number, and batches for evaluation.

Nothing here has state, so a resumed run sees the batches that an uninterrupted one would, and a batch is the
same however many ranks and workers share the work.
"""

from abc import ABC, abstractmethod
from functools import lru_cache
from typing import TYPE_CHECKING, Generic, TypeVar

import numpy as np
from torch.utils.data import Dataset

from crowdkit.errors import InputError
from crowdkit.structures import Record

if TYPE_CHECKING:
    from crowdkit.fit.data import Data

Batch = TypeVar("Batch")


class TrainingBatches(Dataset[Batch], ABC, Generic[Batch]):
    """Item `number` is this rank's share of that batch. The numbers have no end; the length is one epoch."""

    def __init__(self, data: "Data") -> None:
        if data.batch_size < 1 or data.batch_size % data.world_size:
            raise InputError(
                f"data.batch_size must be a positive multiple of the number of devices ({data.world_size}), "
                f"not {data.batch_size}."
            )
        self.batch_size, self.seed, self.epoch_length = data.batch_size, data.seed, data.epoch_length
        share = data.batch_size // data.world_size
        self.slots = range(data.rank * share, (data.rank + 1) * share)

    def __len__(self) -> int:
        return self.epoch_length

    def __getitem__(self, number: int) -> Batch:
        return self.load([number * self.batch_size + slot for slot in self.slots])

    @abstractmethod
    def load(self, positions: list[int]) -> Batch:
        """The batch of the samples at these positions in the run's endless sequence of samples."""

    def generator(self, position: int) -> np.random.Generator:
        """The source of one sample's augmentation."""
        return np.random.default_rng([self.seed, 1, position])

    def shuffled(self, position: int, count: int) -> int:
        """The index at `position` when `range(count)` is repeated for ever, in a new order each time."""
        round_number, place = divmod(position, count)
        return _order(self.seed, round_number, count)[place]


@lru_cache(maxsize=4)
def _order(seed: int, round_number: int, count: int) -> list[int]:
    return np.random.default_rng([seed, 0, round_number]).permutation(count).tolist()


class EvaluationBatches(Dataset[Batch], ABC, Generic[Batch]):
    """This rank's share of a split, in batches that say which of its records they hold."""

    def __init__(self, data: "Data", split: str, batch_size: int) -> None:
        self.splits, self.split = data.scored_splits, split
        self.prediction_settings = data.prediction_settings()
        # A rank without a batch would skip the gathering and leave the others waiting. Predictions are
        # gathered by number, so the spare one changes no score.
        numbers = range(data.rank, len(self.records), data.world_size) or range(1)
        self.batches = [numbers[start : start + batch_size] for start in range(0, len(numbers), batch_size)]

    @property
    def records(self) -> list[Record]:
        return self.splits.named()[self.split]

    def __len__(self) -> int:
        return len(self.batches)

    def __getitem__(self, index: int) -> Batch:
        return self.load(list(self.batches[index]))

    @abstractmethod
    def load(self, numbers: list[int]) -> Batch:
        """The batch of the records at these places in the split."""
