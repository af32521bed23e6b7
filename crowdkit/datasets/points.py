"""The user's own images, with a point on every object and optionally boxes around a few."""

import logging
from pathlib import Path

import numpy as np

from crowdkit.datasets.faults import name_some, read_each, refuse
from crowdkit.datasets.label_fit import check_fit, seems_swapped
from crowdkit.datasets.labels.formats import read_labels
from crowdkit.datasets.labels.image_finder import ImageFinder
from crowdkit.datasets.labels.selection import Objects, select_objects
from crowdkit.datasets.labels.shapes import ImageLabels
from crowdkit.datasets.labels.subsets import split_named
from crowdkit.errors import InputError
from crowdkit.io.images import find_images
from crowdkit.structures import Record, Splits

log = logging.getLogger(__name__)


def read_points(
    root: str | Path,
    label: str = "",
    images: str | Path = "",
    format: str = "",
    box_centres: bool = False,
    keep_empty: bool = False,
) -> Splits:
    """Read labels in any of the formats of docs/own-data.md, which also gives the rules.

    Args:
        root: A label file, or a folder that holds labels.
        label: The label to count, or several joined by +. Needed where the objects have more than one.
        images: The folder to search for images, if they are not with the labels.
        format: The format to read, where a folder holds several.
        box_centres: Whether every object has a box instead of a point.
        keep_empty: Whether a listed image without shapes is empty, where its format does not tell.
    """
    root = Path(root).absolute()
    listed = read_labels(root, format)
    selected = select_objects(listed, label=label, box_centres=box_centres, keep_empty=keep_empty)
    if not selected:
        refuse(InputError(f"No image in {root} is labelled."))
    finder = ImageFinder(_image_folder(root, images))
    claims: dict[Path, ImageLabels] = {}

    def place(objects: Objects) -> tuple[str, Record]:
        labels, image = objects.labels, finder.find(objects.labels)
        if (other := claims.setdefault(image.resolve(), labels)) is not labels:
            raise InputError(
                f"{image} is labelled twice: as {other.name} in {other.source} and as {labels.name} in "
                f"{labels.source}. Remove one, or add the image that it was meant for."
            )
        return _split_of(labels, image, root, finder.folder), _record(image, objects)

    placed = read_each(place, selected)
    _check_coordinates([record for _, record in placed])
    unlisted = [image for image in finder.images if image.resolve() not in claims]
    if unlisted and len(unlisted) < len(finder.images):
        log.warning("Images without labels are not used: %s.", name_some(unlisted))
    placed.sort(key=lambda pair: pair[1].path)
    train, val, test = ([r for split, r in placed if split == name] for name in ("train", "val", "test"))
    return Splits(train=train, val=val, test=test, is_users_own=True)


def _image_folder(root: Path, images: str | Path) -> Path:
    if images:
        if not (folder := Path(images).absolute()).is_dir():
            raise InputError(f"The folder of images, {folder}, does not exist.")
        return folder
    folder = root if root.is_dir() else root.parent
    holds_only_labels = folder.name.lower() in ("annotations", "labels") and not find_images(folder)
    return folder.parent if holds_only_labels else folder


def _split_of(labels: ImageLabels, image: Path, root: Path, image_folder: Path) -> str:
    """The first split that is named by the subset, the label file, its folders or the image's."""
    own_file = labels.source.stem == image.stem or labels.source.name.endswith(".points.csv")
    names = [labels.subset, "" if own_file else labels.source.stem]  # a photo may well be called test.jpg
    for path, top in ((labels.source, root), (image, image_folder)):
        if path.is_relative_to(top):
            names += reversed(path.relative_to(top).parent.parts)
    return next(filter(None, map(split_named, names)), "train")


def _record(image: Path, objects: Objects) -> Record:
    scale = _scale(objects.labels, Record(image))
    points = (objects.points * scale).astype(np.float32)
    boxes = (objects.boxes * np.tile(scale, 2)).astype(np.float32) if len(objects.boxes) else None
    record = Record(image, points, boxes, objects.category)
    check_fit(record, objects.labels.source)
    return record


def _scale(labels: ImageLabels, image: Record) -> np.ndarray:
    """What takes the label file's x and y to the image's, which differ if a resized copy was labelled."""
    if not labels.size or not all(labels.size) or labels.size == image.size:
        return np.ones(2)
    (width, height), (true_width, true_height) = labels.size, image.size
    sizes = (
        f"{labels.source} gives {image.path} {width}x{height} pixels, but it has {true_width}x{true_height}"
    )
    if labels.size == (true_height, true_width):
        raise InputError(
            f"{sizes} as displayed. Either it was turned after labelling or the tool ignored its EXIF "
            "rotation. Turn it back, or remove its EXIF orientation."
        )
    if abs(width * true_height - height * true_width) > max(*labels.size, *image.size):  # beyond rounding
        raise InputError(f"{sizes}, which is another shape. Was it cropped, or is it another image?")
    log.warning("%s. The labels are scaled to fit.", sizes)
    return np.divide(image.size, labels.size)


def _check_coordinates(records: list[Record]) -> None:
    if swapped := [record.path for record in records if seems_swapped(record)]:
        refuse(InputError(f"x and y seem swapped for {name_some(swapped)}. x runs across and y down."))
    points = np.concatenate([np.empty((0, 2)), *(record.heads for record in records)])
    if len(points) and points.max() <= 1:
        refuse(InputError("No coordinate is above 1. Give them in pixels, not as fractions of the image."))
