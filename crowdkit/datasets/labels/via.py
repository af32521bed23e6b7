"""The VGG Image Annotator (VIA) 1 and 2: a saved project, or its annotations as JSON or CSV."""

import json
from pathlib import Path
from typing import Any

import numpy as np

from crowdkit.datasets.faults import parsing
from crowdkit.datasets.labels.shapes import ImageLabels, label_name
from crowdkit.io.tables import column_name, find_column, read_table

SUFFIXES = (".json", ".csv")
COLUMNS = ("filename", "region_shape_attributes", "region_attributes")


def recognises(content: bytes) -> bool:
    is_table = b"region_shape_attributes" in content[:4096].lower()
    return is_table or (b'"file_attributes"' in content and b'"regions"' in content)


def read(path: Path) -> list[ImageLabels]:
    with parsing(path, "VIA annotations"):
        return _read_table(path) if path.suffix.lower() == ".csv" else _read_json(path)


def _read_json(path: Path) -> list[ImageLabels]:
    content = json.loads(path.read_bytes())
    images = []
    for entry in _entries(
        content.get("_via_img_metadata", content) if isinstance(content, dict) else content
    ):
        images.append(labels := ImageLabels(path, entry["filename"]))
        for region in _entries(entry["regions"]):
            _add(labels, region["shape_attributes"], region.get("region_attributes") or {})
    return images


def _entries(collection: dict[str, Any] | list[Any]) -> list[Any]:
    """VIA's versions differ in which collections are lists and which have keys."""
    return list(collection.values()) if isinstance(collection, dict) else collection


def _read_table(path: Path) -> list[ImageLabels]:
    columns = read_table(path, COLUMNS).columns
    images: dict[str, ImageLabels] = {}
    for name, shape, attributes in zip(*(columns[column] for column in COLUMNS), strict=True):
        labels = images.setdefault(name, ImageLabels(path, name))
        if region := json.loads(shape):
            _add(labels, region, json.loads(attributes))
    return list(images.values())


def _add(labels: ImageLabels, shape: dict[str, Any], attributes: dict[str, Any]) -> None:
    label, kind = _label(attributes), shape["name"]
    if kind == "point":
        labels.add_point(label, shape["cx"], shape["cy"])
    elif kind == "rect":
        labels.add_sized_box(label, shape["x"], shape["y"], shape["width"], shape["height"])
    elif kind in ("circle", "ellipse"):
        radii = (shape["r"], shape["r"]) if kind == "circle" else (shape["rx"], shape["ry"])
        labels.add_circle(label, shape["cx"], shape["cy"], *radii)
    else:
        labels.add_outline(label, np.transpose([shape["all_points_x"], shape["all_points_y"]]))


def _label(attributes: dict[str, Any]) -> str:
    """Users name the attributes. The class is the one that is called so, or else all of them but an id."""
    names = [column_name(name) for name in attributes]
    values = [_text(value) for value in attributes.values()]
    if (place := find_column(names, "label")) is not None and values[place]:
        return values[place]
    return "/".join(value for name, value in zip(names, values, strict=True) if value and name != "id")


def _text(value: object) -> str:
    if isinstance(value, dict):  # check boxes
        return "/".join(sorted(label_name(choice) for choice, ticked in value.items() if ticked))
    return label_name(value)
