"""Entropic optimal transport between the cells of density maps and heads.

Costs are [G, M, N] for G crops, M heads and N cells. Cell masses and potentials f are [G, 1, N]; head
masses and potentials g are [G, 1, M]. Masses may be zero, but not all of a crop's on either side.
The plan is cell_mass * head_mass * exp((f + g - cost) / epsilon). Nothing here has a gradient.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch import Tensor

from crowdkit.ops.softmin import KernelSoftmin, LogSoftmin

Potentials = tuple[Tensor, Tensor]

# Epsilons, or iterations at one epsilon, that a kernel serves before it absorbs the potentials anew.
_KERNEL_LIFETIME = 5


@dataclass(frozen=True)
class Transport:
    """The potentials, and the plan in factors: cell_mass * cell_scaling * kernel * head_scaling."""

    f: Tensor
    g: Tensor
    cell_scaling: Tensor
    kernel: Tensor
    head_scaling: Tensor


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
) -> Transport:
    """The transport after one averaged step at each epsilon, from `diameter` [G] down by `decay`.

    The marginals are relaxed by a KL penalty of weight `rho`. As in the Generalized Loss, the schedule
    is fixed and stops short of convergence.
    """
    epsilons, weights = _schedule(diameter, epsilon, decay)
    dampings = rho / (rho + epsilons)
    kernel_lifetime = _KERNEL_LIFETIME if decay == 0.5 else 1

    def iterate(softmin: LogSoftmin) -> Potentials:
        f, g = torch.zeros_like(cell_mass), torch.zeros_like(head_mass)
        last_level = len(epsilons) - 1
        for level, (damping, level_weights) in enumerate(zip(dampings, weights, strict=True)):
            if level % kernel_lifetime == 0 or level == last_level:
                softmin.reset(epsilons[level], g)
            else:
                softmin.halve_epsilon()
            for weight in level_weights:
                new_f, new_g = softmin.over_heads(g).mul_(damping), softmin.over_cells(f).mul_(damping)
                f, g = f.lerp(new_f, weight), g.lerp(new_g, weight)
        return f, g

    products = KernelSoftmin(cost, cell_mass, head_mass)
    f, g = _solve(iterate, products, cell_mass, head_mass)
    cell_scaling, head_scaling = products.scalings(f, g)
    return Transport(f, g, cell_scaling, products.pairs, head_scaling * head_mass)


@torch.no_grad()
def balanced_sinkhorn(
    cost: Tensor, cell_mass: Tensor, head_mass: Tensor, *, epsilon: float, iterations: int, guard: float
) -> Potentials:
    """Potentials (f, g) after alternating steps from g = 0, cells first, between equal total masses.

    `guard` is added to each sum that a step divides by, which caps the potentials at -epsilon log(guard).
    """
    log_guard = cost.new_full((), guard).log()

    def capped(potential: Tensor) -> Tensor:
        return -epsilon * torch.logaddexp(potential / -epsilon, log_guard)

    def iterate(softmin: LogSoftmin) -> Potentials:
        f, g = torch.zeros_like(cell_mass), torch.zeros_like(head_mass)
        for iteration in range(iterations):
            if iteration % _KERNEL_LIFETIME == 0:
                softmin.reset(epsilon, g)
            f = capped(softmin.over_heads(g))
            g = capped(softmin.over_cells(f))
        return f, g

    return _solve(iterate, KernelSoftmin(cost, cell_mass, head_mass), cell_mass, head_mass)


def _schedule(diameter: Tensor, epsilon: float, decay: float) -> tuple[Tensor, list[list[Tensor]]]:
    """The [L, G, 1, 1] epsilons, and for each the [G, 1, 1] weights that its steps give to new values."""
    diameter = diameter.clamp(min=torch.finfo(diameter.dtype).eps).view(-1, 1, 1)
    levels = max(1, math.ceil(math.log(epsilon / diameter.max().item(), decay)))
    steps = torch.arange(levels, dtype=diameter.dtype, device=diameter.device)
    falling = diameter * decay ** steps.view(-1, 1, 1, 1)
    # A crop of smaller diameter has a shorter schedule, and waits for the others with a weight of 0.
    weights = [[weight] for weight in (falling > epsilon).to(diameter) / 2]
    whole, half = torch.ones_like(diameter), torch.full_like(diameter, 0.5)
    weights[0] = [whole, half, *weights[0]]
    return torch.cat([falling, torch.full_like(diameter, epsilon)[None]]), [*weights, [half, whole]]


def _solve(
    iterate: Callable[[LogSoftmin], Potentials], products: KernelSoftmin, cell_mass: Tensor, head_mass: Tensor
) -> Potentials:
    """Iterate with kernel products, and again in the log domain if they ran out of range."""
    potentials = iterate(products)
    return iterate(LogSoftmin(products.cost, cell_mass, head_mass)) if products.underflowed() else potentials
