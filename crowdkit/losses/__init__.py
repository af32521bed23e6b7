"""Plain modules that return named terms; `total` is the one to minimise."""

from crowdkit.lazy import lazy_exports

_HOMES = {
    "BayesianLoss": "bayesian",
    "CountedGeneralizedLoss": "counted",
    "CountedPointLoss": "counted",
    "DMCountLoss": "dm_count",
    "EuclideanSSIMLoss": "exemplar",
    "GeneralizedLoss": "generalized",
    "PixelLoss": "pixel",
    "PointLoss": "point",
    "PoissonLoss": "poisson",
    "ReidLoss": "reid",
    "RelativePoissonLoss": "exemplar",
}
__all__ = list(_HOMES)
__getattr__ = lazy_exports(__name__, _HOMES)
