"""The two soft minima of a Sinkhorn step: in the log domain, and as kernel products.

Costs are [G, M, N] for G crops, M heads and N cells. Values per cell are [G, 1, N], per head [G, 1, M].
Exponentials are in base two, which a CPU computes faster than base e.
"""

import math
from collections.abc import Callable

import torch
from torch import Tensor

from crowdkit.ops.allocation import large_empty
from crowdkit.ops.kernel_products import sum_over_cells, sum_over_heads

_LN2 = math.log(2)
# Halvings by which the head potentials may have moved for a kernel to serve as the plan.
_MAX_PLAN_DRIFT = 30


def bounded_exp(values: Tensor, temperature: Tensor | float, out: Tensor | None = None) -> Tensor:
    """exp(values / temperature), kept above underflow and small enough to be squared. No gradient."""
    return _bounded_exp2_(torch.mul(values, 1 / (temperature * _LN2), out=out))


def _bounded_exp2_(exponents: Tensor) -> Tensor:
    # On a CPU, an exponential that underflows is several times slower.
    limits = torch.finfo(exponents.dtype)
    return exponents.clamp_(math.log2(limits.tiny) + 1, math.log2(limits.max) / 2 - 1).exp2_()


class LogSoftmin:
    """Soft minima with one exponential per pair and call: right for any input, but slow.

    Call `reset` first.
    """

    def __init__(self, cost: Tensor, cell_mass: Tensor, head_mass: Tensor) -> None:
        self.cost = cost
        self.log_cell_mass = cell_mass.log2()
        self.log_head_mass = head_mass.log2()
        self.pairs = large_empty(cost.shape, cost)

    def reset(self, epsilon: Tensor | float, g: Tensor) -> None:
        """Prepare for calls at `epsilon` (a number or [G, 1, 1]) with head potentials near `g`."""
        # The rise in cost that halves a term.
        unit = epsilon * _LN2
        self.unit = unit.to(g) if isinstance(unit, Tensor) else g.new_full((), unit)

    def halve_epsilon(self) -> None:
        self.unit = self.unit / 2

    def over_heads(self, g: Tensor) -> Tensor:
        """-epsilon log sum_j mass_j exp((g_j - cost_ij) / epsilon), for each cell i."""
        return self._reduce((g + self.unit * self.log_head_mass).mT, dim=1)

    def over_cells(self, f: Tensor) -> Tensor:
        """-epsilon log sum_i mass_i exp((f_i - cost_ij) / epsilon), for each head j."""
        return self._reduce(f + self.unit * self.log_cell_mass, dim=2).mT

    def _reduce(self, potential: Tensor, dim: int) -> Tensor:
        peak = self._fill_pairs(potential, dim)
        return -peak - self.unit * self.pairs.sum(dim, keepdim=True).log2_()

    def _fill_pairs(self, potential: Tensor, dim: int) -> Tensor:
        """Fill in exp((potential - cost - peak) / epsilon), whose maximum along `dim` is 1; return peak."""
        peak = torch.sub(potential, self.cost, out=self.pairs).amax(dim, keepdim=True)
        _bounded_exp2_(self.pairs.sub_(peak).mul_(self.unit.reciprocal()))
        return peak


class KernelSoftmin(LogSoftmin):
    """The same minima as products of a vector with one kernel, which serves both directions.

    The kernel absorbs the potentials given to `reset`, so it stays in range while they stay near.
    `underflowed` tells afterwards whether they strayed too far for the results to be trusted.
    """

    def __init__(self, cost: Tensor, cell_mass: Tensor, head_mass: Tensor) -> None:
        super().__init__(cost, cell_mass, head_mass)
        self.smallest_sum = cost.new_ones(())

    def reset(self, epsilon: Tensor | float, g: Tensor) -> None:
        super().reset(epsilon, g)
        self._absorb(g)

    def halve_epsilon(self) -> None:
        super().halve_epsilon()
        self.pairs.mul_(self.pairs)

    def over_heads(self, g: Tensor) -> Tensor:
        log_sums = self._log_product(g - self.absorbed_g, self.log_head_mass, sum_over_heads)
        return self.absorbed_f.addcmul(log_sums, self.unit, value=-1)

    def over_cells(self, f: Tensor) -> Tensor:
        log_sums = self._log_product(f - self.absorbed_f, self.log_cell_mass, sum_over_cells)
        return self.absorbed_g.addcmul(log_sums, self.unit, value=-1)

    def underflowed(self) -> bool:
        """Whether terms lost to underflow could have exceeded any sum's rounding error."""
        limits = torch.finfo(self.cost.dtype)
        # A sum of zero leads to NaN, which fails this comparison too.
        return not self.smallest_sum >= max(self.cost.shape[1:]) * limits.tiny / limits.eps

    def scalings(self, f: Tensor, g: Tensor) -> tuple[Tensor, Tensor]:
        """The factors per cell and per head that turn `pairs` into exp((f + g - cost) / epsilon)."""
        if not ((g - self.absorbed_g) / self.unit).abs().amax() <= _MAX_PLAN_DRIFT:
            self._absorb(g)
        per_cell, per_head = (f - self.absorbed_f) / self.unit, (g - self.absorbed_g) / self.unit
        return _bounded_exp2_(per_cell), per_head.exp2_()

    def _absorb(self, g: Tensor) -> None:
        self.absorbed_g = g
        self.absorbed_f = self._fill_pairs(g.mT, dim=1).neg_()

    def _log_product(
        self, drift: Tensor, log_mass: Tensor, product: Callable[[Tensor, Tensor], Tensor]
    ) -> Tensor:
        """log2 of the kernel's product with mass * exp(drift / epsilon)."""
        exponents = log_mass.addcdiv(drift, self.unit)
        peak = exponents.amax(2, keepdim=True)
        sums = product(exponents.sub_(peak).exp2_(), self.pairs)
        self.smallest_sum = self.smallest_sum.minimum(sums.amin())
        return sums.log2_().add_(peak)
