"""Forward and backward pass of the Generalized Loss on crops of ShanghaiTech Part A.

The baseline is the dense log-domain form. geomloss solves the same transport problem with the same
cost, but leaves out the pixel, point and entropy terms. Errors are relative to the dense form.
"""

from collections.abc import Callable
from functools import partial
from itertools import product

import torch
from geomloss import SamplesLoss
from torch import Tensor

from crowdkit.losses import GeneralizedLoss
from crowdkit.ops.density_targets import gaussian_targets
from experiments.benchmarks.timing import median_seconds, part_a, report
from experiments.textbook.generalized_loss import cell_positions, cost_matrix, dense_generalized_loss

STRIDE = 8
# Crop side, batch size and heads per crop; None draws crops at random, as training does.
CASES = [
    *((512, batch, heads) for batch, heads in product((1, 8), (100, 500, 2000))),
    (256, 8, None),
    (128, 16, None),
]

Loss = Callable[[Tensor, list[Tensor]], dict[str, Tensor]]


def all_crops(side: int) -> list[Tensor]:
    """The heads of each training crop whose corner lies on a lattice; small images count as padded."""
    crops = []
    # Shrunk copies, as in training, supply the densest crops.
    for record, scale in product(part_a(), (1, 0.8)):
        heads = torch.tensor(record.points) * scale
        for corner in product(*(range(0, max(1, int(length * scale) - side), 128) for length in record.size)):
            points = heads - torch.tensor(corner)
            crops.append(points[((points >= 0) & (points < side)).all(1)])
    return crops


def choose(crops: list[Tensor], batch: int, heads: int | None) -> list[Tensor]:
    if heads is None:
        return [crops[index] for index in torch.randperm(len(crops))[:batch]]
    return sorted(crops, key=lambda crop: abs(len(crop) - heads))[:batch]


def rough_prediction(points: list[Tensor], side: int) -> Tensor:
    """Like a network in mid-training: blurred, noisy, and with some mass on the background."""
    blurred = gaussian_targets(points, (side // STRIDE, side // STRIDE), STRIDE, sigma=12.0)
    return (blurred + 1e-3) * (torch.randn_like(blurred) / 2).exp()


def geomloss_transport(density: Tensor, points: list[Tensor]) -> dict[str, Tensor]:
    solve = SamplesLoss(p=1, blur=0.01, reach=0.5, cost=cost_matrix, debias=False, backend="tensorized")
    side = density.shape[-1] * STRIDE
    cells = cell_positions(density) * STRIDE / side
    values = [
        solve(mass, cells, torch.ones(len(crop)), crop / side) if len(crop) else mass.sum()
        for mass, crop in zip(density.flatten(1), points, strict=True)
    ]
    return {"total": torch.stack(values).mean()}


def measure(side: int, points: list[Tensor]) -> dict[str, object]:
    density = rough_prediction(points, side).requires_grad_()
    values, gradients = {}, {}

    def run(name: str, loss: Loss) -> None:
        total = loss(density, points)["total"]
        values[name], gradients[name] = total.item(), torch.autograd.grad(total, density)[0]

    losses = {"crowdkit": GeneralizedLoss(), "dense": dense_generalized_loss, "geomloss": geomloss_transport}
    heads = sum(map(len, points))
    seconds = median_seconds(
        {name: partial(run, name, loss) for name, loss in losses.items()},
        repeats=max(1, min(7, 6000 // heads)),
    )
    gradient_error = (gradients["crowdkit"] - gradients["dense"]).norm() / gradients["dense"].norm()
    return {
        "crop": side,
        "batch": len(points),
        "mean_heads": round(heads / len(points)),
        **{f"{name}_ms": 1000 * time for name, time in seconds.items()},
        "speedup": seconds["dense"] / seconds["crowdkit"],
        "speedup_over_geomloss": seconds["geomloss"] / seconds["crowdkit"],
        "value_error": abs(values["crowdkit"] / values["dense"] - 1),
        "gradient_error": gradient_error.item(),
    }


def main() -> None:
    torch.manual_seed(0)
    crops = {side: all_crops(side) for side in {case[0] for case in CASES}}
    rows = [measure(side, choose(crops[side], batch, heads)) for side, batch, heads in CASES]
    report("generalized_loss", rows)


if __name__ == "__main__":
    main()
