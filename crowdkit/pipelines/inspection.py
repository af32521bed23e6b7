"""What a dataset holds, and what is wrong with it."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import combinations
from pathlib import Path

import numpy as np
from tqdm import tqdm

from crowdkit.datasets.copies import find_copies
from crowdkit.datasets.faults import listing_faults, read_each
from crowdkit.datasets.label_fit import count_outside, seems_swapped
from crowdkit.errors import InputError
from crowdkit.io.images import check_image
from crowdkit.structures import Record, Splits


@dataclass(frozen=True)
class Inspection:
    """A dataset's usable records, and a sentence on each thing that was found.

    Attributes:
        faults: Files that are missing or unusable.
        warnings: What training puts right by itself, but may be a mistake.
        suspects: The records with points outside their image, worst first.
    """

    splits: Splits
    faults: list[str]
    warnings: list[str]
    suspects: list[Record]


def inspect_dataset(read: Callable[[], Splits]) -> Inspection:
    with listing_faults() as faults:
        try:
            splits = _readable(read())
        except InputError:
            if not faults:
                raise
            splits = Splits(train=[])  # the faults left nothing to read, and they say why
    labelled = [
        record for records in splits.named().values() for record in records if record.points is not None
    ]
    outside = {record: count for record in labelled if (count := count_outside(record.heads, record.size))}
    suspects = sorted(outside, key=lambda record: -outside[record] / len(record.heads))
    warnings = [
        f"{record.path}: {outside[record]} of {len(record.heads)} points lie outside its "
        f"{record.size[0]}x{record.size[1]} pixels." + " x and y seem swapped." * seems_swapped(record)
        for record in suspects
    ]
    for (first, records), (second, others) in combinations(splits.named().items(), 2):
        copies = find_copies(records, others).items()
        warnings += [f"{copy} ({first}) is the same file as {twin} ({second})." for copy, twin in copies]
    return Inspection(splits, list(dict.fromkeys(faults)), warnings, suspects)


def _readable(splits: Splits) -> Splits:
    def checked(path: Path) -> Path:
        check_image(path)
        return path

    paths = dict.fromkeys(record.path for records in splits.named().values() for record in records)
    sound = set(read_each(checked, tqdm(paths, unit=" images", leave=False, disable=None)))
    train, val, test = ([r for r in records if r.path in sound] for records in splits.named().values())
    return replace(splits, train=train, val=val, test=test)


def summarise(splits: Splits) -> str:
    """A table with a column per split."""
    columns = {split: _describe(records) for split, records in splits.named().items()}
    for split, size in splits.published_sizes.items():
        columns[split]["images in the published split"] = f"{size:,}"
    columns = {split: column for split, column in columns.items() if column}
    names = dict.fromkeys(
        name for column in sorted(columns.values(), key=len, reverse=True) for name in column
    )
    rows = [["", *columns], *([name, *(c.get(name, "-") for c in columns.values())] for name in names)]
    first, *widths = (max(map(len, cells)) for cells in zip(*rows, strict=True))
    return "\n".join(
        name.ljust(first) + "".join(cell.rjust(width + 3) for cell, width in zip(cells, widths, strict=True))
        for name, *cells in rows
    )


def _describe(records: list[Record]) -> dict[str, str]:
    if not records:
        return {}
    sizes = sorted({record.size for record in records}, key=lambda size: (size[0] * size[1], size))
    facts = {
        "images": f"{len({record.path for record in records}):,}",
        "smallest": "{}x{}".format(*sizes[0]),
        "largest": "{}x{}".format(*sizes[-1]),
    }
    if counts := [len(record.points) for record in records if record.points is not None]:
        facts["points"] = f"{sum(counts):,}"
        facts["count: min, median, max"] = _spread(counts)
        facts["empty images"] = f"{counts.count(0):,}"
    if boxed := sum(record.boxes is not None for record in records):
        facts["with exemplar boxes"] = f"{boxed:,}"
    if classes := {record.category for record in records if record.category}:
        if len({record.path for record in records}) < len(records):
            facts["pairs of image and class"] = f"{len(records):,}"
        facts["classes"] = f"{len(classes):,}" if len(classes) > 1 else classes.pop()
    if people := [record.identity for record in records if record.identity >= 0]:
        _, crops = np.unique(people, return_counts=True)
        facts["people"] = f"{len(crops):,}"
        facts["crops each: min, median, max"] = _spread(crops.tolist())
        facts["cameras"] = f"{len({record.camera for record in records} - {None}):,}"
    if queries := sum(record.is_query for record in records):
        facts["queries"] = f"{queries:,}"
    return facts


def _spread(counts: list[int]) -> str:
    return f"{min(counts)}, {np.median(counts):g}, {max(counts)}"
