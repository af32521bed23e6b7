"""Precision, recall and F1 of predicted points, as NWPU-Crowd scores them."""

from collections.abc import Sequence
from numbers import Real

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import csr_array
from scipy.sparse.csgraph import maximum_bipartite_matching

from crowdkit.metrics.close_pairs import close_pairs
from crowdkit.ops.neighbours import as_points


def score_matches(
    points: Sequence[ArrayLike], heads: Sequence[ArrayLike], radius: float | Sequence[ArrayLike]
) -> dict[str, float]:
    """Pair as many points as possible with a head of their own, and pool the totals over all images.

    Args:
        points: Predictions [N,2] for each image, in pixels.
        heads: True positions [M,2] for each image.
        radius: How far a point may lie from its head, inclusive: one number, or [M] for each image.

    Returns:
        `true_positives`, `precision`, `recall` and `f1`. A ratio with nothing to divide by is 0.
    """
    radii = [radius] * len(heads) if isinstance(radius, Real | float) else radius
    hits = sum(
        _count_matches(as_points(image_points), as_points(image_heads), image_radius)
        for image_points, image_heads, image_radius in zip(points, heads, radii, strict=True)
    )
    predicted, true = (sum(len(as_points(image)) for image in side) for side in (points, heads))
    return {
        "true_positives": hits,
        "precision": hits / max(predicted, 1),
        "recall": hits / max(true, 1),
        "f1": 2 * hits / max(predicted + true, 1),
    }


def _count_matches(points: np.ndarray, heads: np.ndarray, radius: ArrayLike) -> int:
    pairs = close_pairs(heads, radius, points)
    graph = csr_array((np.ones(len(pairs[0]), dtype=bool), pairs), shape=(len(heads), len(points)))
    return int((maximum_bipartite_matching(graph) >= 0).sum())
