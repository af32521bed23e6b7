"""Squared error against a map with a Gaussian at each head."""

from torch import Tensor

from crowdkit.errors import check_positive
from crowdkit.losses.density_loss import DensityLoss
from crowdkit.ops.density_targets import gaussian_targets


class PixelLoss(DensityLoss):
    """The squared error, summed over cells and averaged over crops; `total` is the only term.

    Args:
        stride: pixels per cell.
        sigma: standard deviation of each head's Gaussian, in pixels.
    """

    def __init__(self, *, stride: int = 8, sigma: float = 8.0) -> None:
        super().__init__(stride)
        check_positive(sigma=sigma)
        self.sigma = sigma

    def terms(self, density: Tensor, points: list[Tensor], shares: Tensor) -> dict[str, Tensor]:
        target = gaussian_targets(points, density.shape[2:], self.stride, self.sigma)
        return {"total": (density - target).square().sum() / len(density)}
