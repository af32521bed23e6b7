"""What the tasks that count share, whether they count people or objects."""

import numpy as np

from crowdkit.runs.scores import Score
from crowdkit.structures import Count, Record
from crowdkit.viz.overlays import draw_comparison
from crowdkit.viz.plots import plot_counts

WORST_SHOWN = 4
COUNT_SCORES = (
    Score("mae", "MAE", "min", headline=True),
    Score("constant_mae", "MAE of a constant guess"),
    Score("rmse", "RMSE", "min", headline=True),
    Score("bias", "bias"),
)


def pooled_rmse(folds: list[dict[str, float]]) -> float:
    squares = [fold["rmse"] ** 2 for fold in folds]
    return float(np.sqrt(np.average(squares, weights=[fold["images"] for fold in folds])))


def count_pictures(records: list[Record], counted: list[Count]) -> dict[str, np.ndarray]:
    """Predicted against true counts, and overlays of the worst images and a typical one."""
    predicted = np.array([found.count for found in counted])
    true = np.array([len(record.heads) for record in records])
    by_error = np.argsort(-abs(predicted - true), kind="stable")
    shown = {f"worst_{rank}": index for rank, index in enumerate(by_error[:WORST_SHOWN], 1)}
    shown["typical"] = by_error[len(by_error) // 2]
    overlays = {name: draw_comparison(records[index], counted[index]) for name, index in shown.items()}
    return {"counts": plot_counts(predicted, true), **overlays}
