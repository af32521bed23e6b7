"""Head positions from the label files of the crowd benchmarks."""

import json
from collections.abc import Callable
from pathlib import Path

import numpy as np
from scipy.io import loadmat

from crowdkit.datasets.faults import read_each
from crowdkit.datasets.label_fit import check_fit
from crowdkit.errors import InputError
from crowdkit.structures import Record


def labelled_records(images: list[Path], labels_of: Callable[[Path], Path]) -> list[Record]:
    """Pair each image with its `.mat` or `.json` label file."""
    return read_each(lambda image: _labelled_record(image, labels_of(image)), images)


def _labelled_record(image: Path, labels: Path) -> Record:
    if not labels.is_file():
        raise InputError(f"The image {image} has no label file: expected {labels}")
    try:
        points = np.asarray(_read_points(labels), dtype=np.float32)
    except Exception as error:  # SciPy raises a dozen kinds on a damaged file
        raise InputError(f"Cannot read the labels in {labels}: {type(error).__name__}: {error}") from error
    if not points.size:
        points = points.reshape(0, 2)
    if points.ndim != 2 or points.shape[1] != 2 or not np.isfinite(points).all():
        raise InputError(f"The labels in {labels} must be rows of two finite numbers, x and y.")

    record = Record(image, points)
    check_fit(record, labels)
    return record


def _read_points(path: Path) -> object:
    if path.suffix == ".json":
        return json.loads(path.read_bytes())["points"]
    variables = loadmat(path)
    if "image_info" in variables:  # ShanghaiTech: a cell that holds a struct
        return variables["image_info"][0, 0][0, 0][0]
    return variables["annPoints"]
