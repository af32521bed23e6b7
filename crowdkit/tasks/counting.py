"""Scoring and reporting, the same for every crowd counter."""

from pathlib import Path
from typing import ClassVar

import numpy as np

from crowdkit.data.crowds import WholeImage
from crowdkit.inference.counters import Counter
from crowdkit.io.nwpu_text import write_submissions
from crowdkit.io.point_files import write_points
from crowdkit.io.records import Record, Splits, image_names
from crowdkit.io.results import Count
from crowdkit.io.tables import write_csv
from crowdkit.metrics.counting import score_counts
from crowdkit.metrics.localisation import score_matches
from crowdkit.metrics.nap import score_nap
from crowdkit.reports.overlays import draw_comparison
from crowdkit.reports.plots import plot_counts
from crowdkit.tasks.base import Task

RADII = (4, 8)  # pixels of the original image
WORST_SHOWN = 4
COUNT_SCORES = {"mae": "MAE", "constant_mae": "MAE of a constant guess", "rmse": "RMSE", "bias": "bias"}


class CountingTask(Task):
    data_kind = "crowd"
    monitor = "mae"
    lower_is_better = True
    headline: ClassVar = COUNT_SCORES | {
        "nap": "nAP",
        "f1_4px": "F1 at 4 px",
        "f1_8px": "F1 at 8 px",
    }
    progress_scores = ("mae", "bias", "nap", "f1_8px")
    predictor: Counter
    predictions: list[Count]

    def predict(self, batch: WholeImage) -> dict[int, Count]:
        return {batch.number: self.predictor.propose(batch.pixels)}

    def counted(self) -> list[Count]:
        return [self.predictor.select(candidates) for candidates in self.predictions]

    def score(self, splits: Splits, split: str) -> dict[str, float]:
        records = splits.named()[split]
        if records[0].points is None:
            return {}
        counted, heads = self.counted(), [record.heads for record in records]
        points, true = [found.points for found in counted], [len(labelled) for labelled in heads]
        scores = score_counts([found.count for found in counted], true)
        for radius in RADII:
            matches = score_matches(points, heads, radius)
            scores |= {f"{name}_{radius}px": matches[name] for name in ("precision", "recall", "f1")}
        scores |= score_nap([p.points for p in self.predictions], [p.scores for p in self.predictions], heads)
        if splits.train:
            guess = np.median([len(record.heads) for record in splits.train])
            scores["constant_mae"] = score_counts([guess] * len(true), true)["mae"]
        return scores | {"points": sum(map(len, points)), "heads": sum(true)}

    def pictures(self, records: list[Record]) -> dict[str, np.ndarray]:
        return {} if records[0].points is None else count_pictures(records, self.counted())

    def write_details(self, folder: Path, splits: Splits, split: str) -> None:
        records, counted = splits.named()[split], self.counted()
        names = image_names(records)
        write_points(
            folder / "points.csv", {n: (c.points, c.scores) for n, c in zip(names, counted, strict=True)}
        )
        rows = [{"image": name, "predicted": found.count} for name, found in zip(names, counted, strict=True)]
        if records[0].points is not None:
            true = {name: (record.heads, None) for name, record in zip(names, records, strict=True)}
            write_points(folder / "true_points.csv", true)
            for row, record, found in zip(rows, records, counted, strict=True):
                row |= {"true": len(record.heads), "error": found.count - len(record.heads)}
        write_csv(folder / "counts.csv", rows)
        if split == "test" and splits.submission == "nwpu":
            ids = [record.path.stem for record in records]
            write_submissions(folder, ids, [c.count for c in counted], [c.points for c in counted])


def count_pictures(records: list[Record], counted: list[Count]) -> dict[str, np.ndarray]:
    """Predicted against true counts, and overlays of the worst images and a typical one."""
    predicted = np.array([found.count for found in counted])
    true = np.array([len(record.heads) for record in records])
    by_error = np.argsort(-abs(predicted - true), kind="stable")
    shown = {f"worst_{rank}": index for rank, index in enumerate(by_error[:WORST_SHOWN], 1)}
    shown["typical"] = by_error[len(by_error) // 2]
    overlays = {name: draw_comparison(records[index], counted[index]) for name, index in shown.items()}
    return {"counts": plot_counts(predicted, true), **overlays}
