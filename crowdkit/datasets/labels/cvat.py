"""CVAT for images 1.1, as exported from a job, a task or a project."""

import os
import re
from collections.abc import Mapping
from itertools import chain
from pathlib import Path
from urllib.parse import quote
from xml.etree.ElementTree import Element, SubElement, indent, tostring

import numpy as np
from defusedxml.ElementTree import parse

from crowdkit.datasets.faults import parsing
from crowdkit.datasets.labels.shapes import ImageLabels, Point, label_name, stated_size, turned_corners
from crowdkit.errors import InputError
from crowdkit.io.files import replacing
from crowdkit.io.point_files import Boxes, checksum

SUFFIXES = (".xml",)
EMPTY = "empty"  # the name of a tag, or of an attribute of ours, that marks an image as having no objects
_NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


def recognises(content: bytes) -> bool:
    return b"<annotations" in content


def read(path: Path) -> list[ImageLabels]:
    with parsing(path, "CVAT XML"):
        annotations = parse(path).getroot()
        if annotations.find("track") is not None:
            raise InputError(f"{path} holds video tracks. Export it from CVAT as 'CVAT for images 1.1'.")
        subset = annotations.findtext("meta/*/subset", "")
        return [_read_image(path, image, subset) for image in annotations.findall("image")]


def _read_image(path: Path, image: Element, subset: str) -> ImageLabels:
    size = stated_size(image.get("width"), image.get("height"))
    labels = ImageLabels(path, image.attrib["name"], size, image.get("subset", subset), EMPTY in image.attrib)
    for shape in image:
        _add(labels, shape)
    labels.uncorrected = _is_uncorrected(image, labels)
    return labels


def _add(labels: ImageLabels, shape: Element) -> None:
    label = label_name(shape.get("label"))
    if shape.tag == "points":
        for pair in shape.attrib["points"].split(";"):
            x, y = pair.split(",")
            labels.add_point(label, x, y)
    elif shape.tag == "box":
        x1, y1, x2, y2 = _numbers(shape, "xtl", "ytl", "xbr", "ybr")
        centre = (x1 + x2) / 2, (y1 + y2) / 2
        labels.add_box(label, turned_corners((x1, y1, x2, y2), float(shape.get("rotation", 0)), centre))
    elif shape.tag == "ellipse":
        labels.add_circle(label, *_numbers(shape, "cx", "cy", "rx", "ry"))
    elif shape.tag == "skeleton":
        joints = {
            joint.attrib["label"]: None if joint.get("outside") == "1" else _corners(joint)[0]
            for joint in shape.findall("points")
        }
        labels.add_skeleton(label, joints or {label: None})
    elif shape.tag == "mask":
        left, top, width, height = _numbers(shape, "left", "top", "width", "height")
        labels.add_outline(label, [(left, top), (left + width, top + height)])
    elif shape.tag == "tag":
        labels.finished |= label.lower() == EMPTY
    else:
        labels.add_outline(label, _corners(shape) if "points" in shape.attrib else ())


def _numbers(shape: Element, *names: str) -> list[float]:
    return [float(shape.attrib[name]) for name in names]


def _corners(shape: Element) -> list[Point]:
    pairs = (pair.split(",") for pair in shape.attrib["points"].split(";"))
    return [(float(x), float(y)) for x, y in pairs]


def _is_uncorrected(image: Element, labels: ImageLabels) -> bool:
    layers = {shape.get("z_order", "0") for shape in image.findall("points")}
    if not layers:
        return EMPTY in image.attrib and image.find("tag") is None and not labels.points
    points = [point for found in labels.points.values() for point in found]
    return any(layer.startswith("-") for layer in layers) and layers == {_layer(np.array(points))}


def _layer(points: np.ndarray) -> str:
    """The layer of an image's predictions: a checksum, which no longer fits once they are corrected.

    CVAT keeps a shape's layer from import to export, whereas it drops attributes that the task lacks.
    """
    return str(-1 - checksum(points) % 1000)


def write_cvat(
    path: Path | str,
    images: Mapping[str, tuple[tuple[int, int], np.ndarray]],
    *,
    label: str = "person",
    examples: Mapping[str, Boxes] | None = None,
) -> None:
    """Write predictions for CVAT to import, each as a shape of its own so that it can be moved or deleted.

    Args:
        path: The XML file.
        images: By name, each image's (width, height) and points [N, 2]. Characters that XML cannot hold are
            percent-encoded.
        label: A label that the CVAT task has.
        examples: By name, the example boxes of the images that have some.
    """
    meta = Element("meta")
    task = SubElement(meta, "task")
    SubElement(task, "mode").text = "annotation"
    SubElement(SubElement(SubElement(task, "labels"), "label"), "name").text = label
    # One image at a time, as an element takes a hundred times the memory of its point.
    frames = (
        _image_element(frame, name, *images[name], (examples or {}).get(name, ()), label)
        for frame, name in enumerate(sorted(images))
    )
    with replacing(Path(path)) as file:
        file.write(b'<?xml version="1.0" encoding="utf-8"?>\n<annotations>\n  <version>1.1</version>\n')
        for element in chain([meta], frames):
            indent(element, level=1)
            file.write(b"  " + tostring(element, encoding="utf-8") + b"\n")
        file.write(b"</annotations>\n")


def _image_element(
    frame: int, name: str, size: tuple[int, int], points: np.ndarray, boxes: Boxes, label: str
) -> Element:
    """CVAT numbers its frames in the order of their names by default."""
    text = _NOT_IN_XML.sub(lambda match: quote(os.fsencode(match[0])), name)
    image = Element("image", id=str(frame), name=text, width=str(size[0]), height=str(size[1]))
    if not len(points):
        image.set(EMPTY, "true")  # not a tag: CVAT refuses a file with a label that the task lacks
    for box in boxes:
        sides = {side: f"{value:.2f}" for side, value in zip(("xtl", "ytl", "xbr", "ybr"), box, strict=True)}
        SubElement(image, "box", sides, label=label, occluded="0", z_order="0")
    points = np.asarray(points, float).round(2)  # as they will be read back
    layer = _layer(points)
    for x, y in points.tolist():
        SubElement(image, "points", label=label, occluded="0", points=f"{x:.2f},{y:.2f}", z_order=layer)
    return image
