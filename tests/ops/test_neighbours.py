import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist

from crowdkit.ops.neighbours import mean_neighbour_distance


@given(st.lists(st.tuples(st.integers(0, 9), st.integers(0, 9)), min_size=2, max_size=60), st.integers(1, 5))
def test_against_all_distances(points, k):
    expected = np.sort(cdist(points, points))[:, 1 : k + 1].mean(axis=1)
    np.testing.assert_allclose(mean_neighbour_distance(points, k), expected)


def test_no_neighbours():
    assert mean_neighbour_distance([[3, 4]], alone=7).tolist() == [7]
    assert mean_neighbour_distance([]).shape == (0,)


def test_other_shapes_are_not_reinterpreted():
    with pytest.raises(ValueError, match=r"\[4, 3\]"):
        mean_neighbour_distance(np.zeros((4, 3)))
