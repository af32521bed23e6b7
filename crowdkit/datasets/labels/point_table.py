"""A CSV file with the columns image, x and y: see `crowdkit.io.point_files`."""

import math
import re
from pathlib import Path

import numpy as np

from crowdkit.datasets.faults import name_some, warn
from crowdkit.datasets.labels.shapes import ImageLabels, label_name
from crowdkit.datasets.labels.subsets import split_named
from crowdkit.errors import InputError
from crowdkit.io.point_files import COLUMNS, ImagePoints, points_in, read_point_table, rows_by_image
from crowdkit.io.tables import Table, find_header, line_error, parse_number

SUFFIXES = (".csv", ".tsv")
BOX_COLUMNS = ("width", "height", "w", "h")
# Columns whose values, if they differ within an image, each stand for a whole set of labels.
_SETS_OF_LABELS = re.compile(
    r"(annotator|labell?er|user(name)?|rater|observer|worker|author|reviewer|coder|\w+ed_by|session|version"
    r"|round|pass|frame|slice|folder|dir(ectory)?|camera|video)(_?(id|name|number|no|index))?"
)
MOST_GROUPS = 8  # a column with more values holds ids or notes
SAME_OBJECT = 8  # pixels between two people's clicks


def recognises(content: bytes) -> bool:
    return find_header(first_lines(content), COLUMNS) is not None


def first_lines(content: bytes) -> list[str]:
    """Enough of a table to tell its format. Reading it reports a wrong encoding."""
    return content[: 2**16].decode("utf-8-sig", "replace").splitlines()


def read(path: Path) -> list[ImageLabels]:
    table = read_point_table(path)
    if sides := [name for name in BOX_COLUMNS if name in table.other_columns]:
        raise InputError(
            f"{path} has the column {sides[0]}, so x and y may be corners of boxes. If they are the objects' "
            "centres, remove or rename the columns of sizes."
        )
    return [_image_labels(path, name, found) for name, found in checked_points(table).items()]


def _image_labels(path: Path, name: str, found: ImagePoints) -> ImageLabels:
    if found.split and not split_named(found.split):
        problem = f"the split is {found.split!r}. Write train, val or test, or rename the column."
        raise line_error(path, found.line, problem)
    labels = ImageLabels(path, name, subset=found.split, finished=True, uncorrected=found.uncorrected)
    names = [label_name(label) for label in found.labels] or [""] * len(found.points)
    for label, (x, y) in zip(names, found.points.tolist(), strict=True):
        labels.points[label].append((x, y))
    for box in found.examples:
        labels.add_box(names[0] if names else "", np.reshape(box, (2, 2)))
    return labels


def checked_points(table: Table) -> dict[str, ImagePoints]:
    """The points of a table in which no other column divides an image's rows into several sets of labels."""
    images = points_in(table)
    point_rows = {
        name: [row for row in rows if table.columns["x"][row]]
        for name, rows in (rows_by_image(table) if table.other_columns else {}).items()
    }
    for column, cells in table.other_columns.items():
        values = {name: [cells[row].casefold() for row in rows] for name, rows in point_rows.items()}
        divided = {name: found for name, found in values.items() if len({*found} - {""}) > 1}
        if not divided:
            continue
        is_grouping = len({*cells}) <= MOST_GROUPS and all(math.isnan(parse_number(cell)) for cell in cells)
        name, found = next(iter(divided.items()))
        problem = f"the column {column} divides the rows of {name} ({name_some(dict.fromkeys(found))})"
        if _SETS_OF_LABELS.fullmatch(column) or (is_grouping and _mark_same_objects(images, divided)):
            raise InputError(
                f"{table.path}: {problem}, so objects would be counted more than once. Keep one set of rows "
                "for each image, or delete the column if every row is another object."
            )
        if is_grouping and all(found) and len({*found}) < len(found) and "label" not in table.columns:
            warn(f"{table.path}: {problem}, but all are counted. If it holds classes, name it label.")
    return images


def _mark_same_objects(images: dict[str, ImagePoints], groups: dict[str, list[str]]) -> bool:
    """Whether most points lie right beside one of another group."""
    from scipy.spatial import KDTree

    twinned = []
    for name, values in groups.items():
        distances, nearest = KDTree(images[name].points).query(images[name].points, k=2)
        first, second = np.array(values)[nearest.T]
        twinned.append((distances[:, 1] <= SAME_OBJECT) & (first != second))
    return bool(np.concatenate(twinned).mean() > 2 / 3)
