"""Re-ranking with dense N x N arrays, and retrieval scores from fully sorted lists."""

import numpy as np
from scipy.spatial.distance import cdist


def rerank_dense(query, gallery, k1=20, k2=6, weight=0.3):
    """k-reciprocal re-ranking step by step, in float64. Ties go by index, after the vector itself."""
    vectors = np.concatenate([query, gallery]).astype(np.float64)
    squared = cdist(vectors, vectors, "sqeuclidean")
    farthest = squared.max(axis=1, keepdims=True)
    distances = squared / np.where(farthest > 0, farthest, 1)
    order = np.argsort(squared - np.eye(len(vectors)), axis=1, kind="stable")

    def reciprocal_sets(k):
        nearest = [set(row) for row in order[:, : k + 1].tolist()]
        return [{j for j in row if i in nearest[j]} for i, row in enumerate(nearest)]

    wide, narrow = reciprocal_sets(k1), reciprocal_sets(round(k1 / 2))
    encodings = np.zeros_like(distances)
    for i, own in enumerate(wide):
        accepted = [narrow[c] for c in own if 3 * len(narrow[c] & own) > 2 * len(narrow[c])]
        members = list(own.union(*accepted))
        weights = np.exp(-distances[i, members])
        encodings[i, members] = weights / weights.sum()
    encodings = np.stack([encodings[row[:k2]].mean(axis=0) for row in order])

    count = len(query)
    shared = np.stack([np.minimum(row, encodings[count:]).sum(axis=1) for row in encodings[:count]])
    return (1 - weight) * (1 - shared / (2 - shared)) + weight * distances[:count, count:]


def score_sorted(distances, query_ids, gallery_ids, query_cameras=None, gallery_cameras=None):
    """The Market-1501 protocol on arrays: sort the gallery for each query, delete, then walk the list."""
    scored = []
    for query, order in enumerate(np.argsort(distances, axis=1, kind="stable")):
        same_person = gallery_ids[order] == query_ids[query]
        deleted = gallery_ids[order] == -1
        if query_cameras is not None:
            deleted |= same_person & (gallery_cameras[order] == query_cameras[query])
        ranks = np.flatnonzero(same_person[~deleted]) + 1
        if len(ranks):
            at = [j / rank for j, rank in enumerate(ranks, 1)]
            before = [(j - 1) / (rank - 1) if rank > 1 else 1 for j, rank in enumerate(ranks, 1)]
            cmc = [ranks[0] <= k for k in (1, 5, 10)]
            scored.append([*cmc, np.mean(at), np.mean(at + before), len(ranks) / ranks[-1]])
    names = ["rank1", "rank5", "rank10", "map", "map_trapezoid", "minp"]
    counts = {"queries": len(distances), "skipped_queries": len(distances) - len(scored)}
    return dict(zip(names, np.mean(scored, axis=0), strict=True)) | counts
