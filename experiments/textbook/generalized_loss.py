"""The Generalized Loss in its dense log-domain form: one crop at a time, a logsumexp per half-step."""

import torch
from torch import Tensor

NORMS = {"l1": torch.abs, "l2": torch.square}


def cell_positions(density: Tensor, offset: float = 0.5) -> Tensor:
    """[..., H, W] -> [H * W, 2] (x, y) in cells, row by row."""
    rows, columns = (torch.arange(side).to(density) for side in density.shape[-2:])
    return torch.cartesian_prod(rows, columns).flip(1) + offset


def cost_matrix(cells: Tensor, heads: Tensor, cost: str = "perspective", eta: float = 0.6) -> Tensor:
    """[..., N, 2] and [..., M, 2] -> [..., N, M]."""
    distance = torch.cdist(cells, heads, compute_mode="donot_use_mm_for_euclid_dist")
    if cost == "perspective":
        mean_height = (cells[..., :, None, 1] + heads[..., None, :, 1]) / 2
        return (distance / (0.5 + 0.2 * mean_height)).exp() - 1
    if cost == "exponential":
        return (distance / eta).exp() - 1
    return {"euclidean": distance, "squared_euclidean": distance.square()}[cost]


@torch.no_grad()
def dense_potentials(
    cost: Tensor, mass: Tensor, diameter: float, epsilon: float, rho: float, decay: float
) -> tuple[Tensor, Tensor]:
    """Potentials of the [N] cells and the [M] heads for an [N, M] cost."""
    log_mass = torch.where(mass > 0, mass.log(), -100_000)

    def step(f: Tensor, g: Tensor, e: float) -> tuple[Tensor, Tensor]:
        scaled_cost, factor = cost / e, -e * rho / (rho + e)
        return (
            factor * (g / e - scaled_cost).logsumexp(1),
            factor * ((log_mass + f / e)[:, None] - scaled_cost).logsumexp(0),
        )

    schedule, e = [diameter], diameter
    while e > epsilon:
        schedule.append(e)
        e *= decay
    f, g = step(torch.zeros_like(cost[:, 0]), torch.zeros_like(cost[0]), diameter)
    for e in [*schedule, epsilon]:
        new_f, new_g = step(f, g, e)
        f, g = (f + new_f) / 2, (g + new_g) / 2
    return step(f, g, epsilon)


def dense_generalized_loss(
    density: Tensor,
    points: list[Tensor],
    *,
    stride: int = 8,
    cost: str = "perspective",
    cell_offset: float = 0.5,
    epsilon: float = 0.01,
    rho: float = 0.5,
    tau: float = 0.1,
    eta: float = 0.6,
    decay: float = 0.5,
    pixel_norm: str = "l2",
    point_norm: str = "l1",
) -> dict[str, Tensor]:
    """Takes the arguments of `GeneralizedLoss` and returns its terms."""
    side = max(density.shape[2:]) * stride
    cells = cell_positions(density, cell_offset) * stride / side
    transport = pixel = point = entropy = density.new_zeros(())
    for mass, crop in zip(density.flatten(1), points, strict=True):
        if len(crop) == 0:
            transport, pixel, point = (term + mass.sum().abs() for term in (transport, pixel, point))
            continue
        heads = crop.to(density) / side
        everything = torch.cat([cells, heads])
        diameter = (everything.amax(0) - everything.amin(0)).norm().item()
        costs = cost_matrix(cells, heads, cost, eta)
        f, g = dense_potentials(costs, mass, diameter, epsilon, rho, decay)
        plan = mass[:, None] * ((f[:, None] + g - costs) / epsilon).exp()

        dual_value = (mass * (1 - (-f / rho).exp())).sum() + (1 - (-g / rho).exp()).sum()
        transport = transport + (rho + epsilon / 2) * dual_value
        pixel = pixel + NORMS[pixel_norm](plan.sum(1).detach() - mass).sum()
        point = point + NORMS[point_norm](plan.sum(0) - 1).sum()
        guarded = plan + 1e-20
        entropy = entropy + (guarded * guarded.log()).mean()

    transport, pixel, point = (term / len(density) for term in (transport, pixel, point))
    total = transport + tau * (pixel + point) + epsilon * entropy
    return {"transport": transport, "pixel": pixel, "point": point, "entropy": entropy, "total": total}
