"""Whether points belong to their image, are given in its pixels, and mark each object once."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from crowdkit.datasets.faults import name_some, refuse, warn
from crowdkit.errors import InputError
from crowdkit.structures import Record

MOST_PERCENT = 101  # a click may land just past the edge
UNLIKELY, IMPLAUSIBLE = 1e-3, 1e-6  # chances at which a pattern gets a warning, and is refused


def count_outside(points: np.ndarray, size: tuple[int, int], margin: float = 0) -> int:
    return int(((points < -margin) | (points - margin > size)).any(axis=1).sum())


def seems_swapped(record: Record) -> bool:
    """Whether too many points to be slips lie outside the image, and nearly all would fit as (y, x)."""
    outside = count_outside(record.heads, record.size)
    if outside < max(3, len(record.heads) / 20):
        return False
    return count_outside(record.heads[:, ::-1], record.size) <= outside / 10


def seems_fractions(points: np.ndarray) -> bool:
    """Whether all the points, or several, lie between whole numbers within the image's first pixel or so."""
    suspects = points[np.abs(points).max(axis=1, initial=0) < 1.5]
    return bool((suspects % 1).any()) and len(suspects) >= min(2, len(points))


def check_repeats(images: dict[str, np.ndarray]) -> None:
    """Refuse points that are repeated too regularly to be double clicks. The keys describe the images."""
    copies = {name: _copies(points) for name, points in images.items() if len(points)}
    pooled = np.concatenate([np.empty(0), *copies.values()])
    all_twice = len(pooled) > 1 and (pooled == 2).all()
    if names := [name for name, n in copies.items() if all_twice or (n > 1).sum() > max(1, len(n) / 2)]:
        problem = f"Most points are repeated for {name_some(names)}."
        refuse(InputError(f"{problem} Was an export pasted or imported twice? Delete one copy."))


def _copies(points: np.ndarray) -> np.ndarray:
    """How often each distinct point is given."""
    return np.unique(points[:, 0] + 1j * points[:, 1], return_counts=True)[1]


def check_fit(record: Record, labels: Path) -> None:
    """Refuse labels that must be another image's: over half of the points, and over ten, lie outside."""
    if count_outside(record.heads, record.size) > max(10, len(record.heads) / 2):
        raise _misfit(record, labels)


def check_own_points(record: Record, labels: Path) -> None:
    """Stricter than `check_fit`, which must accept the slips in the benchmarks."""
    points, size = record.heads, record.size
    if count_outside(points, size):
        check_fit(record, labels)
        far_outside = count_outside(points, size, margin=max(size) / 10)
        if count_outside(points, size, margin=1) == len(points) or far_outside > len(points) / 2:
            raise _misfit(record, labels)
    if seems_fractions(points):
        raise InputError(
            f"{labels} gives {record.path} coordinates from 0 to 1. Give them in pixels, not as fractions."
        )
    if len(points) and not points.any():
        raise InputError(f"{labels} puts every point of {record.path} at (0, 0). If it is empty, give none.")


def _misfit(record: Record, labels: Path) -> InputError:
    outside, (width, height) = count_outside(record.heads, record.size), record.size
    problem = f"{outside} of {len(record.heads)} points lie outside its {width}x{height} pixels."
    cause = " x and y seem swapped." if seems_swapped(record) else ""
    return InputError(f"The labels in {labels} do not fit {record.path}: {problem}{cause}")


def check_percentages(records: Sequence[Record]) -> None:
    """Notice points that all lie within the top-left 100 pixels of images that are much larger."""
    marked = [record for record in records if len(record.heads)]
    chances = {record: _chance_of_corner(record) for record in marked if record.heads.max() <= MOST_PERCENT}

    def problem(suspects: list[Record]) -> str:
        photos = name_some("{} ({}x{})".format(record.path, *record.size) for record in suspects)
        return f"Every point lies in the top-left 100 px of {photos}. Give pixels, not percentages."

    if len(chances) == len(marked) and np.prod(list(chances.values())) < IMPLAUSIBLE:
        refuse(InputError(problem(marked)))
    elif unlikely := [record for record, chance in chances.items() if chance < UNLIKELY]:
        warn(problem(unlikely))


def _chance_of_corner(record: Record) -> float:
    """The chance that points placed at random would all pass for percentages."""
    share = np.minimum(np.divide(MOST_PERCENT, record.size), 1).prod()
    # Objects gather, so in a small image the corner may well hold them all.
    return float(share ** len(_copies(record.heads))) if share < 1 / 4 else 1.0
