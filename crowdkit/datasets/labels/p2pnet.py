"""P2PNet's list files: a line per image with its path and that of a text file, which has `x y` per point."""

import math
import re
from pathlib import Path

from crowdkit.datasets.faults import read_each
from crowdkit.datasets.labels.shapes import ImageLabels
from crowdkit.io import images
from crowdkit.io.tables import line_error, parse_number, read_lines

SUFFIXES = (".list",)
# Splitting after the image's suffix lets both paths hold spaces.
_PAIR = re.compile(rf"(.+?(?:{'|'.join(map(re.escape, sorted(images.SUFFIXES)))}))\s+(.+)", re.IGNORECASE)


def recognises(content: bytes) -> bool:
    return True  # no other format has the suffix


def read(path: Path) -> list[ImageLabels]:
    lines = {text.strip(): line for line, text in enumerate(read_lines(path), 1) if text.strip()}
    return read_each(lambda text: _read_pair(path, lines[text], text), lines)


def _read_pair(path: Path, line: int, text: str) -> ImageLabels:
    if not (pair := _PAIR.fullmatch(text)):
        raise line_error(path, line, f"expected an image and its text file of points, not {text[:60]!r}.")
    points = path.parent / pair[2].replace("\\", "/")
    if not points.is_file():
        raise line_error(path, line, f"there is no file {points}.")
    labels = ImageLabels(path, pair[1], finished=True)
    for number, row in enumerate(read_lines(points), 1):
        if xy := [parse_number(word) for word in row.split()]:
            if len(xy) > 2 and math.isfinite(sum(xy)):
                problem = f"{row.strip()[:60]!r} has {len(xy)} numbers, not x and y. Keep just those two."
                raise line_error(points, number, problem)
            if len(xy) != 2 or not math.isfinite(sum(xy)):
                raise line_error(points, number, f"expected x, a space and y, not {row.strip()[:60]!r}.")
            labels.add_point("", *xy)
    return labels
