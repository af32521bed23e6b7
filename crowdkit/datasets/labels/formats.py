"""Finding the label files in a folder, and telling their format."""

import logging
from pathlib import Path

from crowdkit.datasets.faults import name_some, read_each
from crowdkit.datasets.labels import coco, cvat, label_studio, labelme, p2pnet, point_table
from crowdkit.datasets.labels.shapes import ImageLabels
from crowdkit.errors import InputError, check_choice
from crowdkit.io.images import find_images

FORMATS = {
    "cvat": cvat,
    "labelme": labelme,
    "label_studio": label_studio,
    "coco": coco,
    "csv": point_table,
    "p2pnet": p2pnet,
}
SUFFIXES = {".xml", ".json", ".csv", ".tsv", ".list"}

log = logging.getLogger(__name__)


def read_labels(root: Path, format: str = "") -> list[ImageLabels]:
    """Read a label file, or all those in and below a folder, which must be of one format."""
    if format:
        check_choice("The format", format, FORMATS)
    if not root.exists():
        raise InputError(f"{root} does not exist. Give a label file, or a folder that holds labels.")
    paths = [root] if root.is_file() else find_label_files(root)
    found = {
        name: list(filter(FORMATS[name].recognises, paths)) for name in ([format] if format else FORMATS)
    }
    found = {name: files for name, files in found.items() if files}
    if not found:
        raise InputError(
            f"No {format or 'known'} labels were found in {root}.\n"
            "The formats: CVAT for images (.xml); LabelMe, Label Studio or COCO (.json); a table with the "
            "header image,x,y (.csv); P2PNet's lists (.list). Unpack a .zip first."
        )
    if len(found) > 1:
        candidates = "; ".join(f"{name} in {name_some(files)}" for name, files in found.items())
        raise InputError(
            f"{root} holds labels of several formats: {candidates}. "
            f"Give one file instead of the folder, or {option('format', next(iter(found)))}."
        )
    ((name, files),) = found.items()
    log.info("Reading %s labels from %s.", name, name_some(files))
    if not format and (others := sorted(set(paths) - set(files))):
        log.warning("Not read, as they are not %s labels: %s.", name, name_some(others))
    return [labels for images in read_each(FORMATS[name].read, files) for labels in images]


def find_label_files(folder: Path) -> list[Path]:
    """The files in and below a folder that may hold labels, by their suffix."""
    return find_images(folder, SUFFIXES)


def option(name: str, value: str = "") -> str:
    """How a setting of the reader is typed for training, and for `crowdkit inspect`."""
    flag = f"--{name.replace('_', '-')} {value}".strip()
    return f"data.reader.{name}={value or 'true'} (to inspect: {flag})"
