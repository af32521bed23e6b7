"""What the data modules of crowds and of objects share: images with a point on each thing to count."""

import logging
from abc import ABC
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from crowdkit.datasets.copies import look_alike_groups
from crowdkit.datasets.splits import hold_out, with_points_inside, without_shared_images
from crowdkit.fit.batches import EvaluationBatches
from crowdkit.fit.data import Data
from crowdkit.io.images import read_image
from crowdkit.structures import Splits

log = logging.getLogger(__name__)


class WholeImage(NamedTuple):
    number: int  # its place in the split
    pixels: np.ndarray
    boxes: np.ndarray  # [K, 4]: the examples that the counter is given


class WholeImages(EvaluationBatches[WholeImage]):
    """Images as they are on disk; resizing them is the counter's job, as it is for a user's photo."""

    def __init__(self, data: Data, split: str, boxes: int = 0) -> None:
        super().__init__(data, split, batch_size=1)
        self.boxes = boxes

    def load(self, numbers: list[int]) -> WholeImage:
        record = self.records[numbers[0]]
        return WholeImage(numbers[0], read_image(record.path), record.examples[: self.boxes])


class PointData(Data, ABC):
    def divide(self, splits: Splits) -> Splits:
        splits, self.facts["points_moved_inside"] = with_points_inside(splits)
        trained_on = self.trained_on
        if learnt := [record for record in splits.test if record.path in trained_on]:
            log.info(
                "Leaving %d images out of the test split: the weights were trained on them.", len(learnt)
            )
            splits = replace(splits, test=[record for record in splits.test if record.path not in trained_on])
        splits = hold_out(
            splits,
            self.val_fraction,
            look_alikes=self.look_alikes,
            trained_on=trained_on,
            validated_on=self.seen_as("val"),
        )
        return without_shared_images(splits, look_alikes=self.look_alikes)

    def with_unseen_as_test(self) -> Splits:
        """Each image goes to the split that it, or its look-alike, had in training. The others are new."""
        if self.splits.test or not self.as_read.is_users_own:
            return self.splits
        split_of = {path: self.seen_images.get(content, "test") for path, content in self.digests.items()}
        for group in look_alike_groups(list(split_of)) if self.seen_images else []:
            had = {split_of[path] for path in group}
            seen_as = "train" if "train" in had else "val" if "val" in had else "test"
            split_of |= {path: seen_as for path in group if split_of[path] == "test"}
        regrouped = replace(self.splits, train=[], val=[], test=[])
        for record in self.splits.train + self.splits.val:
            regrouped.named()[split_of[record.path]].append(record)
        return regrouped
