"""Training and scoring crowd counters: P2PNet's points, and densities."""

from abc import ABC
from collections.abc import Callable
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
from torch import Tensor, nn

from crowdkit.core.registry import register
from crowdkit.crowd.counter import LOWEST_SCORE, PAPER_THRESHOLD, Counter, DensityCounter, PointCounter
from crowdkit.crowd.data import CrowdBatch
from crowdkit.crowd.network import PointNetwork
from crowdkit.datasets.stored_pixels import to_stored
from crowdkit.errors import InputError
from crowdkit.fit.counting import COUNT_SCORES, count_pictures, pooled_rmse
from crowdkit.fit.evaluating import Evaluation
from crowdkit.fit.point_data import WholeImage
from crowdkit.fit.task import LossSource, NetworkSource, OptimizerSource, Task
from crowdkit.io.images import read_image
from crowdkit.io.nwpu_text import write_submissions
from crowdkit.io.point_files import write_points
from crowdkit.io.tables import write_csv
from crowdkit.losses.counted import CountedPointLoss
from crowdkit.losses.generalized import GeneralizedLoss
from crowdkit.losses.point import PointLoss
from crowdkit.metrics.counting import score_counts
from crowdkit.metrics.localisation import score_matches
from crowdkit.metrics.nap import score_nap
from crowdkit.runs.scores import Score
from crowdkit.structures import Count, image_names
from crowdkit.viz.overlays import draw_density

RADII = (4, 8)  # pixels of the original image
THRESHOLDS = [step / 100 for step in sorted(range(5, 96), key=lambda step: abs(step - 50))]  # ties go to 0.5


class CrowdTask(Task, ABC):
    """A prediction holds every candidate point, for nAP to rank; `answer` keeps those that count."""

    scores: ClassVar[tuple[Score, ...]] = (
        *COUNT_SCORES,
        Score("nap", "nAP", "max", headline=True),
        Score("f1_4px", "F1 at 4 px", "max"),
        Score("f1_8px", "F1 at 8 px", "max", headline=True),
    )
    predictor: Counter

    def predict(self, batch: WholeImage) -> dict[int, Count]:
        return {batch.number: self.predictor.propose(batch.pixels)}

    def answer(self, prediction: Count) -> Count:
        return self.predictor.select(prediction)

    def score(self, evaluation: Evaluation) -> dict[str, float]:
        if evaluation.records[0].points is None:
            return {}
        candidates = evaluation.predictions
        answers = [self.answer(prediction) for prediction in candidates]
        heads = [record.heads for record in evaluation.records]
        points, true_counts = [answer.points for answer in answers], [len(labelled) for labelled in heads]
        scores = score_counts([answer.count for answer in answers], true_counts)
        for radius in RADII:
            matches = score_matches(points, heads, radius)
            scores |= {f"{name}_{radius}px": matches[name] for name in ("precision", "recall", "f1")}
        scores |= score_nap([c.points for c in candidates], [c.scores for c in candidates], heads)
        if evaluation.splits.train:
            guess = np.median([len(record.heads) for record in evaluation.splits.train])
            scores["constant_mae"] = score_counts([guess] * len(heads), true_counts)["mae"]
        return scores | {"points": sum(map(len, points)), "heads": sum(true_counts)}

    @classmethod
    def pool(cls, folds: list[dict[str, float]]) -> dict[str, float]:
        """nAP stays a mean, as each fold ranks its scores anew."""
        pooled = super().pool(folds) | {"rmse": pooled_rmse(folds)}
        sizes = [fold["points"] + fold["heads"] + 1e-9 for fold in folds]
        for name in (f"f1_{radius}px" for radius in RADII):
            pooled[name] = float(np.average([fold[name] for fold in folds], weights=sizes))
        return pooled

    def pictures(self, evaluation: Evaluation) -> dict[str, np.ndarray]:
        if evaluation.records[0].points is None:
            return {}
        return count_pictures(evaluation.records, [self.answer(p) for p in evaluation.predictions])

    def write_details(self, folder: Path, evaluation: Evaluation) -> None:
        names = image_names(evaluation.records)
        records = dict(zip(names, evaluation.records, strict=True))
        answers = dict(zip(names, map(self.answer, evaluation.predictions), strict=True))
        write_points(folder / "points.csv", {name: (a.points, a.scores) for name, a in answers.items()})
        rows: list[dict[str, Any]] = [{"image": name, "predicted": a.count} for name, a in answers.items()]
        if evaluation.records[0].points is not None:
            write_points(folder / "true_points.csv", {name: (r.heads, None) for name, r in records.items()})
            for row in rows:
                row["true"] = len(records[row["image"]].heads)
                row["error"] = row["predicted"] - row["true"]
        write_csv(folder / "counts.csv", rows)
        if evaluation.split == "test" and evaluation.splits.submission == "nwpu":
            ids = [record.path.stem for record in evaluation.records]
            points = [to_stored(answers[name].points, record.path) for name, record in records.items()]
            write_submissions(folder, ids, [answer.count for answer in answers.values()], points)


@register("p2pnet")
class P2PNetTask(CrowdTask):
    """Trains a `PointNetwork`: by default P2PNet on VGG16, with the paper's loss.

    Args:
        threshold: The score above which a proposal is a person. With None it is chosen on the validation
            images, unless the network has a count head to decide instead.
    """

    loss_kind = "points"
    default_network: ClassVar = {"name": "p2pnet", "person_prior": 0.05}
    scores: ClassVar = (*CrowdTask.scores, Score("mae_at_0.5", "MAE at threshold 0.5", "min"))
    network: PointNetwork
    predictor: PointCounter

    def __init__(
        self,
        network: NetworkSource = None,
        *,
        backbone: str | None = None,
        pretrained: bool = True,
        loss: LossSource = None,
        optimizer: OptimizerSource = None,
        threshold: float | None = None,
    ) -> None:
        super().__init__(network, backbone=backbone, pretrained=pretrained, loss=loss, optimizer=optimizer)
        self.chooses_threshold = threshold is None and not self.network.has_count_head
        if threshold is not None:
            if not LOWEST_SCORE <= threshold < 1:
                raise InputError(f"model.threshold must be from {LOWEST_SCORE} to below 1, not {threshold}.")
            self.predictor.threshold = threshold

    def default_loss(self) -> Callable[..., nn.Module]:
        return CountedPointLoss if self.network.has_count_head else PointLoss

    def loss_terms(self, outputs: Tensor, batch: CrowdBatch) -> dict[str, Tensor]:
        points, logits = self.network.decode(outputs)
        if self.network.has_count_head:
            return self.loss(points, logits, batch.points, self.network.density(outputs))
        return self.loss(points, logits, batch.points)

    def calibrate(self, evaluation: Evaluation) -> None:
        if self.chooses_threshold:
            self.predictor.threshold = min(THRESHOLDS, key=lambda t: _errors_at(t, evaluation)["mae"])

    def score(self, evaluation: Evaluation) -> dict[str, float]:
        if scores := super().score(evaluation):
            errors = _errors_at(PAPER_THRESHOLD, evaluation)
            scores |= {f"{name}_at_{PAPER_THRESHOLD}": errors[name] for name in ("mae", "rmse", "bias")}
        return scores


@register("density")
class DensityTask(CrowdTask):
    """Trains a `DensityNetwork`: by default that of the Generalized Loss on VGG16, with that loss.

    Args:
        cell_offset: Where the loss places a cell's mass, in fractions of a cell, so that points are read off
            the grid that the map was trained on. By default the loss's own, or the centre.
    """

    loss_kind = "density"
    default_network: ClassVar = {"name": "density"}
    predictor: DensityCounter

    def __init__(
        self,
        network: NetworkSource = None,
        *,
        backbone: str | None = None,
        pretrained: bool = True,
        loss: LossSource = None,
        optimizer: OptimizerSource = None,
        cell_offset: float | None = None,
    ) -> None:
        super().__init__(network, backbone=backbone, pretrained=pretrained, loss=loss, optimizer=optimizer)
        if cell_offset is None:
            offsets: Any = (part.cell_offset for part in self.loss.modules() if hasattr(part, "cell_offset"))
            cell_offset = next(offsets, 0.5)
        self.predictor.cell_offset = cell_offset

    def default_loss(self) -> Callable[..., nn.Module]:
        return GeneralizedLoss

    def loss_terms(self, outputs: Tensor, batch: CrowdBatch) -> dict[str, Tensor]:
        return self.loss(outputs, batch.points, batch.shares)

    def pictures(self, evaluation: Evaluation) -> dict[str, np.ndarray]:
        pixels = read_image(evaluation.records[0].path)
        density = self.predictor.maps(pixels)[0, 0].cpu().numpy()
        return super().pictures(evaluation) | {"density": draw_density(pixels, density)}


def _errors_at(threshold: float, evaluation: Evaluation) -> dict[str, float]:
    counts = [np.count_nonzero(candidates.scores > threshold) for candidates in evaluation.predictions]
    return score_counts(counts, [len(record.heads) for record in evaluation.records])
