"""crowdkit's point file: a CSV with the columns image, x and y, and a row per point.

An image with no points has one row with empty x and y. Predictions have two more columns: `score`, and
`status`, which holds a checksum of the image's points and so tells whether anyone has corrected them.
`examples` holds an image's example boxes. What concerns a whole image is on each of its rows, so that any row
can be deleted.
"""

import zlib
from bisect import bisect
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from crowdkit.io.tables import Table, as_text, line_error, parse_number, read_table, write_cells

COLUMNS = ("image", "x", "y")

Boxes = Sequence[Sequence[float]]  # x1, y1, x2, y2


@dataclass(frozen=True, eq=False)
class ImagePoints:
    """What a file says about one image.

    Attributes:
        line: Where the file first names the image.
        points: [N,2] float64, in pixels.
        scores: [N], if the file gives any. NaN where one is left out, as for a point added by hand.
        radii: Each head's small and large radius [N,2], in NWPU-Crowd's truth only.
        labels: Each point's class, if the file gives any.
        examples: The example boxes.
        split: The part of the dataset that the file puts the image in, if any.
        uncorrected: Whether the points are a model's, just as they were written.
    """

    line: int
    points: np.ndarray
    scores: np.ndarray | None = None
    radii: np.ndarray | None = None
    labels: Sequence[str] = ()
    examples: Boxes = ()
    split: str = ""
    uncorrected: bool = False


def checksum(points: np.ndarray) -> int:
    """A number that changes when a point is added, deleted or moved, but not with the points' order."""
    pixels = np.rint(np.reshape(points, (-1, 2))).astype("<i8")
    return zlib.crc32(pixels[np.lexsort(pixels.T)].tobytes())


def _status(points: np.ndarray) -> str:
    return f"predicted-{checksum(points):08x}"


def write_points(
    path: Path | str,
    images: Mapping[str, tuple[np.ndarray, np.ndarray | None]],
    examples: Mapping[str, Boxes] | None = None,
) -> None:
    """Write points without rounding.

    Args:
        images: By name, each image's points [N,2] and, if they are predictions, their scores [N].
        examples: By name, the example boxes of the images that have some.
    """
    examples = {name: boxes for name, boxes in (examples or {}).items() if len(boxes)}
    header = list(COLUMNS)
    if any(scores is not None for _, scores in images.values()) or examples:
        header += ["score", "status", "examples"] if examples else ["score", "status"]
    rows: list[Sequence[object]] = [header]
    for name, (points, scores) in images.items():
        image, points = as_text(name), np.reshape(points, (-1, 2))
        status = None if scores is None else _status(points)
        boxes = as_text(" / ".join(" ".join(f"{side:g}" for side in box) for box in examples.get(name, ())))
        found = zip(*points.T, [None] * len(points) if scores is None else np.asarray(scores), strict=True)
        for x, y, score in list(found) or [(None, None, None)]:
            rows.append((image, x, y, score, status, boxes)[: len(header)])
    write_cells(path, rows)


def read_points(path: Path | str) -> dict[str, ImagePoints]:
    """Read a point file, as written, typed or saved by a spreadsheet. An image's rows may be anywhere.

    Raises:
        InputError: A row is cut short, lacks its image or a coordinate, or holds something not a number.
    """
    return points_in(read_point_table(path))


def read_point_table(path: Path | str) -> Table:
    return read_table(path, COLUMNS, optional=["label", "split"], omissible=["score", "status", "examples"])


def rows_by_image(table: Table) -> dict[str, list[int]]:
    rows = defaultdict(list)
    for row, name in enumerate(table.columns["image"]):
        if not name:
            raise line_error(table.path, table.lines[row], "image is empty. Name it on every row.")
        rows[name].append(row)
    return rows


def points_in(table: Table) -> dict[str, ImagePoints]:
    columns = table.columns
    scored = "score" in columns and (any(columns["score"]) or not any(columns["x"]))
    values = table.numbers("x", "y", "score") if scored else table.numbers("x", "y")
    is_point = ~np.isnan(values).all(axis=1)
    if len(gaps := np.argwhere(np.isnan(values[:, :2]) & is_point[:, None])):
        row, axis = gaps[0]
        problem = f"{'xy'[axis]} is empty. A point needs both x and y; an empty image has only its name."
        raise line_error(table.path, table.lines[row], problem)
    _refuse_second_paste(table)

    images = {}
    for name, rows in rows_by_image(table).items():
        found = values[rows][is_point[rows]]
        statuses = _distinct(table, "status", rows)
        images[name] = ImagePoints(
            table.lines[rows[0]],
            found[:, :2],
            found[:, 2] if scored else None,
            labels=[columns["label"][row] for row in rows if is_point[row]] if "label" in columns else (),
            examples=_examples(table, rows),
            split=_split(table, rows),
            uncorrected=bool(statuses) and list(statuses) == [_status(found[:, :2])],
        )
    return images


def _distinct(table: Table, column: str, rows: list[int]) -> dict[str, int]:
    """What some rows hold in a column, with a line for each value."""
    cells = table.columns.get(column)
    return {cells[row]: table.lines[row] for row in rows if cells[row]} if cells else {}


def _examples(table: Table, rows: list[int]) -> Boxes:
    boxes = []
    for cell, line in _distinct(table, "examples", rows).items():
        for text in cell.split("/"):
            box = tuple(map(parse_number, text.split()))
            if len(box) != 4 or not np.isfinite(box).all():
                raise line_error(table.path, line, f"examples is {cell!r}, not 'x1 y1 x2 y2 / x1 y1 x2 y2'.")
            boxes.append(box)
    return list(dict.fromkeys(boxes))


def _split(table: Table, rows: list[int]) -> str:
    splits = {name.lower(): line for name, line in _distinct(table, "split", rows).items()}
    if len(splits) > 1:
        problem = f"one image is in the splits {' and '.join(splits)}. If they are two, give their folders."
        raise line_error(table.path, max(splits.values()), problem)
    return next(iter(splits), "")


def _refuse_second_paste(table: Table) -> None:
    """Files of different images may be joined, but a point that comes again under a new header is a copy."""
    if not table.repeated_headers:
        return
    first_lines: dict[tuple[str, ...], int] = {}
    for line, *point in zip(table.lines, *(table.columns[name] for name in COLUMNS), strict=True):
        first = first_lines.setdefault(tuple(point), line)
        headers_above = bisect(table.repeated_headers, line)
        if bisect(table.repeated_headers, first) < headers_above:
            raise line_error(
                table.path,
                line,
                f"this row repeats line {first}, under the repeated header of line "
                f"{table.repeated_headers[headers_above - 1]}. Was the export pasted twice? Delete one copy.",
            )
