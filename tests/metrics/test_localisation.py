import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from crowdkit.metrics import score_matches, score_nap
from experiments.textbook.localisation import count_true_positives


def test_the_matching_is_maximal_not_greedy_and_totals_are_pooled():
    # The first point is nearest to the first head, but only it can reach the second, at exactly the radius.
    scores = score_matches([[[1, 0], [-3, 0]], [[9, 9]], []], [[[0, 0], [5, 0]], [], [[1, 1], [2, 2]]], 4)
    assert scores == pytest.approx({"true_positives": 2, "precision": 2 / 3, "recall": 1 / 2, "f1": 4 / 7})


def test_nothing_to_match_scores_zero():
    assert set(score_matches([[]], [[]], 4).values()) == {0}


@given(seed=st.integers(0, 1000), predicted=st.integers(0, 60), true=st.integers(0, 60))
def test_a_radius_per_head_against_dense_assignment(seed, predicted, true):
    rng = np.random.default_rng(seed)
    points, heads = rng.integers(0, 25, (predicted, 2)), rng.integers(0, 25, (true, 2))
    radii = rng.integers(0, 6, true)
    assert score_matches([points], [heads], [radii])["true_positives"] == count_true_positives(
        points, heads, radii
    )


def test_an_image_too_large_for_a_dense_matrix():
    heads = 10.0 * np.mgrid[:200, :100].reshape(2, -1).T
    points = np.concatenate([heads + shift for shift in (0.1, 1, 2, 3, 4)])
    assert score_matches([points], [heads], 8)["true_positives"] == 20_000
    assert score_nap([points], [np.linspace(1, 0, 100_000)], [heads])["nap"] == 1
