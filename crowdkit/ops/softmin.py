"""The two soft minima of a Sinkhorn step: as kernel products, and in the log domain.

Costs are [G, M, N] for G crops, M heads and N cells. Values per cell are [G, 1, N], per head [G, 1, M].
"""

import math

import torch
from torch import Tensor


def bounded_exp_(values: Tensor, temperature: Tensor | float = 1.0) -> Tensor:
    """exp(values / temperature) in place, kept above underflow and small enough to be squared.

    On a CPU, an exponential that underflows is many times slower, and base two is faster than base e.
    """
    limits = torch.finfo(values.dtype)
    exponents = values.mul_(math.log2(math.e) / temperature)
    return exponents.clamp_(math.log2(limits.tiny) + 1, math.log2(limits.max) / 2 - 1).exp2_()


class LogSoftmin:
    """Soft minima with one exponential per pair and call: right for any input, but slow."""

    def __init__(self, cost: Tensor, cell_mass: Tensor, head_mass: Tensor) -> None:
        self.cost = cost
        self.log_cell_mass = cell_mass.log()
        self.log_head_mass = head_mass.log()
        self.pairs = torch.empty_like(cost)
        self.epsilon: Tensor | float = 1.0

    def reset(self, epsilon: Tensor | float, g: Tensor) -> None:
        """Prepare for calls at `epsilon` (a number or [G, 1, 1]) with head potentials near `g`."""
        self.epsilon = epsilon

    def halve_epsilon(self) -> None:
        self.epsilon = self.epsilon / 2

    def over_heads(self, g: Tensor) -> Tensor:
        """-epsilon log sum_j mass_j exp((g_j - cost_ij) / epsilon), for each cell i."""
        return self._reduce((g + self.epsilon * self.log_head_mass).mT, dim=1)

    def over_cells(self, f: Tensor) -> Tensor:
        """-epsilon log sum_i mass_i exp((f_i - cost_ij) / epsilon), for each head j."""
        return self._reduce(f + self.epsilon * self.log_cell_mass, dim=2).mT

    def _reduce(self, potential: Tensor, dim: int) -> Tensor:
        peak = self._fill_pairs(potential, dim)
        return -peak - self.epsilon * self.pairs.sum(dim, keepdim=True).log_()

    def _fill_pairs(self, potential: Tensor, dim: int) -> Tensor:
        """Set the pairs to exp((potential - cost - peak) / epsilon), at most 1 along `dim`; return the peak."""
        peak = torch.sub(potential, self.cost, out=self.pairs).amax(dim, keepdim=True)
        bounded_exp_(self.pairs.sub_(peak), self.epsilon)
        return peak


class KernelSoftmin(LogSoftmin):
    """The same minima as products of a vector with one kernel, which serves both directions.

    The kernel absorbs the potentials given to `reset`, so it stays in range while they stay near.
    `underflowed` tells afterwards whether they strayed too far for the results to be trusted.
    """

    def __init__(self, cost: Tensor, cell_mass: Tensor, head_mass: Tensor) -> None:
        super().__init__(cost, cell_mass, head_mass)
        self.smallest_log_sum = cost.new_zeros(())

    def reset(self, epsilon: Tensor | float, g: Tensor) -> None:
        self.epsilon = epsilon
        self.absorbed_g = g
        self.absorbed_f = self._fill_pairs(g.mT, dim=1).neg_()

    def halve_epsilon(self) -> None:
        super().halve_epsilon()
        self.pairs.square_()

    def over_heads(self, g: Tensor) -> Tensor:
        return self.absorbed_f - self._soft_maximum(g - self.absorbed_g, self.log_head_mass, self.pairs)

    def over_cells(self, f: Tensor) -> Tensor:
        return self.absorbed_g - self._soft_maximum(f - self.absorbed_f, self.log_cell_mass, self.pairs.mT)

    def underflowed(self) -> bool:
        """Whether terms lost to underflow could have exceeded any sum's rounding error."""
        limits = torch.finfo(self.cost.dtype)
        return bool(self.smallest_log_sum < math.log(max(self.cost.shape[1:]) * limits.tiny / limits.eps))

    def _soft_maximum(self, drift: Tensor, log_mass: Tensor, kernel: Tensor) -> Tensor:
        exponents = drift.div_(self.epsilon).add_(log_mass)
        peak = exponents.amax(2, keepdim=True)
        log_sums = torch.bmm(bounded_exp_(exponents.sub_(peak)), kernel).log_()
        self.smallest_log_sum = self.smallest_log_sum.minimum(log_sums.amin())
        return log_sums.add_(peak).mul_(self.epsilon)
