"""Head positions from the label files of the crowd benchmarks."""

import json
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
from scipy.io import loadmat

from crowdkit.datasets.faults import read_each
from crowdkit.datasets.label_fit import check_fit, count_outside
from crowdkit.datasets.stored_pixels import to_displayed
from crowdkit.errors import InputError
from crowdkit.structures import Record

POINT_VARIABLES = ("image_info", "annPoints", "loc", "location", "points")


def labelled_records(
    images: list[Path], labels_of: Callable[[Path], Path], *, on_stored_pixels: bool = False
) -> list[Record]:
    """Pair each image with its `.mat` or `.json` label file.

    Args:
        on_stored_pixels: Whether the benchmark's labels ignore the photos' EXIF orientation.
    """

    def read(image: Path) -> Record:
        if not (labels := labels_of(image)).is_file():
            raise InputError(f"The image {image} has no label file: expected {labels}")
        record = Record(image, read_heads(labels))
        record = _as_displayed(record) if on_stored_pixels else record
        check_fit(record, labels)
        return record

    return read_each(read, images)


def _as_displayed(record: Record) -> Record:
    """Turn the points with the photo, unless that takes them out of it: then they were turned already."""
    turned = to_displayed(record.heads, record.path)
    if turned is record.heads or count_outside(turned, record.size) > count_outside(
        record.heads, record.size
    ):
        return record
    return replace(record, points=turned)


def read_heads(path: Path) -> np.ndarray:
    """The points [N, 2] in a `.mat` file, or in one of NWPU-Crowd's `.json` files."""
    try:
        content = json.loads(path.read_bytes())["points"] if path.suffix == ".json" else _read_mat(path)
        points = np.asarray(content, dtype=np.float32)
    except Exception as error:  # SciPy raises a dozen kinds on a damaged file
        raise InputError(f"Cannot read the labels in {path}: {type(error).__name__}: {error}") from error
    if not points.size:
        points = points.reshape(0, 2)
    if points.ndim != 2 or points.shape[1] != 2 or not np.isfinite(points).all():
        raise InputError(f"The labels in {path} must be rows of two finite numbers, x and y.")
    return points


def _read_mat(path: Path) -> np.ndarray:
    variables = {name: value for name, value in loadmat(path).items() if not name.startswith("__")}
    names = [name for name in POINT_VARIABLES if name in variables] or list(variables)
    if len(names) != 1:
        raise ValueError(f"it holds {', '.join(variables) or 'nothing'}. Save just the points, as annPoints.")
    # ShanghaiTech's points are in a struct in a cell, beside their number.
    (points,) = [matrix for matrix in _matrices(variables[names[0]]) if matrix.size != 1]
    return points


def _matrices(value: np.ndarray) -> Iterator[np.ndarray]:
    """The numeric arrays in any nest of MATLAB's cells and structs."""
    if value.dtype.names:
        for name in value.dtype.names:
            yield from _matrices(value[name])
    elif value.dtype == object:
        for item in value.flat:
            yield from _matrices(item)
    elif np.issubdtype(value.dtype, np.number):
        yield value
