"""What a label file says about one image, whatever its format."""

import math
import unicodedata
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

Point = tuple[float, float]
Box = tuple[float, float, float, float]


@dataclass(eq=False)
class ImageLabels:
    """Shapes by label name, in the file's order and pixels. A format without names uses "".

    Attributes:
        source: The label file.
        name: The image, as that file calls it.
        size: The width and height that it gives the image, if any.
        subset: The part of the dataset that it puts the image in, if any.
        finished: Whether someone is known to have labelled the image, so that no points means no objects.
        unused: The label of each shape that is neither a point nor a box.
        uncountable: Labels with a region of objects that were not marked one by one.
    """

    source: Path
    name: str
    size: tuple[int, int] | None = None
    subset: str = ""
    finished: bool = False
    points: dict[str, list[Point]] = field(default_factory=lambda: defaultdict(list))
    boxes: dict[str, list[Box]] = field(default_factory=lambda: defaultdict(list))
    unused: list[str] = field(default_factory=list)
    uncountable: set[str] = field(default_factory=set)

    def add_point(self, label: str, x: float | str, y: float | str) -> None:
        self.points[label].append((self._finite(x), self._finite(y)))

    def add_box(self, label: str, corners: np.ndarray) -> None:
        """Add the upright box that encloses the corners [N, 2]."""
        x1, y1, x2, y2 = map(self._finite, (*corners.min(axis=0), *corners.max(axis=0)))
        self.boxes[label].append((x1, y1, x2, y2))

    def _finite(self, coordinate: float | str) -> float:
        if not math.isfinite(number := float(coordinate)):
            raise ValueError(f"{self.name} has the coordinate {coordinate}.")
        return number


def label_name(value: object) -> str:
    """One spelling for names that look the same."""
    return "" if value is None else unicodedata.normalize("NFC", str(value)).strip()


def turned_corners(box: Box, degrees: float, pivot: Point) -> np.ndarray:
    """The corners [4, 2] of a box after it is turned clockwise about a point."""
    x1, y1, x2, y2 = box
    cos, sin = math.cos(math.radians(degrees)), math.sin(math.radians(degrees))
    return (np.array([(x1, y1), (x2, y1), (x2, y2), (x1, y2)]) - pivot) @ [(cos, sin), (-sin, cos)] + pivot
