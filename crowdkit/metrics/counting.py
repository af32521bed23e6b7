"""Errors of predicted counts."""

import numpy as np
from numpy.typing import ArrayLike


def score_counts(predicted: ArrayLike, true: ArrayLike) -> dict[str, float]:
    """Compare one predicted count per image with the true one.

    Returns:
        `mae`, `rmse`, `bias` (positive when over-counting) and `nae` (the mean of absolute error over true
        count, on images that hold someone). A score with no image to average over is left out.

    Raises:
        ValueError: The lengths differ or a count is not finite.
    """
    predicted, true = np.asarray(predicted, dtype=np.float64), np.asarray(true, dtype=np.float64)
    if predicted.shape != true.shape:
        raise ValueError(f"Predicted counts have the shape {predicted.shape}, true counts {true.shape}.")
    error = predicted - true
    if not np.isfinite(error).all():
        raise ValueError("A count is NaN or infinite.")
    if not error.size:
        return {}
    scores = {"mae": np.abs(error).mean(), "rmse": np.sqrt(np.square(error).mean()), "bias": error.mean()}
    if (occupied := true > 0).any():
        scores["nae"] = (np.abs(error[occupied]) / true[occupied]).mean()
    return {name: float(value) for name, value in scores.items()}
