"""The Bayesian loss: each head should expect one person from the cells around it."""

import torch
from torch import Tensor

from crowdkit.errors import check_positive
from crowdkit.losses.density_loss import DensityLoss
from crowdkit.ops.cell_grid import CellGrid
from crowdkit.ops.head_groups import HeadGroup, group_heads
from crowdkit.ops.softmin import bounded_exp


class BayesianLoss(DensityLoss):
    """Ma et al., "Bayesian Loss for Crowd Count Estimation with Point Supervision", ICCV 2019.

    The terms are `heads` and `background`: absolute errors of expected counts, averaged over crops.

    Args:
        stride: pixels per cell.
        sigma: standard deviation of each head's likelihood, in pixels.
        background_ratio: the background claims cells farther from every head than
            sqrt(background_ratio * the crop's short side) pixels. The authors use the image's short
            side, which is a ratio of the image's side to the crop's.
    """

    def __init__(self, *, stride: int = 8, sigma: float = 8.0, background_ratio: float = 1.0) -> None:
        super().__init__(stride)
        check_positive(sigma=sigma, background_ratio=background_ratio)
        self.sigma = sigma
        self.background_ratio = background_ratio

    def terms(self, density: Tensor, points: list[Tensor], shares: Tensor) -> dict[str, Tensor]:
        grid = CellGrid.of(density, self.stride)
        mass = density.flatten(2)
        heads = mass.new_zeros(())
        background_part = torch.ones_like(mass)
        for group in group_heads(points, mass.shape[2]):
            head_likelihood, background_likelihood = self._likelihoods(grid, group)
            evidence = torch.bmm(group.present, head_likelihood) + background_likelihood
            expected = torch.bmm(mass[group.crops] / evidence, head_likelihood.mT)
            heads = heads + ((expected - shares[group.heads][:, None]).abs() * group.present).sum()
            background_part[group.crops] = background_likelihood / evidence
        heads, background = heads / len(density), (mass * background_part).sum() / len(density)
        return {"heads": heads, "background": background, "total": heads + background}

    def _likelihoods(self, grid: CellGrid, group: HeadGroup) -> tuple[Tensor, Tensor]:
        """Of each cell under the heads [G, M, N] and the background [G, 1, N], relative to its likeliest."""
        to_heads = grid.squared_distances(group.points).flatten(2)
        to_nearest_head = to_heads.amin(1, keepdim=True)
        short_side = min(len(grid.x), len(grid.y)) * self.stride
        to_background = (self.background_ratio * short_side) ** 2 / (to_nearest_head + 1e-5)
        nearest, temperature = to_nearest_head.minimum(to_background), -2 * self.sigma**2
        head_likelihood = bounded_exp(to_heads.sub_(nearest), temperature, out=to_heads)
        return head_likelihood, bounded_exp(to_background - nearest, temperature)
