"""P2PNet's loss for the proposals, and a Poisson loss for a count head beside them."""

from collections.abc import Sequence
from typing import Any

from torch import Tensor, nn

from crowdkit.errors import check_positive
from crowdkit.losses.point import PointLoss
from crowdkit.losses.poisson import PoissonLoss


class PointAndCountLoss(nn.Module):
    """Takes the settings of `PointLoss`, and those of `PoissonLoss` for the counts.

    Args:
        count_weight: Weight of the Poisson loss per cell, so that it means the same at any crop size.
    """

    def __init__(
        self,
        *,
        count_weight: float,
        windows: Sequence[int],
        window_weights: Sequence[float],
        stride: int = 8,
        **points: Any,
    ) -> None:
        super().__init__()
        check_positive(count_weight=count_weight)
        self.count_weight = count_weight
        self.points = PointLoss(**points)
        self.counts = PoissonLoss(stride=stride, windows=windows, window_weights=window_weights)

    def forward(
        self, points: Tensor, logits: Tensor, targets: list[Tensor], density: Tensor
    ) -> dict[str, Tensor]:
        terms = self.points(points, logits, targets)
        count = self.counts(density, targets)["total"] / density[0].numel()
        return terms | {"total": terms["total"] + self.count_weight * count, "count": count}
