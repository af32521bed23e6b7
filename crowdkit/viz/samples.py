"""A sheet of a dataset's images with their labels."""

from collections import defaultdict
from collections.abc import Sequence
from typing import TypeVar

import numpy as np
from PIL import Image

from crowdkit.io.images import read_image
from crowdkit.structures import Record, Splits
from crowdkit.viz.grid import arrange
from crowdkit.viz.overlays import TRUE_COLOUR, Overlay

Item = TypeVar("Item")

PHOTOS, PHOTOS_PER_LINE, PHOTO_CELL = 9, 3, (720, 580)
PEOPLE, CROPS_PER_PERSON, CROP_CELL = 6, 12, (72, 144)
GAP = 6


def draw_samples(splits: Splits, suspects: Sequence[Record]) -> Image.Image:
    """A line per person; or some suspect photos, then others from the sparsest to the densest."""
    split_of = {record: split for split, records in splits.named().items() for record in records}
    if any(record.identity >= 0 for record in split_of):
        return _draw_people(list(split_of))
    shown = list(suspects[:PHOTOS_PER_LINE])
    others = [record for record in split_of if record.points is not None and record not in shown]
    shown += _spanning(sorted(others, key=lambda record: len(record.heads)), PHOTOS - len(shown))
    photos = [_draw_photo(record, split_of[record]) for record in shown]
    lines = [photos[i : i + PHOTOS_PER_LINE] for i in range(0, len(photos), PHOTOS_PER_LINE)]
    return arrange(lines, PHOTO_CELL, GAP, "black")


def _draw_photo(record: Record, split: str) -> Image.Image:
    overlay = Overlay(read_image(record.path))
    overlay.add_dots(record.heads, TRUE_COLOUR)
    overlay.add_boxes([] if record.boxes is None else record.boxes.tolist())
    return overlay.captioned(
        f"{split}, {record.path.name}: {len(record.heads)} {record.category}", TRUE_COLOUR
    )


def _draw_people(records: list[Record]) -> Image.Image:
    people = defaultdict(list)
    for record in records:
        people[record.identity].append(record.path)
    lines = [_spanning(paths, CROPS_PER_PERSON) for paths in _spanning(list(people.values()), PEOPLE)]
    crops = [[Image.fromarray(read_image(path)) for path in line] for line in lines]
    return arrange(crops, CROP_CELL, GAP, "black")


def _spanning(items: list[Item], count: int) -> list[Item]:
    """Items at even intervals, the first and the last among them."""
    return [items[round(place)] for place in np.linspace(0, len(items) - 1, min(count, len(items)))]
