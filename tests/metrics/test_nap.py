import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from crowdkit.metrics import score_nap
from experiments.textbook.localisation import nap_at

PAIR = [[0, 0], [100, 0]]  # each has the spacing 100


def test_hit_miss_hit():
    scores = score_nap([[[1, 0], [500, 0], [122, 0]]], [[0.9, 0.8, 0.7]], [PAIR])
    # Precision is 1 at the 51 recalls up to 0.5. From delta 0.25 on it is 2/3 at the other 50.
    tight, loose = 51 / 101, (51 + 50 * 2 / 3) / 101
    assert scores["nap_0.20"] == pytest.approx(tight)
    assert scores["nap_0.25"] == pytest.approx(loose)
    assert scores["nap"] == pytest.approx(0.4 * tight + 0.6 * loose)


def test_a_surer_prediction_claims_the_head_only_where_it_is_close_enough():
    scores = score_nap([[[1, 0], [25, 0]]], [[0.1, 0.9]], [PAIR])
    assert scores["nap_0.25"] == pytest.approx(0.5 * 51 / 101)  # the limit is strict
    assert scores["nap_0.30"] == pytest.approx(51 / 101)


@pytest.mark.parametrize(("heads", "offset"), [([[0, 0]], 8), ([[0, 0]] * 4, 0.25)])
def test_lone_and_coincident_heads_have_fixed_spacings(heads, offset):
    scores = score_nap([[[offset, 0]] * len(heads)], [[1] * len(heads)], [heads])
    assert (scores["nap_0.25"], scores["nap_0.30"]) == (0, 1)


def test_a_tied_false_positive_on_an_empty_image_counts_in_either_order():
    images = [([[0, 0]], [0.5], [[0, 0]]), ([[0, 0]], [0.5], [])]
    assert score_nap(*zip(*images, strict=True))["nap"] == 0.5
    assert score_nap(*zip(*images[::-1], strict=True))["nap"] == 0.5


@pytest.mark.parametrize("inputs", [([], [], []), ([[]], [[]], [PAIR]), ([PAIR], [[1, 1]], [[]])])
def test_no_hit_scores_zero(inputs):
    assert set(score_nap(*inputs).values()) == {0}


@pytest.mark.parametrize("scores", [[1], [1, np.nan]])
def test_bad_scores_are_refused(scores):
    with pytest.raises(ValueError, match="one finite score"):
        score_nap([PAIR], [scores], [PAIR])


@given(seed=st.integers(0, 1000), sizes=st.lists(st.integers(0, 15), min_size=1, max_size=4))
def test_against_the_textbook_loop_in_the_opposite_image_order(seed, sizes):
    rng = np.random.default_rng(seed)
    heads = [rng.integers(0, 20, (size, 2)) for size in sizes]
    points = [np.concatenate([h + rng.normal(0, 0.7, h.shape), rng.uniform(0, 20, (9, 2))]) for h in heads]
    scores = [rng.random(len(image)).round(1) for image in points]
    expected = {f"nap_{i / 20:.2f}": nap_at(i / 20, points, scores, heads) for i in range(1, 11)}
    expected["nap"] = np.mean(list(expected.values()))
    assert score_nap(points[::-1], scores[::-1], heads[::-1]) == pytest.approx(expected)
