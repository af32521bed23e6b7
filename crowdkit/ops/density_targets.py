"""Heads drawn on the cells of a density map. Heads outside the map are left out; its border is inside."""

from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence


def count_targets(points: Sequence[Tensor], shape: Sequence[int], stride: int) -> Tensor:
    """Heads per cell, [B, 1, H, W], from a list of [N, 2] points in pixels and the map's (H, W)."""
    height, width = shape
    x, y, inside = _in_cells(points, shape, stride)
    cells = y.long().clamp(0, height - 1) * width + x.long().clamp(0, width - 1)
    counts = x.new_zeros(len(points), height * width).scatter_add_(1, cells, inside.to(x.dtype))
    return counts.view(-1, 1, height, width)


def gaussian_targets(
    points: Sequence[Tensor], shape: Sequence[int], stride: int, sigma: Tensor | float
) -> Tensor:
    """A Gaussian per head, integrated over each cell and scaled to sum to 1 within the map.

    Args:
        points: list of [N, 2] (x, y) in pixels.
        shape: the map's (H, W) in cells.
        stride: pixels per cell.
        sigma: standard deviation in pixels; a number, or [B] for one per image.

    Returns:
        [B, 1, H, W] counts per cell.
    """
    x, y, inside = _in_cells(points, shape, stride)
    spread = (sigma.to(x).view(-1, 1, 1) if isinstance(sigma, Tensor) else sigma) / stride

    def profile(centres: Tensor, cells: int) -> Tensor:
        edges = torch.arange(cells + 1, dtype=x.dtype, device=x.device)
        mass = torch.special.ndtr((edges - centres[..., None]) / spread).diff()
        return torch.where(inside[..., None], mass / mass.sum(2, keepdim=True), 0)

    with torch.autocast(x.device.type, enabled=False):
        return torch.bmm(profile(y, shape[0]).mT, profile(x, shape[1]))[:, None]


def _in_cells(points: Sequence[Tensor], shape: Sequence[int], stride: int) -> tuple[Tensor, Tensor, Tensor]:
    """Padded [B, M] coordinates in cells, and which of them are heads inside the map."""
    x, y = (pad_sequence(list(points), batch_first=True, padding_value=-1) / stride).unbind(2)
    return x, y, (x >= 0) & (x <= shape[1]) & (y >= 0) & (y <= shape[0])
