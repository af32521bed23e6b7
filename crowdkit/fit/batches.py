"""Training batches as a function of seed and step.

Nothing here has state, so a resumed run sees the batches that an uninterrupted one would, and the batch of a
step is the same however many ranks and workers share the work.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from functools import lru_cache
from typing import Generic, NamedTuple, TypeVar

import numpy as np
from torch.utils.data import Dataset

from crowdkit.errors import InputError
from crowdkit.io.images import read_image
from crowdkit.structures import Record

Batch = TypeVar("Batch")


class StepBatches(Dataset[Batch], ABC, Generic[Batch]):
    """Item `step` is this rank's share of that step's batch."""

    def __init__(self, *, batch_size: int, seed: int, rank: int, world_size: int) -> None:
        if batch_size < 1 or batch_size % world_size:
            raise InputError(
                f"data.batch_size must be a positive multiple of the number of devices ({world_size}), "
                f"not {batch_size}."
            )
        self.batch_size = batch_size
        self.seed = seed
        share = batch_size // world_size
        self.slots = range(rank * share, (rank + 1) * share)

    def __getitem__(self, step: int) -> Batch:
        return self.load([step * self.batch_size + slot for slot in self.slots])

    @abstractmethod
    def load(self, positions: list[int]) -> Batch:
        """The batch of the samples at these positions in the run's endless sequence of samples."""

    def generator(self, position: int) -> np.random.Generator:
        """The source of one sample's augmentation."""
        return np.random.default_rng([self.seed, 1, position])

    def shuffled(self, position: int, count: int) -> int:
        """The index at `position` when `range(count)` is repeated for ever, in a new order each time."""
        epoch, place = divmod(position, count)
        return _epoch_order(self.seed, epoch, count)[place]


@lru_cache(maxsize=4)
def _epoch_order(seed: int, epoch: int, count: int) -> list[int]:
    return np.random.default_rng([seed, 0, epoch]).permutation(count).tolist()


class RemainingSteps:
    """A sampler without a length: Lightning would set a length against the steps before a resume too."""

    def __init__(self, start: int, stop: int) -> None:
        self.steps = range(start, stop)

    def __iter__(self) -> Iterator[int]:
        return iter(self.steps)


class WholeImage(NamedTuple):
    number: int  # its place in the split
    pixels: np.ndarray
    boxes: np.ndarray | None


class WholeImages(Dataset[WholeImage]):
    """Images as they are on disk; resizing them is the counter's job, as it is for a user's photo."""

    def __init__(self, records: list[Record], indices: range) -> None:
        self.records, self.indices = records, indices

    def __len__(self) -> int:
        return len(self.indices)

    def __getitem__(self, item: int) -> WholeImage:
        record = self.records[number := self.indices[item]]
        return WholeImage(number, read_image(record.path), record.boxes)
