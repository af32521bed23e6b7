"""The two nearest-neighbour rules that the P2PNet paper compares with one-to-one matching.

Both take and return what `match_points` does, so that a loss can call any of the three. They go by distance
alone: `scores` does not affect them.
"""

from collections.abc import Sequence

import numpy as np
from torch import Tensor

from crowdkit.ops.matching import Pairs, match_each_crop
from crowdkit.ops.neighbours import build_tree


def match_nearest_proposal(
    proposals: Tensor,
    scores: Tensor,
    targets: Sequence[Tensor],
    *,
    radius: float,
) -> list[tuple[Tensor, Tensor]]:
    """Let each head take its nearest proposal, if that is at most `radius` pixels away.

    A proposal that several heads take appears once, with the closest of them.
    """

    def match(points: np.ndarray, _: np.ndarray, heads: np.ndarray) -> Pairs:
        head, proposal = _pair_with_nearest(heads, points, radius)
        proposal, closest = np.unique(proposal, return_index=True)
        return proposal, head[closest]

    return match_each_crop(match, proposals, scores, targets)


def match_nearest_head(
    proposals: Tensor,
    scores: Tensor,
    targets: Sequence[Tensor],
    *,
    radius: float,
) -> list[tuple[Tensor, Tensor]]:
    """Let each proposal take its nearest head, if that is at most `radius` pixels away. Heads may repeat."""
    return match_each_crop(
        lambda points, _, heads: _pair_with_nearest(points, heads, radius), proposals, scores, targets
    )


def _pair_with_nearest(seekers: np.ndarray, others: np.ndarray, radius: float) -> Pairs:
    """Index the seekers that have one of the others within `radius`, and the nearest such; closest first."""
    # The tree's limit is exclusive and ours is not.
    distance, nearest = build_tree(others).query(seekers, distance_upper_bound=radius + 1)
    close = np.flatnonzero(distance <= radius)
    close = close[np.argsort(distance[close], kind="stable")]
    return close, nearest[close]
