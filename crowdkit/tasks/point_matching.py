"""Counters that propose points, such as P2PNet."""

from typing import Any, ClassVar

import numpy as np
from torch import Tensor

from crowdkit.data.crowds import CrowdBatch
from crowdkit.errors import InputError
from crowdkit.inference.counters import LOWEST_SCORE, PAPER_THRESHOLD, PointCounter
from crowdkit.io.records import Record, Splits
from crowdkit.metrics.counting import score_counts
from crowdkit.tasks.counting import CountingTask

THRESHOLDS = [step / 100 for step in sorted(range(5, 96), key=lambda step: abs(step - 50))]  # ties go to 0.5


class PointMatchingTask(CountingTask):
    """`threshold` is the score above which a proposal is a person.

    With None it is chosen on validation images, unless the network has a count head to decide instead.
    """

    predictor: PointCounter
    headline: ClassVar = CountingTask.headline | {"mae_at_0.5": "MAE at threshold 0.5"}

    def __init__(self, predictor: PointCounter, *, threshold: float | None = None, **task: Any) -> None:
        super().__init__(predictor, **task)
        self.chooses_threshold = threshold is None and not predictor.network.counting
        if threshold is not None:
            if not LOWEST_SCORE <= threshold < 1:
                raise InputError(f"model.threshold must be from {LOWEST_SCORE} to below 1, not {threshold}.")
            predictor.threshold = threshold

    def loss_terms(self, outputs: Tensor, batch: CrowdBatch) -> dict[str, Tensor]:
        network = self.predictor.network
        density = [network.density(outputs)] if network.counting else []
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
