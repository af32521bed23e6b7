"""Finding the label files in a folder, and telling their format."""

import logging
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path
from types import ModuleType
from typing import NamedTuple

from crowdkit.datasets.faults import name_some, parsing, read_each, warn
from crowdkit.datasets.labels import (
    cclabeler,
    cell_counter,
    coco,
    cvat,
    label_studio,
    labelme,
    makesense,
    mat,
    p2pnet,
    point_table,
    via,
    voc,
    yolo,
)
from crowdkit.datasets.labels.shapes import ImageLabels
from crowdkit.errors import InputError, check_choice
from crowdkit.io.images import find_images
from crowdkit.io.names import printable
from crowdkit.io.point_files import read_point_table
from crowdkit.io.tables import read_lines


class Format(NamedTuple):
    suffixes: tuple[str, ...]
    recognises: Callable[[bytes], bool]  # given a file's content
    read: Callable[[list[Path]], list[ImageLabels]]


def _file_by_file(module: ModuleType) -> Format:
    def read(paths: list[Path]) -> list[ImageLabels]:
        return [labels for images in read_each(module.read, paths) for labels in images]

    return Format(module.SUFFIXES, module.recognises, read)


FORMATS = {
    "cvat": _file_by_file(cvat),
    "labelme": _file_by_file(labelme),
    "label_studio": _file_by_file(label_studio),
    "coco": _file_by_file(coco),
    "via": _file_by_file(via),
    "cclabeler": _file_by_file(cclabeler),
    "cell_counter": _file_by_file(cell_counter),
    "makesense": _file_by_file(makesense),
    "csv": _file_by_file(point_table),
    "p2pnet": _file_by_file(p2pnet),
    "voc": Format(voc.SUFFIXES, voc.recognises, voc.read_all),
    "yolo": Format(yolo.SUFFIXES, yolo.recognises, yolo.read_all),
    "mat": _file_by_file(mat),
}
# Files like theirs lie beside other labels for many reasons, so each is tried only if nothing else is found.
LAST_RESORTS = ("mat", "yolo")
SUFFIXES = {suffix for format in FORMATS.values() for suffix in format.suffixes}

log = logging.getLogger(__name__)


def read_labels(root: Path, format: str = "") -> list[ImageLabels]:
    """Read a label file, or all those in and below a folder, which must be of one format."""
    if format:
        check_choice("The format", format, FORMATS)
    if not root.exists():
        raise InputError(f"{root} does not exist. Give a label file, or a folder that holds labels.")
    paths = [root] if root.is_file() else find_label_files(root)
    usual = [name for name in FORMATS if name not in LAST_RESORTS]
    attempts = [[format]] if format else [usual, *([name] for name in LAST_RESORTS)]
    found = next(filter(None, (_recognise(paths, names) for names in attempts)), None)
    if not found:
        raise _nothing_found(root, paths, format)
    if len(found) > 1:
        candidates = "; ".join(f"{name} in {name_some(files)}" for name, files in found.items())
        raise InputError(
            f"{root} holds labels of several formats: {candidates}. "
            f"Give one file instead of the folder, or {option('format', next(iter(found)))}."
        )
    ((name, files),) = found.items()
    log.info("Reading %s labels from %s.", name, printable(name_some(files)))
    _report_others(sorted(set(paths) - set(files)), name)
    return FORMATS[name].read(files)


def find_label_files(folder: Path) -> list[Path]:
    """The files in and below a folder that may hold labels, by their suffix."""
    return find_images(folder, SUFFIXES)


def _recognise(paths: list[Path], names: list[str]) -> dict[str, list[Path]]:
    """The files of each of these formats that has any."""
    found = defaultdict(list)

    def sort(path: Path) -> None:
        if possible := [name for name in names if path.suffix.lower() in FORMATS[name].suffixes]:
            with parsing(path, "labels"):
                content = path.read_bytes()
            for name in possible:
                if FORMATS[name].recognises(content):
                    found[name].append(path)

    read_each(sort, paths)
    return {name: found[name] for name in names if name in found}


def _report_others(paths: list[Path], name: str) -> None:
    """Files with the format's suffix may be labels that are damaged, or saved in another encoding."""
    alike = [path for path in paths if path.suffix.lower() in FORMATS[name].suffixes and path.is_file()]
    read_each(read_lines, alike)
    if alike := [path for path in alike if not _accompanies_labels(path)]:
        warn(f"Not read, as they are not {name} labels: {name_some(alike)}.")


def _accompanies_labels(path: Path) -> bool:
    return path.parent.name == cclabeler.MARKS or yolo.is_companion(path) or path.name == "counts.csv"


def _nothing_found(root: Path, paths: list[Path], format: str) -> InputError:
    causes = []
    for path in paths[:100]:
        try:
            if path.suffix.lower() in point_table.SUFFIXES:
                read_point_table(path)
            elif path.suffix.lower() not in mat.SUFFIXES:
                read_lines(path)
        except (InputError, OSError) as error:
            causes.append(str(error))
    advice = " ".join(causes[:3]) or (
        "The formats: CVAT for images, Pascal VOC or Cell Counter (.xml); LabelMe, Label Studio, COCO, VIA "
        "or CCLabeler (.json); makesense.ai or a table with the header image,x,y (.csv); YOLO (.txt); "
        "MATLAB (.mat); P2PNet's lists (.list). Unpack a .zip first."
    )
    return InputError(f"No {format or 'known'} labels were found in {root}.\n{advice}")


def option(name: str, value: str = "") -> str:
    """How a setting of the reader is typed for training, and for `crowdkit inspect`."""
    flag = f"--{name.replace('_', '-')} {value}".strip()
    return f"data.reader.{name}={value or 'true'} (to inspect: {flag})"
