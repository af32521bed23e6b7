"""Person crops with identities: P x K batches for training, plain batches for evaluation."""

import logging
import os
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from crowdkit.core.arguments import from_settings
from crowdkit.core.predictor import stack_images
from crowdkit.datasets.identity_splits import by_identity, hold_out_people
from crowdkit.datasets.splits import without_shared_images
from crowdkit.errors import InputError
from crowdkit.fit.batches import EvaluationBatches, TrainingBatches
from crowdkit.fit.data import Data
from crowdkit.fit.transforms import Photometry
from crowdkit.io.images import read_image, read_stretched
from crowdkit.reid.augmentation import PersonAugmentation
from crowdkit.reid.embedder import BATCH_SIZE
from crowdkit.structures import Record, Splits

log = logging.getLogger(__name__)


class PeopleBatch(NamedTuple):
    images: Tensor  # [B, 3, H, W] uint8, channels last
    labels: Tensor  # [B]: the identities' places among the sorted training identities
    files: list[str]


class NumberedImages(NamedTuple):
    numbers: list[int]  # their places in the split
    pixels: list[np.ndarray]


class ReidData(Data):
    """`conf/data/kind/people.yaml` explains the settings, and `Data` those that every data module has."""

    kind = "people"

    def __init__(
        self,
        dataset: str | Splits = "toy_people",
        *,
        root: str | os.PathLike[str] | None = None,
        reader: dict[str, Any] | None = None,
        val_fraction: float = 0.1,
        test_fraction: float = 0.2,
        height: int = 256,
        width: int = 128,
        batch_size: int = 64,
        images_per_identity: int | None = 4,
        shift: int = 10,
        erasing: float = 0.5,
        photometry: dict[str, float] | None = None,
        seed: int | None = None,
        workers: int | None = None,
    ) -> None:
        super().__init__(
            dataset,
            root=root,
            reader=reader,
            val_fraction=val_fraction,
            batch_size=batch_size,
            seed=seed,
            workers=workers,
        )
        if min(height, width) < 32:
            raise InputError(f"data.height and data.width must be at least 32, not {height} and {width}.")
        self.test_fraction, self.height, self.width = test_fraction, height, width
        self.images_per_identity = images_per_identity
        self.augmentation = PersonAugmentation(shift=shift, erasing=erasing)
        self.photometry = from_settings(Photometry, photometry)

    def divide(self, splits: Splits) -> Splits:
        splits = hold_out_people(
            splits,
            val_fraction=self.val_fraction,
            test_fraction=self.test_fraction,
            look_alikes=self.look_alikes,
            trained_on=self.trained_on,
        )
        splits = replace(splits, test=self._without_known_people(splits.test))
        return without_shared_images(splits, look_alikes=self.look_alikes)

    def with_unseen_as_test(self) -> Splits:
        return replace(self.splits, val=self._without_known_people(self.splits.val))

    def _without_known_people(self, records: list[Record]) -> list[Record]:
        """Nothing is left if nobody is left to search for."""
        trained_on = self.trained_on
        known = {record.identity for record in records if record.path in trained_on}
        if not known:
            return records
        log.info("Leaving %d people out of the scores: the weights were trained on them.", len(known))
        others = [record for record in records if record.identity not in known]
        return others if any(record.is_query for record in others) else []

    @property
    def people(self) -> list[list[Record]]:
        """The training images of each identity."""
        return list(by_identity(self.splits.train).values())

    def split_settings(self) -> dict[str, Any]:
        return super().split_settings() | {"test_fraction": self.test_fraction}

    def check(self, *, test: bool) -> None:
        super().check(test=test)
        self.check_images("train")

    def training_batches(self) -> "PeopleBatches":
        return PeopleBatches(self)

    def evaluation_batches(self, split: str) -> "PersonCrops":
        return PersonCrops(self, split, BATCH_SIZE)

    def prediction_settings(self) -> dict[str, Any]:
        return {"height": self.height, "width": self.width}

    def network_arguments(self) -> dict[str, Any]:
        return {"identities": len(self.people)}

    def describe(self) -> str:
        each = self.images_per_identity
        batch = f"{self.batch_size // each} people x {each}" if each else str(self.batch_size)
        return f"{batch} images of {self.height}x{self.width} px, from {len(self.people)} identities"


class PeopleBatches(TrainingBatches[PeopleBatch]):
    """P identities with K images each, or plainly shuffled images. A rank gets whole identities."""

    def __init__(self, data: ReidData) -> None:
        super().__init__(data)
        self.size, self.each = (data.height, data.width), data.images_per_identity
        self.augmentation, self.photometry = data.augmentation, data.photometry
        people = data.people
        self.records = [record for person in people for record in person]
        self.counts = np.array([len(person) for person in people])
        self.starts = self.counts.cumsum() - self.counts
        self.labels = np.arange(len(self.counts)).repeat(self.counts)
        self._check(data.world_size)

    def load(self, positions: list[int]) -> PeopleBatch:
        if self.each:
            batch = self._whole_batch(positions[0] // self.batch_size, self.each)
            indices = batch[self.slots.start : self.slots.stop].tolist()
        else:
            indices = [self.shuffled(position, len(self.records)) for position in positions]
        images = [self._draw(index, self.generator(at)) for index, at in zip(indices, positions, strict=True)]
        files = [str(self.records[index].path) for index in indices]
        return PeopleBatch(stack_images(images), torch.from_numpy(self.labels[indices]), files)

    def _whole_batch(self, number: int, each: int) -> np.ndarray:
        """People are drawn in proportion to their images, so that every image is seen about as often."""
        rng = np.random.default_rng([self.seed, 2, number])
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


class PersonCrops(EvaluationBatches[NumberedImages]):
    """Crops as they are on disk; stretching them is the embedder's job, as it is for a user's crop."""

    def load(self, numbers: list[int]) -> NumberedImages:
        return NumberedImages(numbers, [read_image(self.records[number].path) for number in numbers])
