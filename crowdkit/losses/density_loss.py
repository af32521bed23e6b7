"""What the losses on density maps share: their call, their precision and their checks."""

from abc import ABC, abstractmethod
from collections.abc import Sequence

import torch
from torch import Tensor, nn

from crowdkit.errors import InputError, check_positive

# A map that sums to less has no mass to transport.
MIN_COUNT = 1e-12


class DensityLoss(nn.Module, ABC):
    """A loss between density maps, with cells of `stride` pixels, and head positions."""

    def __init__(self, stride: int) -> None:
        super().__init__()
        check_positive(stride=stride)
        self.stride = stride

    def forward(
        self, density: Tensor, points: Sequence[Tensor], shares: Sequence[Tensor] | None = None
    ) -> dict[str, Tensor]:
        """Compute in float32, or in float64 if the density is, whatever autocast says.

        Args:
            density: [B, 1, H, W] non-negative counts per cell.
            points: for each crop, [N, 2] (x, y) in its pixels; they may lie slightly outside it.
            shares: for each crop, [N] parts of each head's square inside it; 1 if not given.
                Only the Bayesian loss uses them.

        Returns:
            Named scalar terms before weighting, and `total`, the one to minimise.
        """
        _check_shapes(density, points, shares)
        density = density.to(torch.promote_types(density.dtype, torch.float32))
        points = [crop.detach().to(density).reshape(-1, 2) for crop in points]
        all_shares = density.new_ones(sum(map(len, points))) if shares is None else torch.cat(list(shares))
        with torch.autocast(density.device.type, enabled=False):
            return self.terms(density, points, all_shares.to(density))

    @abstractmethod
    def terms(self, density: Tensor, points: list[Tensor], shares: Tensor) -> dict[str, Tensor]:
        """The terms, from checked inputs of one type and device; `shares` is concatenated over crops."""


def _check_shapes(density: Tensor, points: Sequence[Tensor], shares: Sequence[Tensor] | None) -> None:
    if density.ndim != 4 or density.shape[1] != 1 or density.numel() == 0:
        raise InputError(f"density must have shape [B, 1, H, W], not {list(density.shape)}.")
    if len(points) != len(density):
        raise InputError(f"Got {len(density)} density maps but {len(points)} sets of points; give one each.")
    for index, crop in enumerate(points):
        if crop.shape != (0,) and crop.shape[1:] != (2,):
            raise InputError(f"points[{index}] must have shape [N, 2], not {list(crop.shape)}.")
    if shares is not None and [crop.shape for crop in shares] != [crop.shape[:1] for crop in points]:
        raise InputError("shares must hold one [N] tensor for each [N, 2] tensor of points.")
