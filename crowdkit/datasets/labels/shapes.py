"""What a label file says about one image, whatever its format."""

import math
import unicodedata
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path, PureWindowsPath

import numpy as np
from numpy.typing import ArrayLike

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
        uncorrected: Whether the shapes are a model's predictions, which nobody has changed.
        other_name: The image's file name or stem, if none is called `name`.
        in_fractions: Whether coordinates are fractions of the image's sides instead of pixels.
        may_ignore_exif: Whether the tool may have shown a photo without turning it as its EXIF tag says.
        circles: The box around each circle or ellipse.
        outlines: The box around each other shape, NaN where it is not known.
        uncountable: Labels with objects that have no position, or a region of them that has one for all.
    """

    source: Path
    name: str
    size: tuple[int, int] | None = None
    subset: str = ""
    finished: bool = False
    uncorrected: bool = False
    other_name: str = ""
    in_fractions: bool = False
    may_ignore_exif: bool = False
    points: dict[str, list[Point]] = field(default_factory=lambda: defaultdict(list))
    boxes: dict[str, list[Box]] = field(default_factory=lambda: defaultdict(list))
    circles: dict[str, list[Box]] = field(default_factory=lambda: defaultdict(list))
    outlines: dict[str, list[Box]] = field(default_factory=lambda: defaultdict(list))
    uncountable: set[str] = field(default_factory=set)

    @classmethod
    def named_after(cls, source: Path, stored_name: str) -> "ImageLabels":
        """For a file that has its image's stem. The name stored in it is stale if both were renamed."""
        stored = PureWindowsPath(stored_name)
        name = stored.name if stored.stem == source.stem else source.stem
        other_name = source.stem if name == stored.name else stored.name  # the image may have been converted
        return cls(source, name, finished=True, other_name=other_name)

    def add_point(self, label: str, x: float | str, y: float | str) -> None:
        self.points[label].append((self._finite(x), self._finite(y)))

    def add_box(self, label: str, corners: np.ndarray) -> None:
        """Add the upright box that encloses the corners [N, 2]."""
        self.boxes[label].append(self._around(corners))

    def add_sized_box(self, label: str, x: float, y: float, width: float, height: float) -> None:
        x, y, width, height = map(self._finite, (x, y, width, height))
        self.boxes[label].append(
            (min(x, x + width), min(y, y + height), max(x, x + width), max(y, y + height))
        )

    def add_circle(self, label: str, x: float, y: float, x_radius: float, y_radius: float) -> None:
        centre, radii = np.array([(x, y), (x_radius, y_radius)], float)
        self.circles[label].append(self._around(np.array([centre - radii, centre + radii])))

    def add_outline(self, label: str, corners: ArrayLike = ()) -> None:
        """Add a polygon, line or mask, with its corners [N, 2] if they are at hand."""
        known = np.array(corners, float).reshape(-1, 2)
        self.outlines[label].append(self._around(known) if len(known) else (math.nan,) * 4)

    def add_skeleton(self, label: str, joints: Mapping[str, Point | None]) -> None:
        """Each joint is a label, unless a single one stands for the object. None is a joint not placed."""
        for name, position in joints.items():
            name = label_name(name) if len(joints) > 1 else label
            if position is None:
                self.uncountable.add(name)
            else:
                self.add_point(name, *position)

    def _around(self, corners: np.ndarray) -> Box:
        x1, y1, x2, y2 = map(self._finite, (*corners.min(axis=0), *corners.max(axis=0)))
        return x1, y1, x2, y2

    def _finite(self, coordinate: float | str) -> float:
        if not math.isfinite(number := float(coordinate)):
            raise ValueError(f"{self.name} has the coordinate {coordinate}.")
        return number


def label_name(value: object) -> str:
    """One spelling for names that look the same."""
    return "" if value is None else unicodedata.normalize("NFC", str(value)).strip()


def stated_size(width: float | str | None, height: float | str | None) -> tuple[int, int]:
    """An image's size as a file gives it, with 0 for a side that it leaves out."""
    return round(float(width or 0)), round(float(height or 0))


def turned_corners(box: Box, degrees: float, pivot: Point) -> np.ndarray:
    """The corners [4, 2] of a box after it is turned clockwise about a point."""
    x1, y1, x2, y2 = box
    cos, sin = math.cos(math.radians(degrees)), math.sin(math.radians(degrees))
    return (np.array([(x1, y1), (x2, y1), (x2, y2), (x1, y2)]) - pivot) @ [(cos, sin), (-sin, cos)] + pivot
