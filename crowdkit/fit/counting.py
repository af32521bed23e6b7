"""Scoring and reporting, the same for every crowd counter."""

import numpy as np

from crowdkit.structures import Count, Record
from crowdkit.viz.overlays import draw_comparison
from crowdkit.viz.plots import plot_counts

RADII = (4, 8)  # pixels of the original image
WORST_SHOWN = 4
COUNT_SCORES = {"mae": "MAE", "constant_mae": "MAE of a constant guess", "rmse": "RMSE", "bias": "bias"}


def count_pictures(records: list[Record], counted: list[Count]) -> dict[str, np.ndarray]:
    """Predicted against true counts, and overlays of the worst images and a typical one."""
    predicted = np.array([found.count for found in counted])
    true = np.array([len(record.heads) for record in records])
    by_error = np.argsort(-abs(predicted - true), kind="stable")
    shown = {f"worst_{rank}": index for rank, index in enumerate(by_error[:WORST_SHOWN], 1)}
    shown["typical"] = by_error[len(by_error) // 2]
    overlays = {name: draw_comparison(records[index], counted[index]) for name, index in shown.items()}
    return {"counts": plot_counts(predicted, true), **overlays}
