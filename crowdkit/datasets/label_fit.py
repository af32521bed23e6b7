"""Whether points belong to the image that they are given for."""

from pathlib import Path

import numpy as np

from crowdkit.errors import InputError
from crowdkit.structures import Record


def count_outside(points: np.ndarray, size: tuple[int, int]) -> int:
    return int(((points < 0) | (points > size)).any(axis=1).sum())


def seems_swapped(record: Record) -> bool:
    """Whether too many points to be slips lie outside the image, and nearly all would fit as (y, x)."""
    outside = count_outside(record.heads, record.size)
    swapped = count_outside(record.heads[:, ::-1], record.size)
    return outside >= max(3, len(record.heads) / 20) and swapped <= outside / 10


def check_fit(record: Record, labels: Path) -> None:
    """Refuse labels that must be another image's: over half of the points, and over ten, lie outside."""
    outside, (width, height) = count_outside(record.heads, record.size), record.size
    if outside > max(10, len(record.heads) / 2):
        raise InputError(
            f"The labels in {labels} do not fit {record.path}: "
            f"{outside} of {len(record.heads)} points lie outside its {width}x{height} pixels."
            + " x and y seem swapped."
            * seems_swapped(record)
        )
