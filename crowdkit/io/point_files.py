"""crowdkit's point file: a CSV with the columns image, x, y and optionally score, and a row per point.

An image with no points has one row with empty x and y.
"""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from crowdkit.io.tables import line_error, read_table, write_csv

COLUMNS = ("image", "x", "y")


@dataclass(frozen=True, eq=False)
class ImagePoints:
    """What a file says about one image.

    Attributes:
        line: Where the file first names the image.
        points: [N,2] float64, in pixels.
        scores: [N], if the file gives any. NaN where one is left out, as for a point added by hand.
        radii: Each head's small and large radius [N,2], in NWPU-Crowd's truth only.
    """

    line: int
    points: np.ndarray
    scores: np.ndarray | None = None
    radii: np.ndarray | None = None


def write_points(path: Path | str, images: Mapping[str, tuple[np.ndarray, np.ndarray | None]]) -> None:
    """Write each named image's points [N,2] and its scores [N], if it has any, without rounding."""
    rows: list[dict[str, object]] = []
    for name, (points, scores) in images.items():
        if not len(points):
            rows.append({"image": name, "x": None, "y": None})
        extras = [{}] * len(points) if scores is None else [{"score": score} for score in np.asarray(scores)]
        for (x, y), extra in zip(np.asarray(points), extras, strict=True):
            rows.append({"image": name, "x": x, "y": y, **extra})
    write_csv(path, rows or [dict.fromkeys(COLUMNS)])


def read_points(path: Path | str) -> dict[str, ImagePoints]:
    """Read a point file, as written, typed or saved by a spreadsheet. An image's rows may be anywhere.

    Raises:
        InputError: A row is cut short, lacks its image or a coordinate, or holds something not a number.
    """
    table = read_table(path, COLUMNS, optional=["score"])
    scored = any(table.columns.get("score", ()))
    values = table.numbers("x", "y", "score") if scored else table.numbers("x", "y")
    is_point = ~np.isnan(values).all(axis=1)
    if len(gaps := np.argwhere(np.isnan(values[:, :2]) & is_point[:, None])):
        row, axis = gaps[0]
        problem = f"{'xy'[axis]} is empty. A point needs both x and y; an empty image has only its name."
        raise line_error(table.path, table.lines[row], problem)

    rows_by_image = defaultdict(list)
    for row, name in enumerate(table.columns["image"]):
        if not name:
            raise line_error(table.path, table.lines[row], "image is empty. Name it on every row.")
        rows_by_image[name].append(row)
    images = {}
    for name, rows in rows_by_image.items():
        found = values[rows][is_point[rows]]
        images[name] = ImagePoints(table.lines[rows[0]], found[:, :2], found[:, 2] if scored else None)
    return images
