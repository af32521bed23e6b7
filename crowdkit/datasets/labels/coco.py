"""COCO JSON, with keypoints or boxes."""

import json
import re
from pathlib import Path
from typing import Any

import numpy as np

from crowdkit.datasets.faults import parsing
from crowdkit.datasets.labels.shapes import ImageLabels, label_name

_OUTLINE = re.compile(rb'"segmentation"\s*:\s*\[[^"}]*\]')


def recognises(path: Path) -> bool:
    if path.suffix.lower() != ".json":
        return False
    content = path.read_bytes()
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
    size = int(image.get("width") or 0), int(image.get("height") or 0)
    return ImageLabels(path, image["file_name"].strip(), size)


def _add(labels: ImageLabels, instance: dict[str, Any], category: dict[str, Any]) -> None:
    label = label_name(category["name"])
    if instance.get("iscrowd"):
        labels.uncountable.add(label)
    elif instance.get("keypoints"):
        keypoints = np.array(instance["keypoints"], float).reshape(-1, 3)
        parts = category.get("keypoints", [])  # the joints of a skeleton are not so many objects
        names = parts if len(parts) > 1 else [label] * len(keypoints)
        for name, (x, y, visibility) in zip(names, keypoints, strict=True):
            if visibility:
                labels.add_point(label_name(name), x, y)
    else:
        x, y, width, height = map(float, instance["bbox"])
        if width or height:
            labels.add_box(label, np.array([(x, y), (x + width, y + height)]))
        else:
            labels.add_point(label, x, y)
