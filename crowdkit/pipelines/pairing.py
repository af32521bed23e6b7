"""Reading a file of predictions and a file of truth, each in either format, and pairing their images."""

import logging
import re
from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path, PureWindowsPath

import numpy as np

from crowdkit.datasets.faults import name_some
from crowdkit.datasets.label_fit import IMPLAUSIBLE, MOST_PERCENT, check_repeats, seems_fractions
from crowdkit.datasets.labels import point_table
from crowdkit.datasets.labels.classes import named_labels
from crowdkit.datasets.labels.folder_names import folders_agree, is_full_path, plain, telling_folders
from crowdkit.datasets.labels.shapes import label_name
from crowdkit.errors import InputError
from crowdkit.io import nwpu_text
from crowdkit.io.names import printable
from crowdkit.io.point_files import COLUMNS, ImagePoints, read_point_table
from crowdkit.io.tables import find_header, line_error, read_lines

Images = dict[str, ImagePoints]

log = logging.getLogger(__name__)


def read_paired(predictions: Path, truth: Path, label: str = "") -> list[tuple[ImagePoints, ImagePoints]]:
    """Return the prediction and the truth for each image.

    Equal names pair first. The others pair where they agree, uniquely, but for extension, letter case,
    leading zeros and folders that do not contradict each other.

    Args:
        label: The class to score, or several joined by +. Needed where the files have more than one.

    Raises:
        InputError: A file is malformed, the two seem swapped or an image has no partner.
    """
    predicted = _read_either(predictions, nwpu_text.read_predictions)
    true = _read_either(truth, nwpu_text.read_truth)
    if _all_scored(true) and not _all_scored(predicted) and len(_all_points(predicted)):
        raise InputError(
            f"{truth} scores every point and {predictions} does not: are the two files swapped? "
            "Give the predictions first, or remove the score column from the truth."
        )
    if unchecked := [name for name, image in true.items() if image.uncorrected]:
        log.warning("%s", printable(f"The truth is an uncorrected prediction for {name_some(unchecked)}."))
    chosen = _choose_labels({predictions: predicted, truth: true}, label_name(label))
    predicted, true = _with_labels(predicted, chosen), _with_labels(true, chosen)
    _check_pixels(predictions, predicted, true)
    _check_pixels(truth, true, predicted)

    pairs = [(predicted[name], true[name]) for name in true if name in predicted]
    other_predicted, other_true = _group_unpaired(predicted, true), _group_unpaired(true, predicted)
    _require_partners(truth, true, other_true, predictions, other_predicted)
    _require_partners(predictions, predicted, other_predicted, truth, other_true)
    return pairs + [(predicted[other_predicted[key][0]], true[name]) for key, (name,) in other_true.items()]


def _read_either(path: Path, read_nwpu: Callable[[Path], Images]) -> Images:
    if path.suffix.lower() in point_table.SUFFIXES or find_header(read_lines(path), COLUMNS):
        images = point_table.checked_points(read_point_table(path))
        check_repeats({f"{name} in {path}": image.points for name, image in images.items()})
    else:
        images = read_nwpu(path)
    if not images:
        raise InputError(f"{path} lists no images.")
    return images


def _all_points(images: Images) -> np.ndarray:
    return np.concatenate([image.points for image in images.values()])


def _all_scored(images: Images) -> bool:
    """Whether there are points, and each has a score."""
    marked = [image.scores for image in images.values() if len(image.points)]
    return bool(marked) and all(scores is not None and np.isfinite(scores).all() for scores in marked)


def _choose_labels(files: dict[Path, Images], label: str) -> set[str]:
    """The labels to score, or none if all the points are scored."""
    known = {
        path: {label_name(name) for image in images.values() for name in set(image.labels)}
        for path, images in files.items()
    }
    if label:
        return set(named_labels(label, set[str]().union(*known.values())))
    for path, names in known.items():
        if len(names) > 1:
            raise InputError(
                f"{path} has several labels: {', '.join(map(repr, sorted(names)))}. Choose one with "
                "--label NAME, or score several as one class by joining their names with +."
            )
    return set()


def _with_labels(images: Images, chosen: set[str]) -> Images:
    def select(image: ImagePoints) -> ImagePoints:
        kept = [label_name(name) in chosen for name in image.labels]
        scores = None if image.scores is None else image.scores[kept]
        return replace(image, points=image.points[kept], scores=scores, labels=())

    return {name: select(image) if chosen and image.labels else image for name, image in images.items()}


def _check_pixels(path: Path, images: Images, others: Images) -> None:
    """With no images at hand, the other file's points show how large they are."""
    points, other_points = _all_points(images), _all_points(others)
    for name, image in images.items():
        if seems_fractions(image.points):
            problem = f"{name!r} has coordinates from 0 to 1. Give them in pixels, not as fractions."
            raise line_error(path, image.line, problem)
    if len(points) and points.max() <= MOST_PERCENT:
        in_corner = (other_points <= MOST_PERCENT).all(axis=1)
        share = (in_corner.sum() + 1) / (len(other_points) + 2)  # never 0, however few the points
        distinct = len(np.unique(points, axis=0))
        if share <= 1 / 4 and share**distinct < IMPLAUSIBLE:
            raise InputError(
                f"Every point of {path} lies in the top-left 100 px, unlike the other file's. "
                "Give pixels, not percentages."
            )


def _group_unpaired(images: Images, others: Images) -> dict[str, list[str]]:
    """Group the names that `others` lacks by their bare id: `val/0031.JPG` and `31` have the same."""
    groups = defaultdict(list)
    for name in images:
        if name not in others:
            file_name = plain(PureWindowsPath(name).name)  # splits at both kinds of slash
            groups[re.sub(r"^0+(?=\d)|\.[a-z]{3,4}$", "", file_name)].append(name)
    return groups


def _require_partners(
    path: Path, images: Images, groups: dict[str, list[str]], other: Path, partners: dict[str, list[str]]
) -> None:
    if missing := [name for key, names in groups.items() if key not in partners for name in names]:
        more = f", nor are {len(missing) - 1} more" if len(missing) > 1 else ""
        raise line_error(
            path,
            images[missing[0]].line,
            f"image {missing[0]!r} is not in {other}{more}. Both files must list every image; an empty one "
            "is a row 'NAME,,' in a point file and a line 'ID 0' in NWPU's format.",
        )
    for key, names in groups.items():
        partner = partners[key][0]
        if len(names) > 1:
            problem = f"{names[0]!r} and {names[1]!r} could both be {partner!r} of {other}."
        elif not _in_same_folder(names[0], partner):
            problem = f"{names[0]!r} is in another folder than {partner!r} of {other}."
        else:
            continue
        raise line_error(path, images[names[-1]].line, f"{problem} Use the same names in both files.")


def _in_same_folder(name: str, other: str) -> bool:
    first, second = (telling_folders(re.split(r"[/\\]", path)[:-1]) for path in (name, other))
    return folders_agree(first, second, from_elsewhere=is_full_path(name) or is_full_path(other))
