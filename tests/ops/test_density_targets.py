import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import norm

from crowdkit.ops.density_targets import count_targets, gaussian_targets

crops = st.lists(st.tuples(st.integers(-30, 70), st.integers(-30, 50)), max_size=8)


@given(batch=st.lists(crops, min_size=1, max_size=3), sigma=st.floats(0.01, 100))
def test_targets_sum_to_the_heads_inside_the_map(batch, sigma):
    points = [torch.tensor(crop, dtype=torch.float32).view(-1, 2) for crop in batch]
    inside = [sum(0 <= x <= 40 and 0 <= y <= 24 for x, y in crop) for crop in batch]
    for target in count_targets(points, (3, 5), 8), gaussian_targets(points, (3, 5), 8, sigma):
        assert target.min() >= 0
        assert target.sum((1, 2, 3)).tolist() == pytest.approx(inside, abs=1e-4)


def test_heads_fall_in_their_cells_border_included():
    points = [torch.tensor([[0.0, 0.0], [7.9, 7.9], [8.0, 3.0], [24.0, 16.0], [-0.1, 3.0]])]
    assert count_targets(points, (2, 3), 8)[0, 0].tolist() == [[2, 1, 0], [0, 0, 1]]


def test_each_image_has_its_own_sigma():
    sigmas = [2.0, 9.0]
    targets = gaussian_targets([torch.tensor([[13.0, 6.0]]).double()] * 2, (5, 7), 4, torch.tensor(sigmas))
    for target, sigma in zip(targets, sigmas, strict=True):
        down, across = (
            np.diff(norm.cdf(np.arange(6) * 4, 6, sigma)),
            np.diff(norm.cdf(np.arange(8) * 4, 13, sigma)),
        )
        np.testing.assert_allclose(target[0], np.outer(down / down.sum(), across / across.sum()), atol=1e-12)
