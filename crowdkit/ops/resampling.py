"""Resampling of [..., H, W] maps in operations that every device, and ONNX, has.

On Apple's MPS, torch's own forms fail or give wrong values in some of the supported releases.
"""

import torch
from torch import Tensor
from torch.nn import functional as F


def sample_within(maps: Tensor, grid: Tensor) -> Tensor:
    """`grid_sample` with border padding: a place beyond the outer cells' centres takes their value."""
    height, width = maps.shape[2:]
    x = grid[..., 0].clamp(1 / width - 1, 1 - 1 / width)
    y = grid[..., 1].clamp(1 / height - 1, 1 - 1 / height)
    return F.grid_sample(maps, torch.stack([x, y], dim=-1), align_corners=False)


def pooling_spans(length: int, count: int) -> list[slice]:
    """The cells under each output of adaptive pooling. They overlap unless `count` divides `length`."""
    return [slice(n * length // count, ((n + 1) * length + count - 1) // count) for n in range(count)]


def average_pool(maps: Tensor, height: int, width: int) -> Tensor:
    """`adaptive_avg_pool2d`."""
    if maps.shape[-2] != height:
        maps = torch.stack(
            [maps[..., rows, :].mean(-2) for rows in pooling_spans(maps.shape[-2], height)], -2
        )
    if maps.shape[-1] != width:
        maps = torch.stack([maps[..., span].mean(-1) for span in pooling_spans(maps.shape[-1], width)], -1)
    return maps


def resize_bicubic(maps: Tensor, height: int, width: int) -> Tensor:
    """`interpolate` with the bicubic mode and antialiasing."""
    down = _bicubic_weights(maps.shape[-2], height, maps)
    across = _bicubic_weights(maps.shape[-1], width, maps)
    with torch.autocast(maps.device.type, enabled=False):
        return down @ maps @ across.T


def _bicubic_weights(before: int, after: int, like: Tensor) -> Tensor:
    """[after, before]: Keys's kernel with a = -0.5, widened when it shrinks."""
    old, new = (torch.arange(count, dtype=like.dtype, device=like.device) + 0.5 for count in (before, after))
    scale = before / after
    x = ((old - scale * new[:, None]).abs() / max(scale, 1)).clamp(max=2)
    weights = torch.where(x < 1, 1.5 * x**3 - 2.5 * x**2 + 1, -0.5 * x**3 + 2.5 * x**2 - 4 * x + 2)
    return weights / weights.sum(1, keepdim=True)
