"""Entropic optimal transport between the cells of density maps and heads.

Costs are [G, M, N] for G crops, M heads and N cells. Cell masses and potentials f are [G, 1, N]; head
masses and potentials g are [G, 1, M]. Masses may be zero, but not all of a crop's on either side.
The plan is cell_mass * head_mass * exp((f + g - cost) / epsilon). Nothing here has a gradient.
"""

import math
from collections.abc import Callable

import torch
from torch import Tensor

from crowdkit.ops.softmin import KernelSoftmin, LogSoftmin

Potentials = tuple[Tensor, Tensor]

# Steps that one kernel serves before it absorbs the potentials anew.
_KERNEL_LIFETIME = 5


@torch.no_grad()
def unbalanced_sinkhorn(
    cost: Tensor,
    cell_mass: Tensor,
    head_mass: Tensor,
    diameter: Tensor,
    *,
    epsilon: float,
    rho: float,
    decay: float,
) -> Potentials:
    """Potentials (f, g) after one averaged step at each epsilon, from `diameter` [G] down by `decay`.

    The marginals are relaxed by a KL penalty of weight `rho`. As in the Generalized Loss, the schedule
    is fixed and stops short of convergence.
    """
    diameter = diameter.clamp(min=torch.finfo(cost.dtype).eps).view(-1, 1, 1)
    levels = max(0, math.ceil(math.log(epsilon / diameter.max().item(), decay)))

    def iterate(softmin: LogSoftmin) -> Potentials:
        def step(f: Tensor, g: Tensor, weight: Tensor | float) -> Potentials:
            damping = rho / (rho + softmin.epsilon)
            new_f, new_g = softmin.over_heads(g).mul_(damping), softmin.over_cells(f).mul_(damping)
            return torch.lerp(f, new_f, weight), torch.lerp(g, new_g, weight)  # type: ignore[arg-type]

        f, g = torch.zeros_like(cell_mass), torch.zeros_like(head_mass)
        softmin.reset(diameter, g)
        f, g = step(*step(f, g, 1.0), 0.5)
        for level in range(levels):
            level_epsilon = diameter * decay**level
            if decay == 0.5 and level % _KERNEL_LIFETIME:
                softmin.halve_epsilon()
            elif level:
                softmin.reset(level_epsilon, g)
            # A crop of smaller diameter has a shorter schedule, and waits for the others.
            f, g = step(f, g, (level_epsilon > epsilon).to(cost.dtype) / 2)
        softmin.reset(epsilon, g)
        return step(*step(f, g, 0.5), 1.0)

    return _solve(iterate, cost, cell_mass, head_mass)


@torch.no_grad()
def balanced_sinkhorn(
    cost: Tensor, cell_mass: Tensor, head_mass: Tensor, *, epsilon: float, iterations: int
) -> Potentials:
    """Potentials (f, g) after alternating steps from g = 0, cells first, between equal total masses."""

    def iterate(softmin: LogSoftmin) -> Potentials:
        f, g = torch.zeros_like(cell_mass), torch.zeros_like(head_mass)
        for iteration in range(iterations):
            if iteration % _KERNEL_LIFETIME == 0:
                softmin.reset(epsilon, g)
            f = softmin.over_heads(g)
            g = softmin.over_cells(f)
        return f, g

    return _solve(iterate, cost, cell_mass, head_mass)


def _solve(
    iterate: Callable[[LogSoftmin], Potentials], cost: Tensor, cell_mass: Tensor, head_mass: Tensor
) -> Potentials:
    """Iterate with kernel products, and again in the log domain if they ran out of range."""
    kernel = KernelSoftmin(cost, cell_mass, head_mass)
    potentials = iterate(kernel)
    return iterate(LogSoftmin(cost, cell_mass, head_mass)) if kernel.underflowed() else potentials
