"""Scores of counts, positions and retrieval."""

from crowdkit.lazy import lazy_exports

_HOMES = {
    "score_counts": "counting",
    "score_matches": "localisation",
    "score_nap": "nap",
    "score_retrieval": "retrieval",
    "score_embeddings": "retrieval",
    "rank_matches": "retrieval",
    "distance_blocks": "retrieval",
}
__all__ = list(_HOMES)
__getattr__ = lazy_exports(__name__, _HOMES)
