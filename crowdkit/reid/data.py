"""Person crops with identities: P x K batches for training, plain batches for evaluation."""

from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.utils.data import Dataset

from crowdkit.core.predictor import stack_images
from crowdkit.datasets.identity_splits import by_identity, hold_out_people
from crowdkit.datasets.splits import is_subset, without_shared_images
from crowdkit.errors import InputError
from crowdkit.fit.batches import StepBatches
from crowdkit.fit.data import Data
from crowdkit.fit.transforms import Photometry
from crowdkit.io.images import read_stretched
from crowdkit.reid.augmentation import PersonAugmentation
from crowdkit.reid.embedder import BATCH_SIZE
from crowdkit.structures import Record, Splits


class PeopleBatch(NamedTuple):
    images: Tensor  # [B, 3, H, W] uint8, channels last
    labels: Tensor  # [B]: the identities' places among the sorted training identities
    files: list[str]


class NumberedImages(NamedTuple):
    numbers: list[int]  # their places in the split
    images: Tensor


class ReidData(Data):
    """See `conf/data/kind/people.yaml` for the settings."""

    def __init__(
        self,
        splits: Splits,
        *,
        val_fraction: float,
        test_fraction: float,
        height: int,
        width: int,
        batch_size: int,
        images_per_identity: int | None,
        shift: int,
        erasing: float,
        photometry: dict[str, float],
        seed: int,
        workers: int | None,
    ) -> None:
        if min(height, width) < 32:
            raise InputError(f"data.height and data.width must be at least 32, not {height} and {width}.")
        subset = is_subset(splits)
        splits = hold_out_people(splits, val_fraction=val_fraction, test_fraction=test_fraction)
        super().__init__(without_shared_images(splits), batch_size=batch_size, seed=seed, workers=workers)
        self.facts = {"subset": subset}
        self.people = list(by_identity(self.splits.train).values())
        self.height, self.width = height, width
        self.images_per_identity = images_per_identity
        self.augmentation = PersonAugmentation(shift=shift, erasing=erasing)
        self.photometry = Photometry(**photometry)

    def prepare(self, *, test: bool) -> None:
        super().prepare(test=test)
        self.check_images("train")

    def training_batches(self, rank: int, world_size: int) -> "PeopleBatches":
        return PeopleBatches(self, rank=rank, world_size=world_size)

    def evaluation_batches(self, records: list[Record], indices: range) -> "PlainBatches":
        return PlainBatches(records, indices, self.height, self.width)

    def prediction_settings(self) -> dict[str, Any]:
        return {"height": self.height, "width": self.width}

    def network_arguments(self) -> dict[str, Any]:
        return {"identities": len(self.people)}

    def describe(self) -> str:
        each = self.images_per_identity
        batch = f"{self.batch_size // each} people x {each}" if each else str(self.batch_size)
        return f"{batch} images of {self.height}x{self.width} px, from {len(self.people)} identities"


class PeopleBatches(StepBatches[PeopleBatch]):
    """P identities with K images each, or plainly shuffled images. A rank gets whole identities."""

    def __init__(self, data: ReidData, *, rank: int, world_size: int) -> None:
        super().__init__(batch_size=data.batch_size, seed=data.seed, rank=rank, world_size=world_size)
        self.size, self.each = (data.height, data.width), data.images_per_identity
        self.augmentation, self.photometry = data.augmentation, data.photometry
        self.records = [record for person in data.people for record in person]
        self.counts = np.array([len(person) for person in data.people])
        self.starts = self.counts.cumsum() - self.counts
        self.labels = np.arange(len(self.counts)).repeat(self.counts)
        self._check(world_size)

    def load(self, positions: list[int]) -> PeopleBatch:
        if self.each:
            batch = self._whole_batch(positions[0] // self.batch_size, self.each)
            indices = batch[self.slots.start : self.slots.stop].tolist()
        else:
            indices = [self.shuffled(position, len(self.records)) for position in positions]
        images = [self._draw(index, self.generator(at)) for index, at in zip(indices, positions, strict=True)]
        files = [str(self.records[index].path) for index in indices]
        return PeopleBatch(stack_images(images), torch.from_numpy(self.labels[indices]), files)

    def _whole_batch(self, step: int, each: int) -> np.ndarray:
        """People are drawn in proportion to their images, so that every image is seen about as often."""
        rng = np.random.default_rng([self.seed, 2, step])
        odds = self.counts / self.counts.sum()
        people = rng.choice(len(odds), self.batch_size // each, replace=False, p=odds)
        return np.concatenate(
            [self.starts[p] + np.resize(rng.permutation(self.counts[p]), each) for p in people]
        )

    def _draw(self, index: int, rng: np.random.Generator) -> np.ndarray:
        return self.augmentation(
            self.photometry(read_stretched(self.records[index].path, *self.size), rng), rng
        )

    def _check(self, world_size: int) -> None:
        people, each = len(self.counts), self.each
        if people < 2 or len(self.slots) < 2:
            raise InputError(
                f"Training needs at least 2 identities, and 2 images per device in a batch; "
                f"there are {people} and {len(self.slots)}."
            )
        if each is None:
            return
        if each < 1 or len(self.slots) % each:
            raise InputError(
                f"data.batch_size ({self.batch_size}) must be a multiple of data.images_per_identity "
                f"({each}) times the number of devices ({world_size})."
            )
        if self.batch_size // each > people:
            raise InputError(
                f"A batch holds {self.batch_size // each} identities, but only {people} are left to "
                f"train on. Try data.batch_size={people // world_size * world_size * each}."
            )


class PlainBatches(Dataset[NumberedImages]):
    def __init__(self, records: list[Record], indices: range, height: int, width: int) -> None:
        self.records, self.size = records, (height, width)
        self.batches = [indices[start : start + BATCH_SIZE] for start in range(0, len(indices), BATCH_SIZE)]

    def __len__(self) -> int:
        return len(self.batches)

    def __getitem__(self, item: int) -> NumberedImages:
        numbers = list(self.batches[item])
        return NumberedImages(
            numbers, stack_images([read_stretched(self.records[n].path, *self.size) for n in numbers])
        )
