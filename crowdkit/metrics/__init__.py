"""Scores of counts and positions."""

from crowdkit.lazy import lazy_exports

_HOMES = {
    "score_counts": "counting",
    "score_matches": "localisation",
    "score_nap": "localisation",
}
__all__ = list(_HOMES)
__getattr__ = lazy_exports(__name__, _HOMES)
