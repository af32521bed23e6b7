"""Weighted sums over either side of a [G, M, N] kernel, for G crops, M heads and N cells.

A CPU gives each matrix of a batch to one thread, so the kernel of a lone crop is cut into a batch of slices.
"""

import math

import torch
from torch import Tensor

MIN_SLICED_PAIRS = 2**20  # below this, the extra calls cost more than the threads save


def sum_over_heads(weights: Tensor, kernel: Tensor) -> Tensor:
    """[G, 1, M] weights to [G, 1, N] sums."""
    if (slices := _slices(kernel)) == 1:
        return torch.bmm(weights, kernel)
    return torch.bmm(weights.view(slices, 1, -1), kernel.view(slices, -1, kernel.shape[2])).sum(
        0, keepdim=True
    )


def sum_over_cells(weights: Tensor, kernel: Tensor) -> Tensor:
    """[G, 1, N] weights to [G, 1, M] sums."""
    if (slices := _slices(kernel)) == 1:
        return torch.bmm(weights, kernel.mT)
    return torch.bmm(weights.expand(slices, 1, -1), kernel.view(slices, -1, kernel.shape[2]).mT).view(
        1, 1, -1
    )


def head_multiple(device: torch.device) -> int:
    """Pad the number of heads to a multiple of this, for the slices to be equal."""
    return math.gcd(torch.get_num_threads(), 8) if device.type == "cpu" else 1


def _slices(kernel: Tensor) -> int:
    worth_slicing = len(kernel) == 1 and kernel.numel() >= MIN_SLICED_PAIRS
    return math.gcd(kernel.shape[1], head_multiple(kernel.device)) if worth_slicing else 1
