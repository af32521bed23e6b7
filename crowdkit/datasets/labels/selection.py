"""Deciding which shapes are the objects, which are exemplars, and which images count as labelled."""

import logging
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from crowdkit.datasets.faults import name_some, read_each, warn
from crowdkit.datasets.labels.classes import named_labels
from crowdkit.datasets.labels.formats import option
from crowdkit.datasets.labels.shapes import ImageLabels, label_name
from crowdkit.errors import InputError

MOST_EXAMPLES_WITHOUT_POINT = 3

log = logging.getLogger(__name__)


class Objects(NamedTuple):
    labels: ImageLabels
    points: np.ndarray  # [N, 2]
    boxes: np.ndarray  # [K, 4]
    category: str


def without_predictions(images: list[ImageLabels]) -> list[ImageLabels]:
    """Leave out the images whose labels are a model's, as training on those teaches it its own mistakes."""
    kept = [image for image in images if not image.uncorrected]
    if len(kept) < len(images):
        names = name_some(image.name for image in images if image.uncorrected)
        problem = f"predictions that nobody has corrected: {names}."
        advice = f"If you have checked them and they are right, set {option('checked')}."
        if not any(image.finished or image.points or image.boxes or image.circles for image in kept):
            raise InputError(f"The labels are all {problem} {advice}")
        warn(f"Left out, as their labels are {problem} {advice}")
    return kept


def select_objects(
    images: list[ImageLabels], *, label: str, box_centres: bool, keep_empty: bool
) -> list[Objects]:
    """The objects in each image that is fully labelled. See `crowdkit.datasets.points.read_points`."""
    chosen, counted = _choose(images, label_name(label), box_centres)
    _report_unused(images, chosen, box_centres)
    selected, unfinished, unmarked = [], [], []

    def select(image: ImageLabels) -> None:
        boxes, outlines = _gather(image.boxes, chosen, 4), _gather(image.outlines, chosen, 4)
        objects = _objects(image, chosen, box_centres)
        is_uncountable = image.uncountable.intersection(chosen) if chosen else image.uncountable
        if is_uncountable or (not len(objects) and (len(boxes) or len(outlines))):
            unfinished.append(image.name)
        elif len(objects) or (image.boxes if box_centres else image.points) or image.finished or keep_empty:
            _check_all_counted(image, objects, boxes[:0] if box_centres else boxes, outlines)
            selected.append(Objects(image, objects, boxes, "+".join(counted)))
        else:
            unmarked.append(image.name)

    read_each(select, images)
    if unfinished:
        warn(f"Left out, as they show objects that have no point: {name_some(unfinished)}.")
    if unmarked:
        warn(
            f"Left out, as they may never have been labelled: {name_some(unmarked)}. "
            f"If they are empty, set {option('keep_empty')}."
        )
    return selected


def _gather(shapes: Mapping[str, Sequence[Sequence[float]]], chosen: list[str], width: int) -> np.ndarray:
    return np.array([shape for name in chosen for shape in shapes.get(name, [])], float).reshape(-1, width)


def _objects(image: ImageLabels, chosen: list[str], box_centres: bool) -> np.ndarray:
    """A point [N, 2] for each object, whether it is marked by a point, a circle or, on request, a box."""
    points, circles = _gather(image.points, chosen, 2), _gather(image.circles, chosen, 4)
    if box_centres:
        shapes = np.vstack([_gather(image.boxes, chosen, 4), circles])
        points = points[[not _contain(shapes, point).any() for point in points]]
    else:
        shapes = _without_point(circles, points)
        if 0 < len(shapes) < len(circles):
            raise InputError(
                f"{image.source}: in {image.name}, some circles hold a point and others do not, so it is "
                "unclear which objects are marked twice. Give each object either a circle or a point."
            )
    return np.vstack([points, (shapes[:, :2] + shapes[:, 2:]) / 2])


def _contain(boxes: np.ndarray, points: np.ndarray) -> np.ndarray:
    """Which of many boxes hold one point, or which of many points one box holds."""
    return np.asarray(((boxes[..., :2] <= points) & (points <= boxes[..., 2:])).all(axis=-1))


def _without_point(boxes: np.ndarray, points: np.ndarray) -> np.ndarray:
    return boxes[[not _contain(box, points).any() for box in boxes]]


def _check_all_counted(
    image: ImageLabels, objects: np.ndarray, boxes: np.ndarray, outlines: np.ndarray
) -> None:
    """A shape that has the objects' label and holds none of them is an object missing from the count."""
    where = f"{image.source}: {image.name} has"
    if missed := len(_without_point(outlines, objects)):
        raise InputError(
            f"{where} polygons or other shapes with the objects' label that hold no point ({missed}), and "
            "would not be counted. Mark those objects like the rest, or give the shapes another label."
        )
    if missed := len(_without_point(boxes, objects)):
        problem = (
            f"{where} boxes that hold no point ({missed}). If they are examples, put a point in each. "
            f"If they mark objects as the points do, set {option('box_centres')}."
        )
        if missed > min(MOST_EXAMPLES_WITHOUT_POINT, len(objects)):
            raise InputError(problem)
        warn(problem)


def _choose(images: list[ImageLabels], label: str, box_centres: bool) -> tuple[list[str], list[str]]:
    """The names of the labels to read, and those of them that mark objects."""
    points, boxes, circles = (
        _tally([getattr(image, kind) for image in images]) for kind in ("points", "boxes", "circles")
    )
    counts = boxes if box_centres else points or circles
    chosen = named_labels(label, {*points, *boxes, *circles}) if label else list(counts)
    if not label and len(chosen) > 1:
        tally = ", ".join(f"{name!r} ({count})" for name, count in counts.most_common())
        raise InputError(
            f"The objects have several labels: {tally}. Choose one with {option('label', 'NAME')}, "
            "or count several as one class by joining their names with +."
        )
    counted = [name for name in chosen if box_centres or name in points or name in circles]
    if not counted:
        if boxes:
            raise InputError(
                f"There are boxes but no points{f' labelled {label!r}' if label else ''}. If every object "
                f"has a box, set {option('box_centres')}. If the boxes are examples, put a point on "
                "every object."
            )
        if box_centres or any(image.outlines for image in images):
            shapes = "boxes" if box_centres else "points, only polygons or other shapes"
            raise InputError(f"The labels hold no {shapes}.")
    return chosen, counted


def _tally(images: list[Mapping[str, Sequence[object]]]) -> Counter[str]:
    counts = Counter[str]()
    for shapes in images:
        counts.update({name: len(found) for name, found in shapes.items()})
    return +counts


def _report_unused(images: list[ImageLabels], chosen: list[str], box_centres: bool) -> None:
    def others(kind: str) -> list[str]:
        return sorted(_tally([getattr(image, kind) for image in images]).keys() - chosen)

    for kind in ("circles", "points" if box_centres else "boxes"):
        if names := others(kind):
            hint = option("label", "+".join([*chosen, names[0]]))
            listed = name_some(map(repr, names))
            warn(f"{kind.capitalize()} labelled {listed} are not used. To use them, set {hint}.")
    if "" in (classes := others("boxes" if box_centres else "points")):
        warn("Objects without a label are not counted.")
    elif classes:
        log.info("Not counted: the objects labelled %s.", name_some(map(repr, classes)))
    if shapes := _tally([image.outlines for image in images]).total():
        warn(f"Polygons, lines and masks are not used: {shapes} in all.")
