"""The papers' losses with a Poisson loss added, which the papers have not. It keeps counts unbiased.

`windows` and `window_weights` are those of `PoissonLoss`; other settings go to the paper's loss.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any

from torch import Tensor, nn

from crowdkit.errors import check_positive
from crowdkit.losses.generalized import GeneralizedLoss
from crowdkit.losses.point import PointLoss
from crowdkit.losses.poisson import PoissonLoss


class CountedLoss(nn.Module, ABC):
    def __init__(
        self,
        *,
        count_weight: float,
        windows: Sequence[int],
        window_weights: Sequence[float],
        stride: int = 8,
        **paper: Any,
    ) -> None:
        super().__init__()
        check_positive(count_weight=count_weight)
        self.count_weight = count_weight
        self.counts = PoissonLoss(stride=stride, windows=windows, window_weights=window_weights)
        self.paper = self.build(stride, paper)

    @abstractmethod
    def build(self, stride: int, settings: dict[str, Any]) -> nn.Module: ...

    def with_count(self, terms: dict[str, Tensor], count: Tensor) -> dict[str, Tensor]:
        return terms | {"total": terms["total"] + self.count_weight * count, "count": count}


class CountedPointLoss(CountedLoss):
    """For P2PNet with a count head. Like its own terms, the count's is a mean over the crop."""

    def build(self, stride: int, settings: dict[str, Any]) -> nn.Module:
        return PointLoss(**settings)

    def forward(
        self, points: Tensor, logits: Tensor, targets: list[Tensor], density: Tensor
    ) -> dict[str, Tensor]:
        count = self.counts(density, targets)["total"] / density[0].numel()
        return self.with_count(self.paper(points, logits, targets), count)


class CountedGeneralizedLoss(CountedLoss):
    """Like the Generalized Loss's own terms, the count's is a sum over the crop."""

    def build(self, stride: int, settings: dict[str, Any]) -> nn.Module:
        return GeneralizedLoss(stride=stride, **settings)

    def forward(
        self, density: Tensor, points: list[Tensor], shares: list[Tensor] | None = None
    ) -> dict[str, Tensor]:
        return self.with_count(self.paper(density, points, shares), self.counts(density, points)["total"])
