"""The pairs of a head and a point that the localisation metrics choose their matches from."""

import numpy as np
from numpy.typing import ArrayLike

from crowdkit.errors import InputError
from crowdkit.ops.neighbours import build_tree, find_pairs_within

MOST_PAIRS = 10_000_000  # in one image; more would take gigabytes
SAMPLED_HEADS = 200


def close_pairs(heads: np.ndarray, radius: ArrayLike, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """`find_pairs_within`, unless a sample of the heads shows that the pairs would be too many to hold."""
    if len(heads) * len(points) > MOST_PAIRS:
        step = max(1, len(heads) // SAMPLED_HEADS)
        radii = np.broadcast_to(radius, len(heads))
        near = build_tree(points).query_ball_point(heads[::step], radii[::step], return_length=True)
        if near.mean() * len(heads) > MOST_PAIRS:
            x, y = heads[::step][near.argmax()]
            raise InputError(
                f"In an image with {len(heads):,} heads, {near.max():,} points lie on the one at "
                f"({x:g}, {y:g}). The limit is {MOST_PAIRS:,} pairs of a head and a point near it. "
                "Are the coordinates right?"
            )
    return find_pairs_within(heads, radius, points)
