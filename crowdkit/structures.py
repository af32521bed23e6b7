"""What dataset readers yield and what counters return.

Everywhere in crowdkit a point is (x, y) in pixels of the image as it is displayed, with the origin at the
top-left corner of the top-left pixel. That pixel's centre is (0.5, 0.5), so resizing by s multiplies a point
by s and mirroring takes x to width - x.
"""

import os
from collections.abc import Callable, Sequence
from dataclasses import KW_ONLY, dataclass, field, replace
from functools import cached_property, partial
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from crowdkit.errors import InputError
from crowdkit.io.images import ImageSource, image_size, read_image, size_of


@dataclass(frozen=True, eq=False)
class Record:
    """One image and its labels.

    Attributes:
        points: [N, 2] float32 positions of heads or objects, or None where there are no such labels.
        boxes: [K, 4] float32 boxes (x1, y1, x2, y2) around examples of those objects.
        category: What the objects are. An image has a record for each category that is labelled in it.
        identity: Whom a person crop shows.
        camera: Where it was taken, if that is known.
        is_query: In a split for retrieval, whether it is searched for; the other records are the gallery.
    """

    path: Path
    points: np.ndarray | None = None
    boxes: np.ndarray | None = None
    category: str = ""
    identity: int = -1
    camera: int | None = None
    is_query: bool = False

    @cached_property
    def size(self) -> tuple[int, int]:
        """Width and height."""
        return image_size(self.path)

    @property
    def heads(self) -> np.ndarray:
        """The points of a record that is known to be labelled."""
        if self.points is None:
            raise ValueError(f"{self.path} has no labels")
        return self.points

    @property
    def examples(self) -> np.ndarray:
        """The boxes, [K, 4], of which there may be none."""
        return np.empty((0, 4), np.float32) if self.boxes is None else self.boxes


@dataclass(frozen=True)
class Splits:
    """A dataset's records. `val` is empty where the dataset has no validation split of its own.

    Attributes:
        published_sizes: Images per split in the whole dataset, so that a subset can be recognised.
        submission: The benchmark that scores the withheld test labels, if there is one.
        subsets: The file names in parts of a split that are scored apart too, by names such as "val_coco".
        is_users_own: Whether the images may hold look-alikes that no published split has accounted for.
    """

    train: list[Record]
    val: list[Record] = field(default_factory=list)
    test: list[Record] = field(default_factory=list)
    published_sizes: dict[str, int] = field(default_factory=dict)
    submission: str | None = None
    subsets: dict[str, frozenset[str]] = field(default_factory=dict)
    is_users_own: bool = False

    @property
    def has_test_labels(self) -> bool:
        return bool(self.test) and self.submission is None

    def named(self) -> dict[str, list[Record]]:
        return {"train": self.train, "val": self.val, "test": self.test}


def image_names(records: Sequence[Record]) -> list[str]:
    """Their paths from the deepest folder that holds them all, as file names alone may repeat."""
    paths = [record.path.absolute() for record in records]
    folder = os.path.commonpath([path.parent for path in paths])
    return [path.relative_to(folder).as_posix() for path in paths]


@dataclass(frozen=True, eq=False)
class Frame:
    """One picture of a source. A photo is a source of one frame, which has no time.

    Attributes:
        pixels: [H, W, 3] RGB, as displayed.
        number: Among all the frames of its source, from 0.
        seconds: From the source's first frame.
        rate: The source's mean frames a second.
        duration: The source's length in seconds, if that is known.
    """

    source: Path
    pixels: np.ndarray = field(repr=False)
    number: int = 0
    seconds: float | None = None
    rate: float = 0
    duration: float = 0

    @property
    def size(self) -> tuple[int, int]:
        """Width and height."""
        return size_of(self.pixels)


@dataclass(eq=False)  # not frozen, as Lightning's `predict` rebuilds what it is given
class Count:
    """The people or objects found in one picture.

    Attributes:
        count: A whole number from a point model; the sum of the map from a density model.
        points: [N, 2] positions (x, y) in the original image's pixels, surest first.
        scores: [N] confidences between 0 and 1.
        noun: What was counted: "people" or "objects".
        source: The picture's file, if it came from one.
        size: The picture's width and height.
        frame, seconds: Its number and time in a video.
        zones: The number of points in each zone.
        outlines: Each zone's polygons, [K, 2] each, in this picture's pixels.
        examples: [K, 4] example boxes, if they were marked in this picture.
        read_pixels: Gives the picture again, so that results need not hold the pixels of files.
    """

    count: float
    points: np.ndarray
    scores: np.ndarray
    _: KW_ONLY
    noun: str = "people"
    source: Path | None = None
    size: tuple[int, int] | None = None
    frame: int | None = None
    seconds: float | None = None
    zones: dict[str, int] = field(default_factory=dict)
    outlines: dict[str, list[np.ndarray]] = field(default_factory=dict, repr=False)
    examples: np.ndarray = field(default_factory=lambda: np.empty((0, 4)), repr=False)
    read_pixels: Callable[[], np.ndarray] | None = field(default=None, repr=False)

    def plot(self, image: ImageSource | None = None, *, heat: bool = False) -> Image.Image:
        """The picture, or `image` in its place, with a dot on each point or with a heat map."""
        if image is not None:
            pixels = read_image(image)
        elif self.read_pixels:
            pixels = self.read_pixels()
        else:
            raise InputError("This result does not know its picture. Give it: result.plot(image).")
        overlays = import_module("crowdkit.viz.overlays")  # which imports this module
        cells = overlays.heat_cells(self.points, size_of(pixels)) if heat else None
        return overlays.draw_count(pixels, self, heat=cells)

    def to_dict(self) -> dict[str, Any]:
        """Plain numbers, text and lists, as `json.dumps` takes them."""
        width, height = self.size or (None, None)
        return {
            "source": None if self.source is None else str(self.source),
            "frame": self.frame,
            "seconds": self.seconds,
            "width": width,
            "height": height,
            "count": np.asarray(self.count).item(),
            "zones": dict(self.zones),
            "points": self.points.astype(float).round(2).tolist(),
            "scores": self.scores.astype(float).round(4).tolist(),
        }

    def found_in(self, image: ImageSource) -> "Count":
        """The same result, knowing the image that it is of."""
        if isinstance(image, str | os.PathLike):
            return replace(self, source=Path(image), read_pixels=partial(read_image, Path(image).absolute()))
        return replace(self, read_pixels=partial(read_image, image))

    def above(self, threshold: float) -> "Count":
        """Keep and count the points that score strictly above `threshold`."""
        kept = self.scores > threshold
        return replace(self, count=int(kept.sum()), points=self.points[kept], scores=self.scores[kept])

    def surest(self) -> "Count":
        """Keep as many points as `count` says."""
        kept = round(self.count)
        return replace(self, points=self.points[:kept], scores=self.scores[:kept])
