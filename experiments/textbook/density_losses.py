"""The Bayesian loss and DM-Count, one crop at a time with dense matrices."""

import torch
from torch import Tensor

from experiments.textbook.generalized_loss import cell_positions


def squared_distances(density: Tensor, heads: Tensor, stride: int) -> Tensor:
    """[M, H * W] in squared pixels."""
    return (heads[:, None] - cell_positions(density) * stride).square().sum(2)


def dense_bayesian_loss(
    density: Tensor, points: list[Tensor], shares: list[Tensor], stride: int, sigma: float, ratio: float
) -> Tensor:
    short_side = min(density.shape[2:]) * stride
    total = density.new_zeros(())
    for mass, heads, share in zip(density.flatten(1), points, shares, strict=True):
        if len(heads) == 0:
            total = total + mass.sum()
            continue
        to_heads = squared_distances(density, heads, stride)
        to_background = (ratio * short_side) ** 2 / (to_heads.amin(0, keepdim=True) + 1e-5)
        posterior = (-torch.cat([to_heads, to_background]) / (2 * sigma**2)).softmax(0)
        total = total + (posterior @ mass - torch.cat([share, share.new_zeros(1)])).abs().sum()
    return total / len(density)


def dense_dm_count_potential(density: Tensor, heads: Tensor, stride: int, iterations: int) -> Tensor:
    """The cells' dual potential for one [H, W] map, by Sinkhorn's matrix scaling."""
    epsilon, guard = 10, 1e-16
    kernel = (-squared_distances(density, heads, stride) / epsilon).exp()
    cell_mass = density.flatten() / density.sum()
    head_scaling = head_mass = torch.ones_like(heads[:, 0]) / len(heads)
    for _ in range(iterations):
        cell_scaling = cell_mass / (head_scaling @ kernel + guard)
        head_scaling = head_mass / (kernel @ cell_scaling + guard)
    return epsilon * (cell_scaling + guard).log().view_as(density)
