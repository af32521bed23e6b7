"""Label Studio's JSON export, whose coordinates are percentages of the image's sides."""

import json
import re
from base64 import urlsafe_b64decode
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from crowdkit.datasets.faults import parsing, read_each
from crowdkit.datasets.labels.shapes import ImageLabels, label_name, turned_corners
from crowdkit.errors import InputError
from crowdkit.io import images

SUFFIXES = (".json",)
_NOT_SHAPES = {"labels", "choices", "textarea", "number", "rating", "taxonomy"}  # they describe a region


def recognises(content: bytes) -> bool:
    return bool(re.search(rb'"original_width"|"was_cancelled"|"total_annotations"', content))


def read(path: Path) -> list[ImageLabels]:
    with parsing(path, "Label Studio JSON"):
        tasks = json.loads(path.read_bytes())
        if not all("data" in task for task in tasks):
            raise InputError(f"{path} is not a list of whole tasks. Export it as JSON, not as JSON-MIN.")
        return read_each(lambda task: _read_task(path, task), tasks)


def _read_task(path: Path, task: dict[str, Any]) -> ImageLabels:
    names = [_without_server(str(value)) for value in task["data"].values()]
    names = [name for name in names if Path(name).suffix.lower() in images.SUFFIXES]
    if len(names) != 1:
        raise InputError(f"{path}: task {task.get('id')} names {len(names)} images. It must name one.")
    submitted = [done for done in task.get("annotations", []) if not done.get("was_cancelled")]
    labels = ImageLabels(path, names[0], finished=bool(submitted))
    if submitted:
        best = max(submitted, key=lambda done: (bool(done.get("ground_truth")), done.get("updated_at") or ""))
        _add_regions(labels, [result for result in best["result"] if "original_width" in result])
    return labels


def _without_server(address: str) -> str:
    """The path in `/data/local-files/?d=PATH`, `https://HOST/PATH?SIGNATURE` or `s3://BUCKET/PATH`."""
    if cloud := re.search(r"[?&]fileuri=([^&]+)", address):  # a cloud storage's address, in base64
        address = urlsafe_b64decode(unquote(cloud[1]) + "==").decode()
    return re.sub(r"^.*\?(d|filepath)=|^[\w-]+://[^/]*(?=/)|\?.*$", "", address)


def _add_regions(labels: ImageLabels, results: list[dict[str, Any]]) -> None:
    # Where the drawing tool and the labels are separate tags, a region has a result for each, with one id.
    separate = {result["id"]: result["value"]["labels"] for result in results if result["type"] == "labels"}
    for result in results:
        kind, value = result["type"], result["value"]
        if result.get("image_rotation"):
            raise InputError(
                f"{labels.source}: {labels.name} was labelled in a rotated view, so its coordinates are "
                "uncertain. Turn the view back in Label Studio, update the annotation and export again."
            )
        labels.size = width, height = int(result["original_width"]), int(result["original_height"])
        names = value.get(kind) if kind.endswith("labels") else separate.get(result.get("id"))
        label = label_name(names[0]) if names else ""
        if kind in ("keypoint", "keypointlabels"):
            labels.add_point(label, value["x"] * width / 100, value["y"] * height / 100)
        elif kind in ("rectangle", "rectanglelabels"):
            x, y = value["x"] * width / 100, value["y"] * height / 100
            box = x, y, x + value["width"] * width / 100, y + value["height"] * height / 100
            labels.add_box(label, turned_corners(box, value.get("rotation", 0), pivot=(x, y)))
        elif kind in ("ellipse", "ellipselabels"):
            x, y = value["x"] * width / 100, value["y"] * height / 100  # its centre
            labels.add_circle(label, x, y, value["radiusX"] * width / 100, value["radiusY"] * height / 100)
        elif kind not in _NOT_SHAPES:
            if "x" in value:
                raise ValueError(f"{labels.name} has a region of the unknown type {kind!r}.")
            labels.add_outline(
                label, [(x * width / 100, y * height / 100) for x, y in value.get("points", [])]
            )
