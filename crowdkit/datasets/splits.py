"""The splits that a run uses: validation held out, and no image on both sides of a comparison."""

import logging
from collections.abc import Collection
from dataclasses import replace
from pathlib import Path
from typing import TypeVar

import numpy as np

from crowdkit.datasets.copies import find_copies, look_alike_groups
from crowdkit.datasets.faults import name_some
from crowdkit.errors import check_fraction
from crowdkit.io.names import printable
from crowdkit.structures import Record, Splits

Item = TypeVar("Item")

log = logging.getLogger(__name__)


def hold_out(
    splits: Splits,
    fraction: float,
    *,
    look_alikes: bool = False,
    trained_on: Collection[Path] = (),
    validated_on: Collection[Path] = (),
) -> Splits:
    """Move a share of the training images to validation, unless the dataset has its own.

    They are taken at even intervals from the images ordered by count, so a small split still spans sparse and
    dense scenes, and it is the same for every seed. Call `without_shared_images` on the result.

    Args:
        look_alikes: Keep images that look alike on one side.
        trained_on: Images that the starting weights know. They and their look-alikes are held out only if
            nothing else can be.
        validated_on: Images that those weights were validated on. They stay in validation, and new images
            make up the share.
    """
    check_fraction(val_fraction=fraction)
    if splits.val or not fraction:
        return splits
    counts = {record.path: len(record.heads) for record in splits.train}  # an image may have several records
    if len(counts) < 2:
        return splits
    wanted = min(max(1, round(fraction * len(counts))), len(counts) - 1)
    group_of = {path: [path] for path in counts}
    if look_alikes:
        group_of |= {path: group for group in look_alike_groups(counts) for path in group}

    known = set(trained_on)
    by_count = sorted(counts, key=counts.__getitem__)
    unknown = [path for path in by_count if known.isdisjoint(group_of[path])]
    held = set(unknown).intersection(validated_on)
    if len(held) == len(counts):
        held = set()
    if held:
        new = [path for path in unknown if held.isdisjoint(group_of[path])]
        if (more := min(wanted - len(held), len(new) // 2)) > 0:
            held |= _whole_groups([group_of[path] for path in new], more, len(counts) - len(held))
    else:
        candidates = unknown or by_count
        if len(candidates) < len(counts):
            wanted = min(wanted, max(1, len(candidates) // 2))  # the new images are what there is to learn
        held = _whole_groups([group_of[path] for path in candidates], wanted, len(counts))
        held = held or _last_frames(
            splits.train, [p for p in candidates if p not in known] or candidates, wanted
        )
    return replace(
        splits,
        train=[record for record in splits.train if record.path not in held],
        val=[record for record in splits.train if record.path in held],
    )


def _whole_groups(groups: list[list[Path]], wanted: int, total: int) -> set[Path]:
    """About `wanted` of `total` images, or none if every group is too large. Each image lists its group."""
    for largest in (wanted, total // 3):
        if small := [group for group in groups if len(group) <= largest]:
            count = max(1, round(wanted * len(small) / sum(map(len, small))))
            held = {path for group in evenly_spaced(small, count) for path in group}
            if len(held) < total:
                return held
    return set()


def _last_frames(records: list[Record], frames: list[Path], wanted: int) -> set[Path]:
    """The end of a video whose frames each resemble the next. Training loses the frames that resemble it."""
    frames = sorted(frames, key=lambda path: (path.parent, len(path.stem), path.name))

    def leaves_enough(count: int) -> bool:
        held = set(frames[-count:])
        rest = [record for record in records if record.path not in held]
        lost = find_copies(rest, [record for record in records if record.path in held], look_alikes=True)
        left = {record.path for record in rest} - lost.keys()
        return len(left) >= (len(lost) if count > 1 else 1)

    if not leaves_enough(1):
        log.warning("All the images look alike, so none is held out for validation. Add some that differ.")
        return set()
    while wanted > 1 and not leaves_enough(wanted):
        wanted //= 2
    return set(frames[-wanted:])


def evenly_spaced(items: list[Item], count: int) -> list[Item]:
    count = min(count, len(items))
    return [items[int((index + 0.5) * len(items) / count)] for index in range(count)]


def without_shared_images(splits: Splits, *, look_alikes: bool = False) -> Splits:
    """Leave copies of test images out of training and validation, and those of validation out of training.

    With `look_alikes`, images that resemble them are left out too.
    """
    val = without_copies(splits.val, splits.test, look_alikes=look_alikes)
    train = without_copies(splits.train, splits.test + val, look_alikes=look_alikes)
    return replace(splits, train=train, val=val)


def without_copies(records: list[Record], others: list[Record], *, look_alikes: bool) -> list[Record]:
    """The records whose images are not among `others`. Says which are left out."""
    copies = find_copies(records, others, look_alikes=look_alikes)
    if copies:
        relation = "looks like" if look_alikes else "is the same file as"
        pairs = name_some(f"{copy} {relation} {twin}" for copy, twin in copies.items())
        log.info("Leaving out images that would flatter the scores: %s.", printable(pairs))
    return [record for record in records if record.path not in copies]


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
