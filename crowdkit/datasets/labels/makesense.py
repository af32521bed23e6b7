"""makesense.ai's CSV files: of points, without a header, and of boxes, with one in newer versions."""

import math
from pathlib import Path

import numpy as np

from crowdkit.datasets.labels.point_table import first_lines
from crowdkit.datasets.labels.shapes import ImageLabels, label_name, stated_size
from crowdkit.io import tables

SUFFIXES = (".csv", ".tsv")
POINT, BOX = ("x", "y"), ("bbox_x", "bbox_y", "bbox_width", "bbox_height")
SIZE = ("image_width", "image_height")


def recognises(content: bytes) -> bool:
    lines = first_lines(content)
    return bool(tables.find_header(lines, _columns(BOX)) or _headless_layout(lines))


def _columns(shape: tuple[str, ...]) -> list[str]:
    return ["label", *shape, "image", *SIZE]


def _headless_layout(lines: list[str]) -> tuple[str, tuple[str, ...]] | None:
    """The separator and the shape, if the first row has numbers where makesense.ai puts them."""
    first = next((line.strip() for line in lines if line.strip()), "")
    for separator in tables.SEPARATORS:
        _, *cells = (cell.strip(' "') for cell in first.rstrip(separator).split(separator))
        is_number = [math.isfinite(tables.parse_number(cell.replace(",", "."))) for cell in cells]
        for shape in (POINT, BOX):
            if is_number == [column != "image" for column in _columns(shape)[1:]]:
                return separator, shape
    return None


def _read_table(path: Path) -> tuple[tables.Table, tuple[str, ...]]:
    lines = tables.read_lines(path)
    if (layout := _headless_layout(lines)) is None:
        return tables.read_table(path, _columns(BOX)), BOX
    separator, shape = layout
    return tables.headless_table(path, lines, separator, _columns(shape)), shape


def read(path: Path) -> list[ImageLabels]:
    table, shape = _read_table(path)
    rows = zip(table.lines, table.columns["label"], table.columns["image"], strict=True)
    images: dict[str, ImageLabels] = {}
    for (line, label, name), numbers in zip(rows, table.numbers(*shape, *SIZE), strict=True):
        if not name or np.isnan(numbers).any():
            raise tables.line_error(path, line, "a cell is empty.")
        *position, width, height = numbers
        if name not in images:
            images[name] = ImageLabels(path, name, stated_size(width, height), finished=True)
        if images[name].size != stated_size(width, height):
            raise tables.line_error(path, line, f"{name} has another size in an earlier row. Are there two?")
        add = images[name].add_point if shape == POINT else images[name].add_sized_box
        add(label_name(label), *position)
    return list(images.values())
