"""What a dataset holds, and what is wrong with it."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from itertools import combinations
from pathlib import Path
from typing import Any

import numpy as np
from tqdm import tqdm

from crowdkit.datasets.copies import find_copies, look_alike_groups
from crowdkit.datasets.faults import listing_faults, listing_warnings, name_some, read_each
from crowdkit.datasets.label_fit import count_outside, seems_swapped
from crowdkit.datasets.points import read_points
from crowdkit.datasets.recognition import recognise
from crowdkit.errors import InputError
from crowdkit.io.images import check_image
from crowdkit.io.names import printable, unused_path
from crowdkit.structures import Record, Splits
from crowdkit.viz.samples import draw_samples


@dataclass(frozen=True)
class Inspection:
    """A dataset's usable records, and a sentence on each thing that was found.

    Attributes:
        faults: Files that are missing or unusable.
        warnings: What training leaves out or puts right by itself, but may be a mistake.
        suspects: The records with points outside their image, worst first.
        look_alikes: The groups of images that show the same picture, or nearly.
    """

    splits: Splits
    faults: list[str]
    warnings: list[str]
    suspects: list[Record]
    look_alikes: list[list[Path]]

    @property
    def records(self) -> list[Record]:
        return _all_records(self.splits)


def inspect_path(path: Path, **reader_options: Any) -> dict[str, Inspection]:
    """Inspect each dataset in a folder or label file, by its `data=` name.

    Args:
        reader_options: Those of `read_points`. Setting any means that the labels are the user's own points.
    """
    readers = {} if any(reader_options.values()) else recognise(path)
    readers = readers or {"points": partial(read_points, path, **reader_options)}
    return {name: inspect_dataset(read) for name, read in readers.items()}


def inspect_dataset(read: Callable[[], Splits]) -> Inspection:
    with listing_faults() as faults, listing_warnings() as warnings:
        try:
            splits = _readable(read())
        except InputError as error:
            if not faults:
                raise
            faults.append(str(error))
            splits = Splits(train=[])
    records = _all_records(splits)
    labelled = [record for record in records if record.points is not None]
    outside = {record: count for record in labelled if (count := count_outside(record.heads, record.size))}
    suspects = sorted(outside, key=lambda record: -outside[record] / len(record.heads))
    warnings += [
        f"{record.path}: {outside[record]} of {len(record.heads)} points lie outside its "
        f"{record.size[0]}x{record.size[1]} pixels."
        + (" x and y seem swapped." if seems_swapped(record) else "")
        for record in suspects
    ]
    look_alikes = look_alike_groups(record.path for record in records)
    warnings += _describe_repeats(splits, look_alikes)
    return Inspection(splits, list(dict.fromkeys(faults)), warnings, suspects, look_alikes)


def _all_records(splits: Splits) -> list[Record]:
    return [record for records in splits.named().values() for record in records]


def _describe_repeats(splits: Splits, look_alikes: list[list[Path]]) -> list[str]:
    """A sentence for each picture that is in two splits, and one for all those repeated within a split."""
    sentences, same_files = [], set[Path]()
    for (first, records), (second, others) in combinations(splits.named().items(), 2):
        for copy, twin in find_copies(records, others).items():
            sentences.append(f"{copy} ({first}) is the same file as {twin} ({second}).")
            same_files.update((copy, twin))
    split_of = {record.path: split for split, records in splits.named().items() for record in records}
    within = []
    for group in look_alikes:
        one_per_split = {split_of[path]: path for path in group}
        if len(one_per_split) == 1:
            within.append(group)
        elif not same_files.issuperset(group):
            examples = " and ".join(f"{path} ({split})" for split, path in one_per_split.items())
            sentences.append(f"{len(group)} images in different splits look alike, such as {examples}.")
    if within:
        examples = name_some(f"{group[0]} and {group[1]}" for group in within)
        sentences.append(f"{sum(map(len, within)):,} images look like another of their split: {examples}.")
    return sentences


def totals(inspections: dict[str, Inspection]) -> dict[str, Any]:
    """Plain numbers over all splits, then each split's and what the faults and warnings are."""
    found = inspections.values()
    return {
        **_tally([record for inspection in found for record in inspection.records]),
        "faults": sum(len(inspection.faults) for inspection in found),
        "warnings": sum(len(inspection.warnings) for inspection in found),
        "datasets": {
            name: {
                "splits": {
                    split: _tally(records) for split, records in inspection.splits.named().items() if records
                },
                "faults": inspection.faults,
                "warnings": inspection.warnings,
                "look_alikes": [[str(path) for path in group] for group in inspection.look_alikes],
            }
            for name, inspection in inspections.items()
        },
    }


def _tally(records: list[Record]) -> dict[str, int]:
    images = len({record.path for record in records})
    if people := {record.identity for record in records if record.identity >= 0}:
        return {"images": images, "people": len(people)}
    return {"images": images, "points": sum(len(r.points) for r in records if r.points is not None)}


def write_samples(found: Inspection, folder: Path) -> Path:
    """Draw some of the images with their labels, into a file that does not exist yet."""
    folder.mkdir(parents=True, exist_ok=True)
    sheet = unused_path(folder, "samples", ".png")
    draw_samples(found.splits, found.suspects).save(sheet)
    return sheet


def _readable(splits: Splits) -> Splits:
    def checked(path: Path) -> Path:
        check_image(path)
        return path

    paths = dict.fromkeys(record.path for record in _all_records(splits))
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
        facts["classes"] = f"{len(classes):,}" if len(classes) > 1 else printable(classes.pop())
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
