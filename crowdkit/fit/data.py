"""The base of every data module: a dataset read, split and batched."""

import math
import os
import pkgutil
from abc import ABC, abstractmethod
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar

from lightning import LightningDataModule
from torch.utils.data import DataLoader

from crowdkit.core.arguments import RemembersArguments, from_settings
from crowdkit.core.network import Network
from crowdkit.core.predictor import Predictor
from crowdkit.datasets.copies import digest
from crowdkit.datasets.splits import is_subset
from crowdkit.errors import InputError, check_fraction
from crowdkit.fit.batches import EvaluationBatches, TrainingBatches
from crowdkit.fit.loaders import make_loader
from crowdkit.fit.options import resolved_option
from crowdkit.fit.task import Task
from crowdkit.io.images import check_image
from crowdkit.ops.ranks import rank_count
from crowdkit.structures import Splits


class Data(RemembersArguments, LightningDataModule, ABC):
    """The dataset is read when it is first needed.

    Args:
        dataset: A name of the `data` group, such as "sha", or `Splits` of your own.
        root: The folder of a named dataset, if it is not under `./data` or `$CROWDKIT_DATA`.
        reader: Other settings of a named dataset's reader, such as `{"fold": 0}`.
        val_fraction: The share of the training data to hold out, unless the dataset has a validation split.
        batch_size: Samples per batch, over all devices.
        seed: Decides the batches, their augmentation and dropout. By default that of `seed_everything`, or 0.
        workers: Loader processes per device. By default none on a CPU, whose cores the model needs.

    Attributes:
        kind: That of the predictors that it serves.
        name, fold: Stored with the weights, so that they can be scored on the same split later.
        seen_images: By digest, the split that each image had when the starting weights were trained.
        group_look_alikes: Keep near-duplicates among a user's own images on one side of every split.
        validation_split: The split that validation runs on.
    """

    kind: ClassVar[str]

    def __init__(
        self,
        dataset: str | Splits,
        *,
        root: str | os.PathLike[str] | None,
        reader: dict[str, Any] | None,
        val_fraction: float,
        batch_size: int,
        seed: int | None,
        workers: int | None,
    ) -> None:
        super().__init__()
        if isinstance(dataset, Splits) and (root or reader):
            raise InputError("root= and reader= are for a dataset that is given by name, not for Splits.")
        check_fraction(val_fraction=val_fraction)
        self.dataset = dataset
        self.reader = (reader or {}) | ({"root": os.fspath(root)} if root else {})
        self.val_fraction, self.batch_size, self.workers = val_fraction, batch_size, workers
        self.seed = int(os.environ.get("PL_GLOBAL_SEED", 0)) if seed is None else seed
        self.name = dataset if isinstance(dataset, str) else "custom"
        self.fold = self.reader.get("fold")
        self.seen_images: dict[str, str] = {}
        self.group_look_alikes = True
        self.validation_split = "val"
        self.splits_to_score: Splits | None = None  # if they differ from those to train on

    @abstractmethod
    def divide(self, splits: Splits) -> Splits:
        """From the splits as they were read to those that are used, with validation held out."""

    @abstractmethod
    def training_batches(self) -> TrainingBatches: ...

    @abstractmethod
    def evaluation_batches(self, split: str) -> EvaluationBatches: ...

    @abstractmethod
    def describe(self) -> str:
        """One line on how training batches are drawn."""

    @abstractmethod
    def prediction_settings(self) -> dict[str, Any]:
        """The settings that make a predictor prepare images as they were prepared for training."""

    def network_arguments(self) -> dict[str, Any]:
        """The settings of a network that follow from its training data."""
        return {}

    def adapt_to(self, network: Network) -> None:
        """Take over what training batches must know of the network that they are for."""

    def with_unseen_as_test(self) -> Splits:
        """The splits on which to score weights that were trained on `seen_images`."""
        return self.splits

    def note_seen(self, images: dict[str, str]) -> bool:
        """Divide the data anew for weights with this record of images, and say whether that is called for.

        It is not for a benchmark, or if the record is of this very module's splits.
        """
        if not images or not self.as_read.is_users_own:
            self.seen_images = self.seen_images or images
            return False
        if images == self.seen_images:
            return True
        if images == self.provenance().get("images"):
            return False
        self.seen_images = images
        vars(self).pop("splits", None)
        return True

    def inherit_settings(self, predictor: Predictor) -> None:
        """Prepare images as trained weights expect, except where this module was told otherwise."""
        for name in self.prediction_settings().keys() - self.given_keywords:
            setattr(self, name, getattr(predictor, name))

    @cached_property
    def as_read(self) -> Splits:
        if isinstance(self.dataset, Splits):
            return self.dataset
        option = resolved_option("data", self.dataset, reader=self.reader, val_fraction=self.val_fraction)
        read = pkgutil.resolve_name(option["reader"].pop("_target_"))
        return from_settings(read, option["reader"])

    @cached_property
    def splits(self) -> Splits:
        return self.divide(self.as_read)

    @cached_property
    def digests(self) -> dict[Path, str]:
        """Of a user's own images, which come and go, so that no setting can say which were trained on."""
        records = [record for split in self.as_read.named().values() for record in split]
        paths = dict.fromkeys(record.path for record in records) if self.as_read.is_users_own else {}
        return {path: digest(path) for path in paths}

    @cached_property
    def facts(self) -> dict[str, Any]:
        """What a reader of the scores should know about the data; recorded beside them."""
        return {"subset": is_subset(self.as_read), "own": self.as_read.is_users_own}

    @property
    def scored_splits(self) -> Splits:
        return self.splits_to_score or self.splits

    @property
    def look_alikes(self) -> bool:
        """A benchmark keeps its published splits."""
        return self.group_look_alikes and self.as_read.is_users_own

    @property
    def trained_on(self) -> set[Path]:
        """The images that the starting weights have already learnt from."""
        return self.seen_as("train")

    def seen_as(self, split: str) -> set[Path]:
        digests = self.digests if self.seen_images else {}
        return {path for path, content in digests.items() if self.seen_images.get(content) == split}

    def split_settings(self) -> dict[str, Any]:
        """Those that decide which images are held out."""
        return {"val_fraction": self.val_fraction} | ({} if self.fold is None else {"fold": self.fold})

    def provenance(self) -> dict[str, Any]:
        """What a weights file says of its training data. An image once trained on stays so marked."""
        images = dict(self.seen_images)
        for split in ("val", "train") if self.digests else ():
            for record in self.splits.named()[split]:
                if images.get(self.digests[record.path]) != "train":
                    images[self.digests[record.path]] = split
        provenance = {"data": self.name, "splits": self.split_settings(), "seed": self.seed}
        return provenance | ({"images": images} if images else {})

    @property
    def rank(self) -> int:
        return self.trainer.global_rank if self.trainer else 0

    @property
    def world_size(self) -> int:
        return self.trainer.world_size if self.trainer else rank_count()

    @property
    def samples_per_epoch(self) -> int:
        return len(self.splits.train)

    @property
    def epoch_length(self) -> int:
        """In batches: enough for a sample from each training image, and a whole number of steps."""
        per_step = self.trainer.accumulate_grad_batches if self.trainer else 1
        return per_step * math.ceil(self.samples_per_epoch / (per_step * self.batch_size))

    def check(self, *, test: bool) -> None:
        """Find a damaged file or a bad setting now, not when a run of hours reaches it."""
        self.training_batches()
        self.check_images("val")
        if test:
            self.check_images("test")

    def check_images(self, split: str) -> None:
        paths = dict.fromkeys(record.path for record in self.splits.named()[split])
        with ThreadPoolExecutor(4) as pool:
            list(pool.map(check_image, paths))

    def setup(self, stage: str) -> None:
        # Here, and not in the task's own hook, which runs after a callback may have copied the task.
        task = self.trainer.lightning_module if self.trainer else None
        self.splits_to_score = None
        if not isinstance(task, Task):
            return
        if task.predictor.kind != self.kind:
            raise InputError(f"{type(task).__name__} cannot use {type(self).__name__}.")
        if stage == "fit":
            task.adapt_to(self)
        elif self.note_seen(task.provenance.get("images", {})):
            self.splits_to_score = self.with_unseen_as_test()

    def train_dataloader(self) -> DataLoader:
        if not self.splits.train:
            raise InputError(f"The dataset {self.name} has no training images.")
        return make_loader(self.training_batches(), self.trainer, self.workers)

    def val_dataloader(self) -> DataLoader | list[DataLoader]:
        return self._evaluation_loader(self.validation_split)

    def test_dataloader(self) -> DataLoader | list[DataLoader]:
        """The validation images stand in for a missing test split, and their scores keep the name `val`."""
        return self._evaluation_loader("test" if self.scored_splits.test else "val")

    def predict_dataloader(self) -> DataLoader | list[DataLoader]:
        return self.test_dataloader()

    def _evaluation_loader(self, split: str) -> DataLoader | list[DataLoader]:
        if not self.scored_splits.named()[split]:
            return []  # which Lightning takes for no loader at all
        return make_loader(self.evaluation_batches(split), self.trainer, self.workers)
