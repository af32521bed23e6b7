"""COCO JSON, with keypoints or boxes."""

import json
import re
from pathlib import Path
from typing import Any

import numpy as np

from crowdkit.datasets.faults import parsing
from crowdkit.datasets.labels.shapes import ImageLabels, label_name, stated_size

SUFFIXES = (".json",)
_OUTLINE = re.compile(rb'"segmentation"\s*:\s*\[[^"}]*\]')


def recognises(content: bytes) -> bool:
    return b'"file_name"' in content and b'"categories"' in content


def load_without_outlines(path: Path) -> dict[str, Any]:
    """Parse a COCO file but for its polygons, which would take most of the time and memory."""
    return json.loads(_OUTLINE.sub(b'"segmentation":0', path.read_bytes()))


def read(path: Path) -> list[ImageLabels]:
    with parsing(path, "COCO JSON"):
        content = load_without_outlines(path)
        categories = {category["id"]: category for category in content["categories"]}
        images = {image["id"]: _listed(path, image) for image in content["images"]}
        if len(images) < len(content["images"]):
            raise ValueError("two images have the same id.")
        for instance in content["annotations"]:
            image, category = instance["image_id"], instance["category_id"]
            if image not in images or category not in categories:
                raise ValueError(
                    f"an annotation has image {image} and category {category}; one is not listed."
                )
            _add(images[image], instance, categories[category])
    return list(images.values())


def _listed(path: Path, image: dict[str, Any]) -> ImageLabels:
    size = stated_size(image.get("width"), image.get("height"))
    return ImageLabels(path, image["file_name"].strip(), size)


def _add(labels: ImageLabels, instance: dict[str, Any], category: dict[str, Any]) -> None:
    label, joints = label_name(category["name"]), category.get("keypoints") or []
    keypoints = np.array(instance.get("keypoints") or [], float).reshape(-1, 3).tolist()
    positions = [(x, y) if visibility and (x or y) else None for x, y, visibility in keypoints]
    box = [float(side) for side in instance.get("bbox") or (0, 0, 0, 0)]
    if instance.get("iscrowd"):
        labels.uncountable.update([label, *map(label_name, joints)])
    elif len(joints) > 1:
        labels.add_skeleton(label, dict(zip(joints, positions or [None] * len(joints), strict=True)))
        _add_box(labels, label, box)
    elif any(positions):
        for x, y in filter(None, positions):
            labels.add_point(label, x, y)
    elif positions or joints:
        labels.uncountable.add(label)
    else:
        _add_box(labels, label, box)


def _add_box(labels: ImageLabels, label: str, box: list[float]) -> None:
    x, y, width, height = box
    if width or height:
        labels.add_sized_box(label, x, y, width, height)
    elif x or y:
        labels.add_point(label, x, y)
    else:
        labels.uncountable.add(label)
