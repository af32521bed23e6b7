"""Counters that propose points, such as P2PNet."""

from pathlib import Path
from typing import Any, ClassVar

import numpy as np
from torch import Tensor

from crowdkit.crowd.counter import LOWEST_SCORE, PAPER_THRESHOLD, Counter, DensityCounter, PointCounter
from crowdkit.crowd.data import CrowdBatch
from crowdkit.errors import InputError
from crowdkit.fit.batches import WholeImage
from crowdkit.fit.counting import COUNT_SCORES, count_pictures
from crowdkit.fit.task import Task
from crowdkit.io.images import read_image
from crowdkit.io.nwpu_text import write_submissions
from crowdkit.io.point_files import write_points
from crowdkit.io.tables import write_csv
from crowdkit.metrics.counting import score_counts
from crowdkit.metrics.localisation import score_matches
from crowdkit.metrics.nap import score_nap
from crowdkit.structures import Count, Record, Splits, image_names
from crowdkit.viz.overlays import draw_density

RADII = (4, 8)

THRESHOLDS = [step / 100 for step in sorted(range(5, 96), key=lambda step: abs(step - 50))]  # ties go to 0.5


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


class DensityTask(CountingTask):
    """`cell_offset` is the loss's, so that points are read off the grid that the map was trained on."""

    def __init__(self, predictor: DensityCounter, *, cell_offset: float | None = None, **task: Any) -> None:
        super().__init__(predictor, **task)
        if cell_offset is not None:
            predictor.cell_offset = cell_offset

    def loss_terms(self, outputs: Tensor, batch: CrowdBatch) -> dict[str, Tensor]:
        return self.loss(outputs, batch.points, batch.shares)

    def pictures(self, records: list[Record]) -> dict[str, np.ndarray]:
        pixels = read_image(records[0].path)
        density = self.predictor.maps(pixels)[0, 0].cpu().numpy()
        return super().pictures(records) | {"density": draw_density(pixels, density)}


class P2PNetTask(CountingTask):
    """`threshold` is the score above which a proposal is a person.

    With None it is chosen on validation images, unless the network has a count head to decide instead.
    """

    predictor: PointCounter
    headline: ClassVar = CountingTask.headline | {"mae_at_0.5": "MAE at threshold 0.5"}

    def __init__(self, predictor: PointCounter, *, threshold: float | None = None, **task: Any) -> None:
        super().__init__(predictor, **task)
        self.chooses_threshold = threshold is None and not predictor.network.has_count_head
        if threshold is not None:
            if not LOWEST_SCORE <= threshold < 1:
                raise InputError(f"model.threshold must be from {LOWEST_SCORE} to below 1, not {threshold}.")
            predictor.threshold = threshold

    def loss_terms(self, outputs: Tensor, batch: CrowdBatch) -> dict[str, Tensor]:
        network = self.predictor.network
        density = [network.density(outputs)] if network.has_count_head else []
        return self.loss(*network.decode(outputs), batch.points, *density)

    def calibrate(self, records: list[Record]) -> None:
        if self.chooses_threshold:
            self.predictor.threshold = min(THRESHOLDS, key=lambda t: self._count_errors(t, records)["mae"])

    def score(self, splits: Splits, split: str) -> dict[str, float]:
        if scores := super().score(splits, split):
            errors = self._count_errors(PAPER_THRESHOLD, splits.named()[split])
            scores |= {f"{name}_at_{PAPER_THRESHOLD}": errors[name] for name in ("mae", "rmse", "bias")}
        return scores

    def _count_errors(self, threshold: float, records: list[Record]) -> dict[str, float]:
        counts = [np.count_nonzero(candidates.scores > threshold) for candidates in self.predictions]
        return score_counts(counts, [len(record.heads) for record in records])
