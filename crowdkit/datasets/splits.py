"""The splits that a run uses: validation held out, and no image on both sides of a comparison."""

import logging
from collections.abc import Collection
from dataclasses import replace
from pathlib import Path
from typing import TypeVar

import numpy as np

from crowdkit.datasets.copies import find_copies
from crowdkit.errors import check_fraction
from crowdkit.structures import Record, Splits

Item = TypeVar("Item")

log = logging.getLogger(__name__)


def hold_out(
    splits: Splits, fraction: float, *, look_alikes: bool = False, trained_on: Collection[Path] = ()
) -> Splits:
    """Move a share of the training images to validation, unless the dataset has its own.

    They are taken at even intervals from the images ordered by count, so a small split still spans sparse and
    dense scenes, and it is the same for every seed.
    """
    check_fraction(val_fraction=fraction)
    if splits.val or not fraction:
        return splits
    counts = {record.path: len(record.heads) for record in splits.train}  # an image may have several records
    by_count = sorted(counts, key=counts.__getitem__)
    held = set(evenly_spaced(by_count, min(max(1, round(fraction * len(by_count))), len(by_count) - 1)))
    return replace(
        splits,
        train=[record for record in splits.train if record.path not in held],
        val=[record for record in splits.train if record.path in held],
    )


def evenly_spaced(items: list[Item], count: int) -> list[Item]:
    count = min(count, len(items))
    return [items[int((index + 0.5) * len(items) / count)] for index in range(count)]


def without_shared_images(splits: Splits, *, look_alikes: bool = False) -> Splits:
    """Leave copies of test images out of training and validation, and those of validation out of training."""

    def without(records: list[Record], others: list[Record]) -> list[Record]:
        copies = find_copies(records, others)
        for copy, twin in copies.items():
            log.info("Leaving out %s: it is the same file as %s.", copy, twin)
        return [record for record in records if record.path not in copies]

    val = without(splits.val, splits.test)
    return replace(splits, train=without(splits.train, splits.test + val), val=val)


def with_points_inside(splits: Splits) -> tuple[Splits, int]:
    """Move each point outside its image to the nearest edge, so true counts stay the published ones.

    Returns:
        The new splits, and how many points moved.
    """
    moved = 0

    def clamp(record: Record) -> Record:
        nonlocal moved
        if record.points is None:
            return record
        inside = record.points.clip(0, record.size).astype(np.float32)
        moved += int((inside != record.points).any(axis=1).sum())
        return record if np.array_equal(inside, record.points) else replace(record, points=inside)

    train, val, test = ([clamp(record) for record in records] for records in splits.named().values())
    if moved:
        log.info("%d labelled points lie outside their image; each moves to the nearest edge.", moved)
    return replace(splits, train=train, val=val, test=test), moved


def is_subset(splits: Splits) -> bool:
    """Whether any split has fewer or more images than were published; says which."""
    differences = [
        f"{len(splits.named()[split])} of {size} {split} images"
        for split, size in splits.published_sizes.items()
        if len(splits.named()[split]) != size
    ]
    if differences:
        log.info("This is not the whole dataset: %s.", ", ".join(differences))
    return bool(differences)
