"""CCLabeler, the tool behind NWPU-Crowd: a JSON file per image, in which a head is a point or a box."""

import json
from pathlib import Path

from crowdkit.datasets.faults import parsing, warn
from crowdkit.datasets.labels.shapes import ImageLabels

SUFFIXES = (".json",)
MARKS = "marks"  # the folder in which the tool notes, for each tile of an image, whether it is finished


def recognises(content: bytes) -> bool:
    return b'"human_num"' in content


def read(path: Path) -> list[ImageLabels]:
    tiles = _finished_tiles(path)
    if any(tiles) and not all(tiles):
        warn(f"Left out, as only a part of its image is marked as labelled: {path}.")
        return []
    with parsing(path, "CCLabeler JSON"):
        content = json.loads(path.read_bytes())
        points, boxes, total = content["points"], content.get("boxes", []), int(content["human_num"])
        heads = [(point["x"], point["y"]) if isinstance(point, dict) else point for point in points]
        if len(heads) != total:  # NWPU-Crowd's own files give each head both a point and a box
            heads += [_centre(box) for box in boxes]
        if len(heads) != total:
            raise ValueError(f"human_num is {total}, but it has {len(points)} points and {len(boxes)} boxes.")
        labels = ImageLabels.named_after(path, content.get("img_id", ""))
        labels.finished, labels.may_ignore_exif = all(tiles), True
        for x, y in heads:
            labels.add_point("", x, y)
    return [labels]


def _centre(box: dict[str, float] | list[float]) -> tuple[float, float]:
    x1, y1, x2, y2 = map(
        float, [box[side] for side in ("sx", "sy", "ex", "ey")] if isinstance(box, dict) else box
    )
    return (x1 + x2) / 2, (y1 + y2) / 2


def _finished_tiles(path: Path) -> list[bool]:
    """Without the tool's notes, the image is taken to be finished."""
    marks = path.parent.parent / MARKS / path.name
    with parsing(marks, "CCLabeler's marks"):
        return [bool(tile) for tile in json.loads(marks.read_bytes())] if marks.is_file() else [True]
