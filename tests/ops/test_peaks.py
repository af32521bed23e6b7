import numpy as np
import torch
from hypothesis import given
from hypothesis import strategies as st

from crowdkit.ops.peaks import points_from_density


def test_separate_heads_are_found_between_cell_centres():
    density = torch.zeros(12, 16)
    density[2, 3] = 1
    density[8, 10], density[8, 11] = 0.75, 0.25
    points, scores = points_from_density(density, stride=8)
    np.testing.assert_allclose(sorted(points.tolist()), [[28, 20], [86, 68]], atol=0.01)
    assert (scores > 0.75).all()


def test_heads_in_neighbouring_cells_are_not_merged():
    density = torch.zeros(8, 8)
    density[3, 2:6] = 1
    points, _ = points_from_density(density, stride=8)
    np.testing.assert_allclose(sorted(points.tolist()), [[x, 28] for x in (20, 28, 36, 44)], atol=3)


@given(st.integers(1, 20), st.integers(1, 20), st.sampled_from([0, 1e-4, 0.01, 1, 6]), st.integers(0, 99))
def test_one_point_inside_the_map_per_unit_of_mass(rows, columns, level, seed):
    density = level * torch.rand(rows, columns, generator=torch.Generator().manual_seed(seed))
    points, scores = points_from_density(density, stride=8)
    assert len(points) == len(scores) == round(density.sum().item())
    assert ((points >= 0) & (points <= (8 * columns, 8 * rows))).all()
