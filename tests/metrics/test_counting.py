import numpy as np
import pytest

from crowdkit.metrics import score_counts


def test_worked_example():
    scores = score_counts(np.uint8([12, 14, 1]), np.uint8([10, 20, 0]))
    assert scores == pytest.approx({"mae": 3, "rmse": (41 / 3) ** 0.5, "bias": -1, "nae": 0.25})
    assert {type(value) for value in scores.values()} == {float}


def test_undefined_scores_are_left_out():
    assert score_counts([2], [0]) == {"mae": 2, "rmse": 2, "bias": 2}
    assert score_counts([], []) == {}


@pytest.mark.parametrize(("predicted", "message"), [([1], "shape"), ([1, np.nan], "NaN")])
def test_bad_counts_are_refused(predicted, message):
    with pytest.raises(ValueError, match=message):
        score_counts(predicted, [1, 2])
