"""Count, locate and re-identify people in crowds."""

from crowdkit.lazy import lazy_exports

_HOMES = {
    "Gallery": "inference.gallery",
    "load": "inference.loading",
    "losses": "losses",
    "metrics": "metrics",
    "ops": "ops",
}
__all__ = list(_HOMES)
__getattr__ = lazy_exports(__name__, _HOMES)
