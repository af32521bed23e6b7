import numpy as np
import pytest
import torch

from crowdkit.losses import PoissonLoss


@pytest.mark.parametrize("shape", [(24, 24), (3, 5), (10, 30)])
def test_equals_sums_over_cells_and_windows(shape):
    rng = np.random.default_rng(0)
    density = rng.random((2, *shape))
    points = [rng.uniform(-10, 200, (count, 2)) for count in (80, 0)]
    expected = 0
    for mass, heads in zip(density, points, strict=True):
        target, *_ = np.histogram2d(heads[:, 1], heads[:, 0], [np.arange(side + 1) * 8 for side in shape])
        expected += (mass - target * np.log(mass)).sum()
        for cells, weight in [(4, 0.25), (8, 0.25), (24, 0.5)]:
            rows = np.add.reduceat(mass - target, range(0, shape[0], cells), axis=0)
            expected += weight * abs(np.add.reduceat(rows, range(0, shape[1], cells), axis=1)).sum()
    terms = PoissonLoss()(torch.tensor(density)[:, None], list(map(torch.tensor, points)))
    assert terms["total"].item() == pytest.approx(expected / 2)
