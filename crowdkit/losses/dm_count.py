"""DM-Count: the error of the count, and balanced optimal transport between the normalised maps."""

import torch
from torch import Tensor

from crowdkit.errors import check_non_negative, check_positive
from crowdkit.losses.density_loss import MIN_COUNT, DensityLoss
from crowdkit.ops.cell_grid import CellGrid
from crowdkit.ops.density_targets import count_targets
from crowdkit.ops.head_groups import HeadGroup, group_heads
from crowdkit.ops.ranks import rank_count
from crowdkit.ops.sinkhorn import balanced_sinkhorn
from crowdkit.ops.upload import upload

# Also caps the potentials. Uncapped, those of cells far from every head drown the count's gradient.
_GUARD = 1e-16


class DMCountLoss(DensityLoss):
    """Wang et al., "Distribution Matching for Crowd Counting", NeurIPS 2020.

    The terms are `count` and `variation`, averaged over crops, and `transport`, summed over them.

    Args:
        stride: pixels per cell.
        transport_weight: weight of the transport term.
        variation_weight: weight of the total variation term.
        epsilon: entropic regulariser, in squared pixels.
        iterations: Sinkhorn iterations.
    """

    def __init__(
        self,
        *,
        stride: int = 8,
        transport_weight: float = 0.1,
        variation_weight: float = 0.01,
        epsilon: float = 10.0,
        iterations: int = 100,
    ) -> None:
        super().__init__(stride)
        check_non_negative(transport_weight=transport_weight, variation_weight=variation_weight)
        check_positive(epsilon=epsilon, iterations=iterations)
        self.transport_weight = transport_weight
        self.variation_weight = variation_weight
        self.epsilon = epsilon
        self.iterations = iterations

    def terms(self, density: Tensor, points: list[Tensor], shares: Tensor) -> dict[str, Tensor]:
        mass = density.flatten(2)
        predicted = mass.sum(2, keepdim=True)
        true = upload([len(crop) for crop in points], mass).view_as(predicted)
        count = (predicted - true).abs().mean()

        # A map without mass counts as uniform, and learns from the count alone.
        mass = torch.where(predicted > MIN_COUNT, mass, 1)
        distribution = mass / mass.sum(2, keepdim=True)
        target = count_targets(points, density.shape[2:], self.stride).flatten(2)
        variation = (true * distribution - target).abs().sum() / len(density)

        grid = CellGrid.of(density, self.stride)
        transport = mass.new_zeros(())
        for group in group_heads(points, mass.shape[2]):
            transport = transport + self._transport(distribution[group.crops], grid, group)
        transport = transport * rank_count()  # the ranks are averaged, and this is a sum over the whole batch

        total = count + self.transport_weight * transport + self.variation_weight * variation
        return {"count": count, "transport": transport, "variation": variation, "total": total}

    def _transport(self, distribution: Tensor, grid: CellGrid, group: HeadGroup) -> Tensor:
        """The dual value, summed over crops. With constant potentials, its gradient is the paper's."""
        cost = grid.squared_distances(group.points).flatten(2)
        head_mass = group.present / group.present.sum(2, keepdim=True)
        f, g = balanced_sinkhorn(
            cost, distribution, head_mass, epsilon=self.epsilon, iterations=self.iterations, guard=_GUARD
        )
        beta = self._scaling_potential(f, distribution.detach())
        alpha = self._scaling_potential(g, head_mass)
        return (beta * distribution).sum() + (alpha * head_mass).sum()

    def _scaling_potential(self, potential: Tensor, mass: Tensor) -> Tensor:
        """Take the mass into a potential, as the paper does: its plan is exp((alpha + beta - cost) / eps)."""
        return self.epsilon * (mass * (potential / self.epsilon).exp() + _GUARD).log()
