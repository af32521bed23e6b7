"""A CSV file with the columns image, x and y, and optionally one that names each point's label."""

from collections import defaultdict
from pathlib import Path

from crowdkit.datasets.labels.shapes import ImageLabels, label_name
from crowdkit.errors import InputError
from crowdkit.io.point_files import COLUMNS, read_points
from crowdkit.io.tables import find_header, read_lines, read_table

LABEL_COLUMNS = ("label", "class", "category")
BOX_COLUMNS = ("width", "height", "w", "h")


def recognises(path: Path) -> bool:
    return path.suffix.lower() in (".csv", ".tsv") and find_header(read_lines(path), COLUMNS) is not None


def read(path: Path) -> list[ImageLabels]:
    columns = read_table(path, COLUMNS, optional=LABEL_COLUMNS + BOX_COLUMNS).columns
    if sides := [name for name in BOX_COLUMNS if name in columns]:
        raise InputError(
            f"{path} has the column {sides[0]}, so x and y may be corners of boxes. If they are the objects' "
            "centres, remove or rename the columns of sizes."
        )
    label_cells = next((columns[name] for name in LABEL_COLUMNS if name in columns), [""] * len(columns["x"]))
    names = defaultdict(list)
    for image, x, label in zip(columns["image"], columns["x"], label_cells, strict=True):
        if x:
            names[image].append(label_name(label))

    images = []
    for image, found in read_points(path).items():
        images.append(labels := ImageLabels(path, image, finished=True))
        for label, (x, y) in zip(names[image], found.points, strict=True):
            labels.add_point(label, x, y)
    return images
