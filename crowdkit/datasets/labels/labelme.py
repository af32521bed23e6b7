"""LabelMe: a JSON file per image."""

import json
import math
from pathlib import Path, PureWindowsPath

import numpy as np

from crowdkit.datasets.faults import parsing
from crowdkit.datasets.labels.shapes import ImageLabels, label_name, stated_size
from crowdkit.errors import InputError

SUFFIXES = (".json",)


def recognises(content: bytes) -> bool:
    return b'"shapes"' in content


def read(path: Path) -> list[ImageLabels]:
    with parsing(path, "LabelMe JSON"):
        content = json.loads(path.read_bytes())
        size = stated_size(content.get("imageWidth"), content.get("imageHeight"))
        labels = ImageLabels(path, _image_name(path, content["imagePath"]), size, finished=True)
        for shape in content["shapes"]:
            label, kind = label_name(shape["label"]), shape.get("shape_type")
            if kind in ("point", "points"):
                for x, y in shape["points"]:
                    labels.add_point(label, x, y)
            elif kind == "rectangle":
                labels.add_box(label, np.array(shape["points"], float))
            elif kind == "circle":
                centre, rim = np.array(shape["points"], float)
                labels.add_circle(label, centre[0], centre[1], math.dist(centre, rim), math.dist(centre, rim))
            else:
                labels.add_outline(label, shape["points"])
    return [labels]


def _image_name(path: Path, stored: str) -> str:
    """An image that was renamed along with its label file is still stored under its old name."""
    old = PureWindowsPath(stored)
    beside = path.with_suffix(old.suffix)
    if beside.name.casefold() == old.name.casefold() or not beside.is_file():
        return stored
    if path.with_name(old.name).is_file():
        raise InputError(
            f"{path} could label {beside.name} or {old.name}. Correct its imagePath, or rename it."
        )
    return beside.name
