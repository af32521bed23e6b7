"""The user's own images, with a point on every object and optionally boxes around a few."""

import os
from dataclasses import replace
from pathlib import Path

import numpy as np

from crowdkit.datasets.faults import has_faults, name_some, read_each, refuse, warn
from crowdkit.datasets.label_fit import check_own_points, check_percentages, check_repeats, seems_swapped
from crowdkit.datasets.labels.folder_names import is_label_folder
from crowdkit.datasets.labels.formats import read_labels
from crowdkit.datasets.labels.image_finder import ImageFinder
from crowdkit.datasets.labels.selection import Objects, select_objects, without_predictions
from crowdkit.datasets.labels.shapes import ImageLabels
from crowdkit.datasets.labels.subsets import split_named
from crowdkit.datasets.stored_pixels import exif_orientation
from crowdkit.errors import InputError
from crowdkit.io.images import find_images
from crowdkit.structures import Record, Splits


def read_points(
    root: str | Path,
    label: str = "",
    images: str | Path = "",
    format: str = "",
    box_centres: bool = False,
    keep_empty: bool = False,
    checked: bool = False,
    split_column: bool = True,
) -> Splits:
    """Read labels in any of the formats of docs/own-data.md, which also gives the rules.

    Args:
        root: A label file, or a folder that holds labels.
        label: The label to count, or several joined by +. Needed where the objects have more than one.
        images: The folder to search for images, if they are not with the labels.
        format: The format to read, where a folder holds several.
        box_centres: Whether objects are marked with a box instead of a point.
        keep_empty: Whether a listed image without shapes is empty, where its format does not tell.
        checked: Whether predictions that nobody corrected were looked at, and are right.
        split_column: Whether a table's column `split` decides the splits.
    """
    root = Path(root).absolute()
    listed = read_labels(root, format)
    listed = listed if checked else without_predictions(listed)
    selected = select_objects(listed, label=label, box_centres=box_centres, keep_empty=keep_empty)
    if not selected and not has_faults():
        refuse(InputError(f"No image in {root} has a usable label."))
    finder = ImageFinder(_image_folder(root, images))
    claims: dict[str, ImageLabels] = {}

    def place(objects: Objects) -> tuple[Record, ImageLabels]:
        labels, image = objects.labels, finder.find(objects.labels)
        if (other := claims.setdefault(os.path.realpath(image), labels)) is not labels:
            raise InputError(
                f"{image} is labelled twice: as {other.name} in {other.source} and as {labels.name} in "
                f"{labels.source}. Remove one, or add the image that it was meant for."
            )
        return _record(image, objects), labels

    placed = dict(read_each(place, selected))
    _check_together(placed)
    used = {record.path for record in placed}
    unused = [image for image in finder.images if image not in used and os.path.realpath(image) not in claims]
    if unused and len(unused) < len(finder.images):
        warn(f"Images without usable labels are left out: {name_some(unused)}.")

    splits: dict[str, list[Record]] = {"train": [], "val": [], "test": []}
    for record in sorted(placed, key=lambda record: record.path):
        labels = placed[record]
        if not split_column and labels.source.suffix.lower() in (".csv", ".tsv"):
            labels = replace(labels, subset="")
        splits[_split_of(labels, record.path, root, finder.folder)].append(record)
    return Splits(train=splits["train"], val=splits["val"], test=splits["test"], is_users_own=True)


def _image_folder(root: Path, images: str | Path) -> Path:
    if images:
        if not (folder := Path(images).absolute()).is_dir():
            raise InputError(f"The folder of images, {folder}, does not exist.")
        return folder
    folder = root if root.is_dir() else root.parent
    return folder.parent if is_label_folder(folder.name) and not find_images(folder) else folder


def _split_of(labels: ImageLabels, image: Path, root: Path, image_folder: Path) -> str:
    """The first split that is named by the subset, the label file, its folders or the image's."""
    stem = labels.source.stem
    own_file = f"_{stem}".endswith(f"_{image.stem}") or stem.endswith(".points")
    names = [labels.subset, "" if own_file else stem]  # a photo may well be called test.jpg
    for path, top in ((labels.source, root), (image, image_folder)):
        if path.is_relative_to(top):
            names += reversed(path.relative_to(top).parent.parts)
    return next(filter(None, map(split_named, names)), "train")


def _record(image: Path, objects: Objects) -> Record:
    labels = objects.labels
    if labels.may_ignore_exif and exif_orientation(image) != 1:
        raise InputError(
            f"{image} has an EXIF rotation, and {labels.source} does not say if the tool applied it. "
            "Save the photo without that tag, the way up that it was shown for labelling."
        )
    scale = _scale(labels, Record(image))
    points = (objects.points * scale).astype(np.float32)
    boxes = (objects.boxes * np.tile(scale, 2)).astype(np.float32) if len(objects.boxes) else None
    record = Record(image, points, boxes, objects.category)
    check_own_points(record, labels.source)
    return record


def _scale(labels: ImageLabels, image: Record) -> np.ndarray:
    """What takes the label file's x and y to the image's, which differ if a resized copy was labelled."""
    if labels.in_fractions:
        return np.array(image.size)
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
    warn(f"{sizes}. The labels are scaled to fit.")
    return np.divide(image.size, labels.size)


def _check_together(placed: dict[Record, ImageLabels]) -> None:
    if swapped := [record.path for record in placed if seems_swapped(record)]:
        refuse(InputError(f"x and y seem swapped for {name_some(swapped)}. x runs across and y down."))
    check_repeats({f"{r.path} in {labels.source}": r.heads for r, labels in placed.items()})
    check_percentages([r for r, labels in placed.items() if not labels.size and not labels.in_fractions])
