"""Person re-identification, for all five networks."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
from torch import Tensor, nn
from torch.optim import Optimizer

from crowdkit.core.predictor import stack_images
from crowdkit.datasets.splits import evenly_spaced
from crowdkit.errors import InputError, check_choice
from crowdkit.fit.task import Task
from crowdkit.io.tables import write_csv
from crowdkit.metrics.retrieval import DISTANCES
from crowdkit.reid.data import NumberedImages, PeopleBatch
from crowdkit.reid.embedder import Embedder
from crowdkit.reid.network import ReidOutput
from crowdkit.reid.parts import PartPooling
from crowdkit.reid.retrieval import Retrieval
from crowdkit.structures import Record, Splits
from crowdkit.viz.contact_sheets import draw_contact_sheet, draw_parts
from crowdkit.viz.plots import plot_cmc

CMC_RANKS = 20
QUERIES_SHOWN = 5
PARTS_SHOWN = 10


class ReidTask(Task):
    """Scores by the Market-1501 protocol.

    Args:
        distance, mirror: Settings of the `Embedder`; None leaves them as they are.
        stages: For refined part pooling, two fractions of the run. Stripes are trained up to the first, the
            part classifier alone up to the second, and everything after that.
    """

    data_kind = "people"
    monitor = "map"
    lower_is_better = False
    headline: ClassVar = {
        "rank1": "rank-1",
        "rank5": "rank-5",
        "map": "mAP",
        "minp": "mINP",
        "reranked_rank1": "rank-1, re-ranked",
        "reranked_map": "mAP, re-ranked",
        "skipped_queries": "queries without a true match",
    }
    progress_scores = ("rank1", "map")
    predictor: Embedder

    def __init__(
        self,
        predictor: Embedder,
        *,
        distance: str | None = None,
        mirror: bool | None = None,
        stages: Sequence[float] = (1.0, 1.0),
        **task: Any,
    ) -> None:
        super().__init__(predictor, **task)
        if len(stages) != 2 or not 0 <= stages[0] <= stages[1] <= 1:
            raise InputError(
                f"model.stages must be two rising fractions such as [0.8,0.9], not {list(stages)}."
            )
        self.stages = stages
        if distance is not None:
            check_choice("model.distance", distance, DISTANCES)
            predictor.distance = distance
        if mirror is not None:
            predictor.mirror = mirror
        self._retrieval: Retrieval | None = None

    @property
    def pooling(self) -> PartPooling | None:
        return getattr(self.network, "pooling", None)

    @property
    def has_final_form(self) -> bool:
        return not (self.pooling and self.pooling.part_classifier) or bool(self.pooling.refined)

    def on_train_batch_start(self, batch: Any, batch_idx: int) -> None:
        super().on_train_batch_start(batch, batch_idx)
        if self.pooling:
            self.pooling.refined.fill_(self.progress >= self.stages[0])

    def is_frozen(self, layer: nn.Module) -> bool:
        if self.pooling and self.pooling.part_classifier:
            if layer is self.pooling.part_classifier:
                return self.progress < self.stages[0]
            if self.stages[0] <= self.progress < self.stages[1]:
                return True
        return super().is_frozen(layer)

    def on_before_optimizer_step(self, optimizer: Optimizer) -> None:
        # DDP needs the same gradients at every step, so a frozen layer's are computed and then dropped.
        for layer in self.network.modules():
            if (own := list(layer.parameters(recurse=False))) and self.is_frozen(layer):
                for parameter in own:
                    parameter.grad = None

    def loss_terms(self, outputs: ReidOutput, batch: PeopleBatch) -> dict[str, Tensor]:
        return self.loss(outputs.logits, outputs.features, batch.labels)

    def predict(self, batch: NumberedImages) -> dict[int, np.ndarray]:
        self._retrieval = None
        return dict(zip(batch.numbers, self.predictor.embed(batch.images), strict=True))

    def calibrate(self, records: list[Record]) -> None:
        self.predictor.threshold = self._searched(records).same_person_threshold()

    def score(self, splits: Splits, split: str) -> dict[str, float]:
        retrieval = self._searched(splits.named()[split])
        scores, reranked = retrieval.ranks.scores(), retrieval.reranked_ranks.scores()
        return scores | {
            f"reranked_{name}": value for name, value in reranked.items() if "queries" not in name
        }

    def pictures(self, records: list[Record]) -> dict[str, np.ndarray]:
        retrieval = self._searched(records)
        curves = {
            "plain": retrieval.ranks.cmc(CMC_RANKS),
            "re-ranked": retrieval.reranked_ranks.cmc(CMC_RANKS),
        }
        by_difficulty = retrieval.queries_by_difficulty()
        chosen = {
            "typical": evenly_spaced(by_difficulty, QUERIES_SHOWN),
            "worst": by_difficulty[-QUERIES_SHOWN:],
        }
        pictures = {
            name: draw_contact_sheet([retrieval.ranked_list(q) for q in qs]) for name, qs in chosen.items()
        }
        if self.pooling:
            pictures["parts"] = self._draw_parts(self.pooling, evenly_spaced(retrieval.queries, PARTS_SHOWN))
        return {"cmc": plot_cmc(curves), **pictures}

    def write_details(self, folder: Path, splits: Splits, split: str) -> None:
        retrieval = self._searched(splits.named()[split])
        rows = (
            {"query": query.path, "true_matches": len(ranks), "first_rank": ranks[0] if len(ranks) else ""}
            for query, ranks in zip(retrieval.queries, retrieval.ranks.ranks, strict=True)
        )
        write_csv(folder / "queries.csv", rows)

    def _searched(self, records: list[Record]) -> Retrieval:
        """Scores, pictures and details share one search of the split."""
        self._retrieval = self._retrieval or Retrieval(records, self.predictions, self.predictor.distance)
        return self._retrieval

    def _draw_parts(self, pooling: PartPooling, records: list[Record]) -> np.ndarray:
        images = stack_images([self.predictor.read(record.path) for record in records])
        with self.predictor.computing():
            assignments = pooling.assignments(self.network.backbone(images.to(self.predictor.device))[0])
        return draw_parts(
            [record.path for record in records], {k: v.cpu().numpy() for k, v in assignments.items()}
        )
