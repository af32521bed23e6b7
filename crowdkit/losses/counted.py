"""The papers' losses with a Poisson loss added, which the papers have not. It keeps counts unbiased.

`windows` and `window_weights` are those of `PoissonLoss`; other settings go to the paper's loss.
"""

from collections.abc import Sequence
from typing import Any

from torch import Tensor, nn

from crowdkit.errors import check_positive
from crowdkit.losses.generalized import GeneralizedLoss
from crowdkit.losses.point import PointLoss
from crowdkit.losses.poisson import PoissonLoss

WINDOWS, WINDOW_WEIGHTS = (32, 80, 160), (0.25, 0.25, 0.5)


class CountedLoss(nn.Module):
    def __init__(
        self,
        paper: nn.Module,
        count_weight: float,
        windows: Sequence[int],
        window_weights: Sequence[float],
        stride: int,
    ) -> None:
        super().__init__()
        check_positive(count_weight=count_weight)
        self.count_weight, self.stride = count_weight, stride
        self.counts = PoissonLoss(stride=stride, windows=windows, window_weights=window_weights)
        self.paper = paper

    def with_count(self, terms: dict[str, Tensor], count: Tensor) -> dict[str, Tensor]:
        return terms | {"total": terms["total"] + self.count_weight * count, "count": count}


class CountedPointLoss(CountedLoss):
    """For P2PNet with a count head. Like its own terms, the count's is a mean over the crop."""

    def __init__(
        self,
        *,
        count_weight: float = 3.0,
        windows: Sequence[int] = WINDOWS,
        window_weights: Sequence[float] = WINDOW_WEIGHTS,
        stride: int = 8,
        **settings: Any,
    ) -> None:
        super().__init__(PointLoss(**settings), count_weight, windows, window_weights, stride)

    def forward(
        self, points: Tensor, logits: Tensor, targets: list[Tensor], density: Tensor
    ) -> dict[str, Tensor]:
        count = self.counts(density, targets)["total"] / density[0].numel()
        return self.with_count(self.paper(points, logits, targets), count)


class CountedGeneralizedLoss(CountedLoss):
    """Like the Generalized Loss's own terms, the count's is a sum over the crop."""

    def __init__(
        self,
        *,
        count_weight: float = 0.15,
        windows: Sequence[int] = WINDOWS,
        window_weights: Sequence[float] = WINDOW_WEIGHTS,
        stride: int = 8,
        **settings: Any,
    ) -> None:
        super().__init__(
            GeneralizedLoss(stride=stride, **settings), count_weight, windows, window_weights, stride
        )

    def forward(
        self, density: Tensor, points: list[Tensor], shares: list[Tensor] | None = None
    ) -> dict[str, Tensor]:
        return self.with_count(self.paper(density, points, shares), self.counts(density, points)["total"])
