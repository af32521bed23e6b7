"""The Generalized Loss: unbalanced optimal transport from a density map to the heads."""

import torch
from torch import Tensor

from crowdkit.errors import InputError, check_choice, check_non_negative, check_positive
from crowdkit.losses.density_loss import (
    MIN_COUNT,
    DensityLoss,
)
from crowdkit.ops.cell_grid import CellGrid
from crowdkit.ops.head_groups import HeadGroup, group_heads
from crowdkit.ops.kernel_products import sum_over_cells, sum_over_heads
from crowdkit.ops.ranks import rank_count
from crowdkit.ops.sinkhorn import Transport, unbalanced_sinkhorn
from crowdkit.ops.softmin import bounded_exp
from crowdkit.ops.upload import upload

COSTS = ("perspective", "exponential", "euclidean", "squared_euclidean")
NORMS = {"l1": torch.abs, "l2": torch.square}
_LOG_GUARD = 1e-20


class GeneralizedLoss(DensityLoss):
    """Wan, Liu and Chan, "A Generalized Loss Function for Crowd Counting and Localization", CVPR 2021.

    Follows the authors' code where it differs from the paper; see docs/density-losses.md. Lengths are
    fractions of the crop's longer side. The terms are `transport`, `pixel`, `point` and `entropy`.

    Args:
        stride: pixels per cell.
        cost: of moving mass from a cell to a head, one of `COSTS`.
        cell_offset: where in its cell the mass lies; 0.5 is the centre and 1.0 the official grid.
        epsilon: entropic blur, and the weight of the entropy term.
        rho: how dear it is to create or destroy mass instead of moving it.
        tau: weight of the pixel and point terms.
        eta: length scale of the exponential cost.
        decay: ratio between successive epsilons of the solver; 0.5 is the fastest per step.
        pixel_norm: "l1" or "l2", on the gap between each cell's density and the mass that it sends.
        point_norm: "l1" or "l2", on the gap between 1 and the mass that each head receives.
    """

    def __init__(
        self,
        *,
        stride: int = 8,
        cost: str = "perspective",
        cell_offset: float = 0.5,
        epsilon: float = 0.01,
        rho: float = 0.5,
        tau: float = 0.1,
        eta: float = 0.6,
        decay: float = 0.5,
        pixel_norm: str = "l2",
        point_norm: str = "l1",
    ) -> None:
        super().__init__(stride)
        check_choice("cost", cost, COSTS)
        check_choice("pixel_norm", pixel_norm, NORMS)
        check_choice("point_norm", point_norm, NORMS)
        check_positive(epsilon=epsilon, rho=rho, eta=eta)
        check_non_negative(tau=tau)
        if not 0 <= cell_offset <= 1:
            raise InputError(f"cell_offset must be from 0 to 1 (0.5 is the centre), not {cell_offset}.")
        if not 0 < decay < 1:
            raise InputError(f"decay must be between 0 and 1, such as 0.5, not {decay}.")
        self.cost = cost
        self.cell_offset = cell_offset
        self.epsilon = epsilon
        self.rho = rho
        self.tau = tau
        self.eta = eta
        self.decay = decay
        self.pixel_norm = pixel_norm
        self.point_norm = point_norm

    def terms(self, density: Tensor, points: list[Tensor], shares: Tensor) -> dict[str, Tensor]:
        longer_side = max(density.shape[2:])
        grid = CellGrid.of(density, 1 / longer_side, self.cell_offset)
        points = [crop / (longer_side * self.stride) for crop in points]
        mass = density.flatten(2)
        predicted, true = mass.sum((1, 2)), upload([len(crop) for crop in points], mass)

        # Without heads or without mass there is no plan, and the error of the count stands in.
        has_plan = (true > 0) & (predicted > MIN_COUNT)
        count_error = ((predicted - true).abs() * ~has_plan).sum()
        sums = count_error * upload([1, 1, 1, 0], mass)
        mass = torch.where(has_plan[:, None, None], mass, 1 / mass.shape[2])
        for group in group_heads(points, mass.shape[2]):
            sums = sums + (self._plan_terms(mass[group.crops], grid, group) * has_plan[group.crops]).sum(1)

        transport, pixel, point = sums[:3] / len(density)
        entropy = sums[3] * rank_count()  # the ranks are averaged, and this is a sum over the whole batch
        total = transport + self.tau * (pixel + point) + self.epsilon * entropy
        return {"transport": transport, "pixel": pixel, "point": point, "entropy": entropy, "total": total}

    def _plan_terms(self, mass: Tensor, grid: CellGrid, group: HeadGroup) -> Tensor:
        """The four terms of each crop, [4, G], for [G, 1, N] mass. Potentials count as constants."""
        present = group.present
        cost = self._costs(grid, group.points).flatten(2)
        plan = unbalanced_sinkhorn(
            cost,
            mass,
            present,
            grid.diameter(group.points),
            epsilon=self.epsilon,
            rho=self.rho,
            decay=self.decay,
        )
        cell_value, head_value = (1 - bounded_exp(-potential, self.rho) for potential in (plan.f, plan.g))
        dual_value = (mass * cell_value).sum(2) + (present * head_value).sum(2)
        transport = (self.rho + self.epsilon / 2) * dual_value

        # The plan itself is never formed, only its sums over heads and over cells.
        row_sums = sum_over_heads(plan.head_scaling, plan.kernel)
        scaled_mass = mass * plan.cell_scaling
        sent, received = scaled_mass * row_sums, sum_over_cells(scaled_mass, plan.kernel) * plan.head_scaling
        pixel = NORMS[self.pixel_norm](sent.detach() - mass).sum(2)
        point = (NORMS[self.point_norm](received - 1) * present).sum(2)

        # A cell's row of the plan has the same entropy as `spread` equal entries with the same sum.
        heads = present.sum(2, keepdim=True)
        spread = self._spread(plan, row_sums, cost).clamp(min=1).minimum(heads)
        entry = sent / spread + _LOG_GUARD
        entropy = (spread * entry * entry.log() / heads).mean(2)
        return torch.stack([transport, pixel, point, entropy])[..., 0]

    def _spread(self, plan: Transport, row_sums: Tensor, cost: Tensor) -> Tensor:
        """The perplexity of each cell's choice of head, [G, 1, N]. Overwrites `cost`."""
        weighted_slack = sum_over_heads(plan.head_scaling, cost.sub_(plan.g.mT).mul_(plan.kernel))
        mean_slack = weighted_slack / row_sums - plan.f
        return ((row_sums * plan.cell_scaling).log() + mean_slack / self.epsilon).exp()

    def _costs(self, grid: CellGrid, points: Tensor) -> Tensor:
        """[G, M, 2] points -> [G, M, H, W]."""
        squared_distances = grid.squared_distances(points)
        if self.cost == "squared_euclidean":
            return squared_distances
        distances = squared_distances.sqrt_()
        if self.cost == "euclidean":
            return distances
        if self.cost == "exponential":
            return bounded_exp(distances, self.eta, out=distances).sub_(1)
        mean_height = (points[..., 1:] + grid.y) / 2
        return bounded_exp(distances, 0.5 + 0.2 * mean_height[..., None], out=distances).sub_(1)
