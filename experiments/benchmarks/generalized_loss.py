"""Forward and backward pass of the Generalized Loss on crops of ShanghaiTech Part A.

The baseline is the dense log-domain form. geomloss solves the same transport problem with the same
cost, but leaves out the pixel, point and entropy terms.
"""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import product
from pathlib import Path

import torch
from torch import Tensor

from crowdkit.losses import GeneralizedLoss
from crowdkit.ops.density_targets import gaussian_targets
from experiments.benchmarks.inputs import shanghaitech_part
from experiments.benchmarks.measuring import Case, Measurement, measure
from experiments.textbook.generalized_loss import cell_positions, cost_matrix, dense_generalized_loss

STRIDE = 8
SHAPES = [(128, 16, 30), (512, 1, 200), (512, 1, 2000), (512, 8, 500)]  # side, crops, heads in each

Loss = Callable[[Tensor, list[Tensor]], dict[str, Tensor]]


def all_crops(side: int) -> list[Tensor]:
    """The heads of each training crop whose corner lies on a lattice; small images count as padded."""
    crops = []
    # Shrunk copies, as in training, supply the densest crops.
    for record, scale in product(shanghaitech_part("A"), (1, 0.8)):
        heads = torch.tensor(record.points) * scale
        for corner in product(*(range(0, max(1, int(length * scale) - side), 128) for length in record.size)):
            points = heads - torch.tensor(corner)
            crops.append(points[((points >= 0) & (points < side)).all(1)])
    return crops


def rough_prediction(points: list[Tensor], side: int) -> Tensor:
    """Like a network in mid-training: blurred, noisy, and with some mass on the background."""
    blurred = gaussian_targets(points, (side // STRIDE, side // STRIDE), STRIDE, sigma=12.0)
    return (blurred + 1e-3) * (torch.randn_like(blurred) / 2).exp()


def geomloss_transport(density: Tensor, points: list[Tensor]) -> dict[str, Tensor]:
    from geomloss import SamplesLoss

    solve = SamplesLoss(p=1, blur=0.01, reach=0.5, cost=cost_matrix, debias=False, backend="tensorized")
    side = density.shape[-1] * STRIDE
    cells = cell_positions(density) * STRIDE / side
    values = [
        solve(mass, cells, torch.ones(len(crop)), crop / side) if len(crop) else mass.sum()
        for mass, crop in zip(density.flatten(1), points, strict=True)
    ]
    return {"total": torch.stack(values).mean()}


def forward_and_backward(loss: Loss, side: int, batch: int, heads: int) -> Measurement:
    points = sorted(all_crops(side), key=lambda crop: abs(len(crop) - heads))[:batch]
    density = rough_prediction(points, side).requires_grad_()
    return measure(lambda: torch.autograd.grad(loss(density, points)["total"], density))


def cases(scratch: Path) -> Iterator[Case]:
    for side, batch, heads in SHAPES:
        timed = partial(forward_and_backward, side=side, batch=batch, heads=heads)
        yield Case(
            "Generalized Loss",
            f"{batch} x {side} px, about {heads:,} heads each",
            partial(timed, GeneralizedLoss()),
            {
                "dense*": partial(timed, dense_generalized_loss),
                "geomloss": partial(timed, geomloss_transport),
            },
        )
