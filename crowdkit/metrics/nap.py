"""Density-normalised average precision (Song et al., ICCV 2021). docs/metrics.md lists our open choices."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from crowdkit.metrics.close_pairs import close_pairs
from crowdkit.ops.neighbours import as_points, mean_neighbour_distance

DELTAS = np.arange(1, 11) / 20
RECALL_LEVELS = np.arange(101) / 100
LONE_HEAD_SPACING = 32.0  # pixels, for a head with no neighbour to measure against
MIN_SPACING = 1.0  # pixels: heads labelled several times over would otherwise be impossible to hit


def score_nap(
    points: Sequence[ArrayLike], scores: Sequence[ArrayLike], heads: Sequence[ArrayLike]
) -> dict[str, float]:
    """Rank the predictions of all images together and integrate precision over recall.

    A head's spacing is its mean distance to its three nearest heads. In order of falling score, each
    prediction claims the free head with the least distance / spacing, if that is below delta.

    Args:
        points: Predictions [N,2] for each image, in pixels.
        scores: Their confidences [N] for each image.
        heads: True positions [M,2] for each image.

    Returns:
        `nap_0.05` to `nap_0.50` and their mean, `nap`, as fractions of 1. All are 0 if there is no head.
    """
    pooled_scores, pooled_hits, total_heads = [np.empty(0)], [np.empty(0, dtype=np.int64)], 0
    for image_points, image_scores, image_heads in zip(points, scores, heads, strict=True):
        predicted, true = as_points(image_points), as_points(image_heads)
        confidence = np.asarray(image_scores, dtype=np.float64)
        if confidence.shape != (len(predicted),) or not np.isfinite(confidence).all():
            raise ValueError("Each point needs one finite score.")
        ranking = np.argsort(-confidence, kind="stable")
        pooled_scores.append(confidence[ranking])
        pooled_hits.append(_claim_heads(predicted[ranking], true))
        total_heads += len(true)

    confidence, hits = np.concatenate(pooled_scores), np.concatenate(pooled_hits)
    ascending = np.sort(confidence)
    confidence, hits = confidence[hits > 0], hits[hits > 0]
    # Equal scores pass a threshold together, which makes the curve independent of the order of the images.
    passing = len(ascending) - np.searchsorted(ascending, confidence)
    by_delta = {
        f"nap_{delta:.2f}": _average_precision(passing[hits & (1 << bit) > 0], total_heads)
        for bit, delta in enumerate(DELTAS)
    }
    return {"nap": sum(by_delta.values()) / len(by_delta), **by_delta}


def _claim_heads(ranked: np.ndarray, heads: np.ndarray) -> np.ndarray:
    """Play out the claims for all deltas in one pass: bit i of result [N] marks a hit at `DELTAS[i]`."""
    spacing = np.maximum(mean_neighbour_distance(heads, alone=LONE_HEAD_SPACING), MIN_SPACING)
    head, point = close_pairs(heads, DELTAS[-1] * spacing, ranked)
    distance = np.linalg.norm(ranked[point] - heads[head], axis=1) / spacing[head]
    close_enough = (1 << len(DELTAS)) - (1 << np.searchsorted(DELTAS, distance, side="right"))

    hits, claimed = [0] * len(ranked), [0] * len(heads)
    order = np.lexsort((distance, point))
    for p, h, deltas in zip(*(column[order].tolist() for column in (point, head, close_enough)), strict=True):
        if won := deltas & ~(hits[p] | claimed[h]):
            hits[p] |= won
            claimed[h] |= won
    return np.array(hits, dtype=np.int64)


def _average_precision(passing: np.ndarray, total_heads: int) -> float:
    """Interpolate precision at 101 recalls, given how many predictions score at least as high as each hit."""
    found = np.arange(1, len(passing) + 1)
    precision = np.append(found / np.sort(passing), 0.0)
    best_from_here = np.maximum.accumulate(precision[::-1])[::-1]
    return float(best_from_here[np.searchsorted(found / max(total_heads, 1), RECALL_LEVELS)].mean())
