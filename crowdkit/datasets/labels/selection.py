"""Deciding which shapes are the objects, which are exemplars, and which images count as labelled."""

import logging
from collections import Counter
from typing import NamedTuple

import numpy as np

from crowdkit.datasets.faults import name_some
from crowdkit.datasets.labels.formats import option
from crowdkit.datasets.labels.shapes import ImageLabels, label_name
from crowdkit.errors import InputError

log = logging.getLogger(__name__)


class Objects(NamedTuple):
    labels: ImageLabels
    points: np.ndarray  # [N, 2]
    boxes: np.ndarray  # [K, 4]
    category: str


def select_objects(
    images: list[ImageLabels], *, label: str, box_centres: bool, keep_empty: bool
) -> list[Objects]:
    """The objects in each image that is fully labelled. See `crowdkit.datasets.points.read`."""
    marks = {image: image.boxes if box_centres else image.points for image in images}
    counts = Counter(name for shapes in marks.values() for name in shapes for _ in shapes[name])
    chosen = _choose(images, counts, label_name(label), box_centres)
    category = "+".join(name for name in chosen if name in counts)
    _report_unused(images, chosen, box_centres)

    selected, unfinished, unmarked = [], [], []
    for image in images:
        boxes = np.reshape([box for name in chosen for box in image.boxes.get(name, [])], (-1, 4))
        points = np.reshape([point for name in chosen for point in image.points.get(name, [])], (-1, 2))
        shows_objects = len(points) or len(boxes) or not set(chosen).isdisjoint(image.unused)
        objects = (boxes[:, :2] + boxes[:, 2:]) / 2 if box_centres else points
        if image.uncountable.intersection(chosen) or (shows_objects and not len(objects)):
            unfinished.append(image.name)
        elif marks[image] or image.finished or keep_empty:
            selected.append(Objects(image, objects, boxes, category))
        else:
            unmarked.append(image.name)
    if unfinished:
        log.warning(
            "Left out, as they show objects that are not marked one by one: %s.", name_some(unfinished)
        )
    if unmarked:
        log.warning(
            "Left out, as they may never have been labelled: %s. If they are empty, set %s.",
            name_some(unmarked),
            option("keep_empty"),
        )
    return selected


def _choose(images: list[ImageLabels], counts: Counter[str], label: str, box_centres: bool) -> list[str]:
    """The names of the labels to read, given how many objects each would yield."""
    boxed = {name for image in images for name in image.boxes}
    known = boxed.union(counts)
    chosen = (
        list(counts) if not label else [label] if label in known else list(dict.fromkeys(label.split("+")))
    )
    tally = ", ".join(f"{name!r} ({count})" for name, count in counts.most_common()) or "none"
    if unknown := [name for name in chosen if name not in known]:
        raise InputError(
            f"There is no label {unknown[0]!r}. The labels: {', '.join(map(repr, sorted(known)))}."
        )
    if not label and len(chosen) > 1:
        raise InputError(
            f"The objects have several labels: {tally}. Choose one with {option('label', 'NAME')}, "
            "or count several as one class by joining their names with +."
        )
    if counts.keys().isdisjoint(chosen):
        if boxed:
            raise InputError(
                f"There are boxes but no points{f' labelled {label!r}' if label else ''}. If every object "
                f"has a box, set {option('box_centres')}. If the boxes are examples, put a point on "
                "every object."
            )
        if box_centres or any(image.unused for image in images):
            shapes = "boxes" if box_centres else "points, only polygons or other shapes"
            raise InputError(f"The labels hold no {shapes}.")
    return chosen


def _report_unused(images: list[ImageLabels], chosen: list[str], box_centres: bool) -> None:
    if others := sorted({name for image in images for name in image.boxes}.difference(chosen)):
        hint = option("label", "+".join([*chosen, others[0]]))
        log.warning(
            "Boxes labelled %s are not used. To use them, set %s.", name_some(map(repr, others)), hint
        )
    if shapes := sum(len(image.unused) for image in images):
        log.warning("Shapes that are neither points nor boxes are not used: %d in all.", shapes)
    if box_centres and any(image.points for image in images):
        log.warning("The points are not used, as the centres of the boxes are the objects.")
