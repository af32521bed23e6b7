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
from crowdkit.datasets.labels.shapes import ImageLabels, label_name, turned_corners
from crowdkit.errors import InputError
from crowdkit.io.files import replacing

EMPTY = "empty"  # the name of a tag, or of an attribute of ours, that marks an image as having no objects
_NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


def recognises(path: Path) -> bool:
    return path.suffix.lower() == ".xml" and b"<annotations" in path.read_bytes()


def read(path: Path) -> list[ImageLabels]:
    with parsing(path, "CVAT XML"):
        annotations = parse(path).getroot()
        if annotations.find("track") is not None:
            raise InputError(f"{path} holds video tracks. Export it from CVAT as 'CVAT for images 1.1'.")
        subset = annotations.findtext("meta/*/subset", "")
        return [_read_image(path, image, subset) for image in annotations.findall("image")]


def _read_image(path: Path, image: Element, subset: str) -> ImageLabels:
    size = int(image.get("width") or 0), int(image.get("height") or 0)
    labels = ImageLabels(path, image.attrib["name"], size, image.get("subset", subset), EMPTY in image.attrib)
    for shape in image:
        label = label_name(shape.get("label"))
        if shape.tag == "points":
            for point in shape.attrib["points"].split(";"):
                x, y = point.split(",")
                labels.add_point(label, x, y)
        elif shape.tag == "box":
            x1, y1, x2, y2 = (float(shape.attrib[side]) for side in ("xtl", "ytl", "xbr", "ybr"))
            centre = (x1 + x2) / 2, (y1 + y2) / 2
            labels.add_box(label, turned_corners((x1, y1, x2, y2), float(shape.get("rotation", 0)), centre))
        elif shape.tag == "tag":
            labels.finished |= label.lower() == EMPTY
        else:
            labels.unused.append(label)
    return labels


def write_cvat(
    path: Path | str, images: Mapping[str, tuple[tuple[int, int], np.ndarray]], *, label: str = "person"
) -> None:
    """Write points for CVAT to import, each as a shape of its own so that it can be moved or deleted.

    Args:
        path: The XML file.
        images: By name, each image's (width, height) and points [N, 2]. Characters that XML cannot hold are
            percent-encoded.
        label: A label that the CVAT task has.
    """
    meta = Element("meta")
    task = SubElement(meta, "task")
    SubElement(task, "mode").text = "annotation"
    SubElement(SubElement(SubElement(task, "labels"), "label"), "name").text = label
    # One image at a time, as an element takes a hundred times the memory of its point.
    frames = (_image_element(frame, name, *images[name], label) for frame, name in enumerate(sorted(images)))
    with replacing(Path(path)) as file:
        file.write(b'<?xml version="1.0" encoding="utf-8"?>\n<annotations>\n  <version>1.1</version>\n')
        for element in chain([meta], frames):
            indent(element, level=1)
            file.write(b"  " + tostring(element, encoding="utf-8") + b"\n")
        file.write(b"</annotations>\n")


def _image_element(frame: int, name: str, size: tuple[int, int], points: np.ndarray, label: str) -> Element:
    """CVAT numbers its frames in the order of their names by default."""
    text = _NOT_IN_XML.sub(lambda match: quote(os.fsencode(match[0])), name)
    image = Element("image", id=str(frame), name=text, width=str(size[0]), height=str(size[1]))
    if not len(points):
        image.set(EMPTY, "true")  # not a tag: CVAT refuses a file with a label that the task lacks
    for x, y in points:
        SubElement(image, "points", label=label, occluded="0", points=f"{x:.2f},{y:.2f}", z_order="0")
    return image
