"""Where the cells of a density map lie, and how far they are from heads."""

from dataclasses import dataclass

import torch
from torch import Tensor

from crowdkit.ops.allocation import large_empty


@dataclass(frozen=True)
class CellGrid:
    """The [W] horizontal and [H] vertical positions of a map's cells."""

    x: Tensor
    y: Tensor

    @classmethod
    def of(cls, density: Tensor, spacing: float, offset: float = 0.5) -> "CellGrid":
        """Place cell k of a [..., H, W] map at (k + offset) * spacing; an offset of 0.5 is its centre."""
        y, x = (torch.arange(side, dtype=density.dtype, device=density.device) for side in density.shape[-2:])
        return cls((x + offset) * spacing, (y + offset) * spacing)

    def squared_distances(self, points: Tensor) -> Tensor:
        """[G, M, 2] points -> [G, M, H, W], in one pass over the result."""
        across = (points[..., :1] - self.x).square_()
        down = (points[..., 1:] - self.y).square_()
        result = large_empty((*down.shape, len(self.x)), points)
        return torch.add(down[..., :, None], across[..., None, :], out=result)

    def diameter(self, points: Tensor) -> Tensor:
        """[G, M, 2] points -> [G] diagonals of the box around both cells and points."""
        low = points.amin(1).minimum(torch.stack([self.x[0], self.y[0]]))
        high = points.amax(1).maximum(torch.stack([self.x[-1], self.y[-1]]))
        return (high - low).norm(dim=1)
