"""Algorithms without parameters: tensors in, tensors out."""

from crowdkit.lazy import lazy_exports

_HOMES = {
    "match_points": "matching",
    "rerank": "reranking",
    "reranked_blocks": "reranking",
}
__all__ = list(_HOMES)
__getattr__ = lazy_exports(__name__, _HOMES)
