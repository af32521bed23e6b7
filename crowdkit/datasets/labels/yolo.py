"""YOLO: a text file per image, with a line per object in fractions of the image's sides.

A line holds the class's number and the box's centre, width and height, and then any key points.
"""

import math
import re
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
import yaml

from crowdkit.datasets.faults import parsing, read_each
from crowdkit.datasets.labels.shapes import ImageLabels, label_name
from crowdkit.datasets.labels.subsets import SPLIT_LISTS, listed_splits
from crowdkit.io.tables import line_error, parse_number, read_lines

SUFFIXES = (".txt",)
NAME_LISTS = ("classes.txt", "labels.txt", "obj.names", "classes.names", "_darknet.labels")
LEVELS = 3  # the settings lie at most this far above the labels, as from labels/train to the dataset


class Settings(NamedTuple):
    names: dict[int, str]
    splits: dict[str, str]  # by the image's stem
    joints: int = 0
    numbers_per_joint: int = 0  # 3 with a visibility


def recognises(content: bytes) -> bool:
    return bool(re.match(rb"(\xef\xbb\xbf)?\s*(\d[\d.]*[ \t,;]+[-\d.]|$)", content))


def is_companion(path: Path) -> bool:
    return path.name in (*NAME_LISTS, *SPLIT_LISTS) or path.name.startswith("README")


def read_all(paths: list[Path]) -> list[ImageLabels]:
    settings_of = cache(_find_settings)
    paths = [path for path in paths if path.stat().st_size or not is_companion(path)]
    return read_each(lambda path: _read(path, settings_of(path.parent)), paths)


def _find_settings(labels: Path) -> Settings:
    """The nearest list of class names, or dataset file of Ultralytics."""
    for folder in [labels, *labels.parents][: LEVELS + 1]:
        for path in sorted(folder.glob("*.y*ml")):
            if any(line.startswith("names") for line in read_lines(path)):
                return _read_dataset_file(path)
        for path in filter(Path.is_file, (folder / name for name in NAME_LISTS)):
            names = [label_name(line) for line in read_lines(path) if line.strip()]
            return Settings(dict(enumerate(names)), listed_splits(folder))
    return Settings({}, listed_splits(labels.parent))


def _read_dataset_file(path: Path) -> Settings:
    with parsing(path, "a YOLO dataset file"):
        try:
            content = yaml.load(path.read_bytes(), yaml.BaseLoader)  # all text: a class may be called "no"
        except yaml.YAMLError as error:
            raise ValueError(error) from None
        names = content["names"]
        numbered = names.items() if isinstance(names, dict) else enumerate(names)
        names = {int(number): label_name(name) for number, name in numbered}
        return Settings(names, listed_splits(path.parent), *map(int, content.get("kpt_shape", ())))


def _read(path: Path, settings: Settings) -> ImageLabels:
    subset = settings.splits.get(path.stem, "")
    labels = ImageLabels(path, path.stem, subset=subset, finished=True, in_fractions=True)
    length = 5 + settings.joints * settings.numbers_per_joint
    confident = []
    for line, text in enumerate(read_lines(path), 1):
        if not (numbers := [parse_number(word) for word in text.split()]):
            continue
        if len(numbers) not in (length, length + 1) or not math.isfinite(sum(numbers)) or numbers[0] % 1:
            raise line_error(
                path,
                line,
                f"expected YOLO's {length} numbers, a class and then x, y, width and height, not "
                f"{text.strip()[:60]!r}. Key points need kpt_shape in the dataset's .yaml file, polygons are "
                "not read, and files of x and y need a .list file.",
            )
        if not all(-0.5 < side < 1.5 for side in numbers[1:5]):
            raise line_error(path, line, "YOLO's coordinates are fractions of the image's sides, not pixels.")
        confident.append(len(numbers) > length)
        _add(labels, numbers[:length], settings)
    labels.uncorrected = bool(confident) and all(confident)  # only a detector gives confidences
    return labels


def _add(labels: ImageLabels, numbers: list[float], settings: Settings) -> None:
    number, x, y, width, height, *keypoints = numbers
    label = settings.names.get(int(number), str(int(number)))
    if settings.joints != 1:  # a single key point stands for the object
        labels.add_sized_box(label, x - width / 2, y - height / 2, width, height)
    if keypoints:
        joints = enumerate(np.reshape(keypoints, (settings.joints, -1)).tolist())
        placed = {f"{label}/{n}": (x, y) if (x or y) and all(shown) else None for n, (x, y, *shown) in joints}
        labels.add_skeleton(label, placed)
