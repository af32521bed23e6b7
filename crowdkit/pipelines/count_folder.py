"""What `crowdkit count --out` writes."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image

from crowdkit.datasets.labels.cvat import write_cvat
from crowdkit.io.files import replacing
from crowdkit.io.growing_table import GrowingTable
from crowdkit.io.names import Stems
from crowdkit.io.point_files import write_points
from crowdkit.pipelines.count_inputs import DOTS, HEAT, PLOT, POINTS, VIDEO, Inputs
from crowdkit.pipelines.regions import Zones
from crowdkit.structures import Count
from crowdkit.viz.overlays import SIDE_LIMITS, Overlay

TABLE, CVAT = ".csv", ".cvat.xml"


@dataclass(frozen=True, eq=False)
class Counted:
    """A photo or a frame, and what was found in it.

    Attributes:
        noun: "people" or "objects".
        in_zones: The count in each of the `zones`.
        boxes: The example boxes, if they were marked in this picture.
    """

    pixels: np.ndarray
    found: Count
    noun: str
    zones: Zones
    in_zones: dict[str, int]
    boxes: Sequence[Sequence[float]]

    def draw(
        self, *, heat: bool = False, note: str = "", side_limits: tuple[int, int] = SIDE_LIMITS
    ) -> Image.Image:
        overlay = Overlay(self.pixels, side_limits)
        (overlay.add_heat if heat else overlay.add_dots)(self.found.points)
        overlay.add_boxes(self.boxes)
        overlay.add_zones(
            [
                (f"{name}: {count}", outline)
                for name, count in self.in_zones.items()
                for outline in self.zones.polygons[name]
            ]
        )
        return overlay.captioned(f"{self.noun.capitalize()}: {self.found.count:.0f}{note}")


class CountFolder:
    """A table of the counts, and files for each input under a stem of its own. Nothing is overwritten."""

    def __init__(self, path: Path, inputs: Inputs, zones: Zones, label: str) -> None:
        """`label` is what the points are called in CVAT."""
        self.path = path
        self.stems = Stems(path, [TABLE, CVAT, POINTS, DOTS, HEAT, VIDEO, PLOT])
        self._root = inputs.root
        self._label = label
        self._stem = self.stems.take("counts")
        times = ["frame", "seconds"] if inputs.videos else []
        self._columns = ["image", *times, "count", *(f"zone:{name}" for name in zones.polygons), "outputs"]
        self._table: GrowingTable | None = None
        self._annotations: dict[str, tuple[tuple[int, int], np.ndarray]] = {}

    def add_row(self, source: Path, stem: str, counted: Counted, **times: float) -> None:
        self._table = self._table or GrowingTable(self.path / f"{self._stem}{TABLE}", self._columns)
        row = {"image": source, **times, "count": round(counted.found.count, 1), "outputs": stem}
        self._table.add([row | {f"zone:{name}": count for name, count in counted.in_zones.items()}])

    def write_photo(self, photo: Path, stem: str, counted: Counted) -> None:
        name = Path(os.path.relpath(photo, self._root)).as_posix()
        height, width = counted.pixels.shape[:2]
        self._annotations[name] = (width, height), counted.found.points
        write_points(self.path / f"{stem}{POINTS}", {name: (counted.found.points, counted.found.scores)})
        with replacing(self.path / f"{stem}{DOTS}") as file:
            counted.draw().save(file, "JPEG", quality=92, subsampling=0)
        with replacing(self.path / f"{stem}{HEAT}") as file:
            counted.draw(heat=True, note="; brighter is denser").save(file, "JPEG", quality=92)

    def close(self) -> None:
        if self._annotations:
            write_cvat(self.path / f"{self._stem}{CVAT}", self._annotations, label=self._label)
