"""Neighbour searches among points, on k-d trees: memory grows with the answer, not with all pairs."""

from itertools import chain

import numpy as np
from numpy.typing import ArrayLike
from scipy.spatial import KDTree


def as_points(points: ArrayLike) -> np.ndarray:
    """View anything that holds (x, y) pairs, an empty list included, as float64 [N,2]."""
    array = np.asarray(points, dtype=np.float64)
    if array.size and array.shape[1:] != (2,):
        raise ValueError(f"Points must have the shape [N, 2], not {list(array.shape)}.")
    return array.reshape(-1, 2)


def build_tree(points: np.ndarray) -> KDTree:
    """Index points for a single round of queries, where building dominates the time."""
    return KDTree(points, leafsize=32, balanced_tree=False, compact_nodes=False)


def mean_neighbour_distance(points: ArrayLike, k: int = 3, alone: float = np.inf) -> np.ndarray:
    """Measure each point's mean distance to its `k` nearest other points, or to as many as there are.

    Args:
        points: [N,2]. Duplicates are neighbours at distance 0.
        k: Number of neighbours.
        alone: The answer for a point that has no neighbour.

    Returns:
        float64 [N], in the unit of the points.
    """
    points = as_points(points)
    if len(points) < 2:
        return np.full(len(points), alone, dtype=np.float64)
    distances, _ = build_tree(points).query(points, min(k + 1, len(points)))
    return distances[:, 1:].mean(axis=1)


def find_pairs_within(
    centres: np.ndarray, radius: ArrayLike, points: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """List the points [N,2] at most `radius` (one, or [M]) from each of the centres [M,2].

    Returns:
        The centre's index, in ascending order, and the point's index of every such pair.
    """
    found = build_tree(points).query_ball_point(centres, radius, return_sorted=False)
    centre = np.repeat(np.arange(len(centres)), np.fromiter(map(len, found), np.int64))
    return centre, np.fromiter(chain.from_iterable(found), np.int64, len(centre))
