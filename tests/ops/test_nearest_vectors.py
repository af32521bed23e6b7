import numpy as np
import pytest
import torch
from scipy.spatial.distance import cdist

from crowdkit.ops.nearest_vectors import find_nearest

RNG = np.random.default_rng(0)
CLOUDS = {
    "scattered": RNG.normal(size=(1700, 8)),
    "in order along a line": np.sort(RNG.normal(size=(1700, 1)), axis=0),
    "a lattice full of ties": RNG.integers(4, size=(1700, 5)),
    "ties that float32 cannot split": RNG.integers(4, size=(1700, 5)) + 1e-3 * RNG.normal(size=(1700, 5)),
}


@pytest.mark.parametrize("name", CLOUDS)
def test_finds_the_same_sets_as_a_full_sort_in_float64(name):
    vectors, corner = CLOUDS[name].astype(np.float32), torch.empty(100, 1500)
    nearest, farthest = find_nearest(torch.from_numpy(vectors), (1, 6, 21), corner)

    rows = np.arange(0, len(vectors), 7)
    squared = cdist(vectors[rows], vectors, "sqeuclidean")
    np.testing.assert_allclose(farthest[rows], squared.max(axis=1), rtol=1e-5)
    np.testing.assert_allclose(corner, cdist(vectors[:100], vectors[-1500:], "sqeuclidean"), atol=1e-4)
    squared[np.arange(len(rows)), rows] = -1
    order = squared.argsort(axis=1, kind="stable")
    for size in (1, 6, 21):
        np.testing.assert_array_equal(np.sort(nearest[rows, :size]), np.sort(order[:, :size]))
