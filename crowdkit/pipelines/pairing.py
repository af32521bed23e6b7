"""Reading a file of predictions and a file of truth, each in either format, and pairing their images."""

import re
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path, PureWindowsPath

import numpy as np

from crowdkit.errors import InputError
from crowdkit.io import nwpu_text
from crowdkit.io.point_files import COLUMNS, ImagePoints, read_points
from crowdkit.io.tables import find_header, line_error, read_lines

Images = dict[str, ImagePoints]


def read_paired(predictions: Path, truth: Path) -> list[tuple[ImagePoints, ImagePoints]]:
    """Return the prediction and the truth for each image.

    Equal names pair first. The others pair where they agree, uniquely, but for folder, extension, letter case
    and leading zeros.

    Raises:
        InputError: A file is malformed, the two seem swapped or an image has no partner.
    """
    predicted = _read_either(predictions, nwpu_text.read_predictions)
    true = _read_either(truth, nwpu_text.read_truth)
    if _has_scores(true) and not _has_scores(predicted):
        raise InputError(
            f"{truth} has scores and {predictions} has none: are the two files swapped? "
            "Give the predictions first, or remove the score column from the truth."
        )
    for name, image in predicted.items():
        if image.scores is not None and np.isnan(image.scores).any():
            problem = f"image {name!r} has a point without a score. Give all points one, or none."
            raise line_error(predictions, image.line, problem)

    pairs = [(predicted[name], true[name]) for name in true if name in predicted]
    other_predicted, other_true = _group_unpaired(predicted, true), _group_unpaired(true, predicted)
    _require_partners(truth, true, other_true, predictions, other_predicted)
    _require_partners(predictions, predicted, other_predicted, truth, other_true)
    return pairs + [(predicted[other_predicted[key][0]], true[name]) for key, (name,) in other_true.items()]


def _read_either(path: Path, read_nwpu: Callable[[Path], Images]) -> Images:
    is_table = path.suffix.lower() in {".csv", ".tsv"} or find_header(read_lines(path), COLUMNS)
    images = read_points(path) if is_table else read_nwpu(path)
    if not images:
        raise InputError(f"{path} lists no images.")
    return images


def _has_scores(images: Images) -> bool:
    return any(image.scores is not None for image in images.values())


def _group_unpaired(images: Images, others: Images) -> dict[str, list[str]]:
    """Group the names that `others` lacks by their bare id: `val/0031.JPG` and `31` have the same."""
    groups = defaultdict(list)
    for name in images:
        if name not in others:
            file_name = PureWindowsPath(name).name.lower()  # splits at both kinds of slash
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
        if len(names) > 1:
            problem = f"{names[0]!r} and {names[1]!r} could both be {partners[key][0]!r} of {other}."
            raise line_error(path, images[names[1]].line, f"{problem} Use the same names in both files.")
