"""Person re-identification, for all five networks."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
from torch import Tensor, nn
from torch.optim import Adam, Optimizer

from crowdkit.core.predictor import stack_images
from crowdkit.core.registry import register
from crowdkit.datasets.splits import evenly_spaced
from crowdkit.errors import InputError, check_choice
from crowdkit.fit.data import Data
from crowdkit.fit.evaluating import Evaluation
from crowdkit.fit.optimisation import Optimisation
from crowdkit.fit.task import LossSource, NetworkSource, OptimizerSource, Task
from crowdkit.io.tables import write_csv
from crowdkit.losses.reid import ReidLoss
from crowdkit.metrics.retrieval import DISTANCES
from crowdkit.reid.data import NumberedImages, PeopleBatch
from crowdkit.reid.embedder import Embedder
from crowdkit.reid.network import ReidNetwork, ReidOutput
from crowdkit.reid.parts import PartPooling
from crowdkit.reid.retrieval import Retrieval
from crowdkit.runs.scores import Score
from crowdkit.structures import Record
from crowdkit.viz.contact_sheets import draw_contact_sheet, draw_parts
from crowdkit.viz.plots import plot_cmc

CMC_RANKS = 20
QUERIES_SHOWN = 5
PARTS_SHOWN = 10


@register("reid")
class ReidTask(Task):
    """Trains a `ReidNetwork`: by default the strong baseline on ResNet-50, with its losses and its schedule.

    The classifiers are resized to the training identities. Scores follow the Market-1501 protocol.

    Args:
        distance, mirror: Settings of the `Embedder`.
        stages: For refined part pooling, two fractions of the run. Stripes are trained up to the first, the
            part classifier alone up to the second, and everything after that.
    """

    loss_kind = "identity"
    default_network: ClassVar = {"name": "reid_baseline"}
    default_optimisation = Optimisation(  # as `optim=adam_baseline`
        optimizer=partial(Adam, fused=True),
        lr=3.5e-4,
        weight_decay=5e-4,
        warmup=0.083,
        decay="steps",
        milestones=[0.333, 0.583],
    )
    scores: ClassVar = (
        Score("map", "mAP", "max", headline=True),
        Score("rank1", "rank-1", "max", headline=True),
        Score("rank5", "rank-5", "max"),
        Score("minp", "mINP", "max"),
        Score("reranked_map", "mAP, re-ranked", "max"),
        Score("reranked_rank1", "rank-1, re-ranked", "max"),
        Score("skipped_queries", "queries without a true match"),
    )
    network: ReidNetwork
    predictor: Embedder

    def __init__(
        self,
        network: NetworkSource = None,
        *,
        backbone: str | None = None,
        pretrained: bool = True,
        loss: LossSource = None,
        optimizer: OptimizerSource = None,
        distance: str = "cosine",
        mirror: bool = False,
        stages: Sequence[float] = (0.857, 0.929),
    ) -> None:
        super().__init__(network, backbone=backbone, pretrained=pretrained, loss=loss, optimizer=optimizer)
        if len(stages) != 2 or not 0 <= stages[0] <= stages[1] <= 1:
            raise InputError(
                f"model.stages must be two rising fractions such as [0.8,0.9], not {list(stages)}."
            )
        check_choice("model.distance", distance, DISTANCES)
        self.stages = stages
        self.predictor.distance, self.predictor.mirror = distance, mirror
        self._retrieval: Retrieval | None = None

    def default_loss(self) -> Callable[..., nn.Module]:
        return ReidLoss

    def adapt_to(self, data: Data) -> None:
        super().adapt_to(data)
        identities = data.network_arguments()["identities"]
        if identities != self.network.identities:
            self.network.set_identities(identities)
            self.fit_loss_to_network()

    @property
    def pooling(self) -> PartPooling | None:
        pooling = getattr(self.network, "pooling", None)
        return pooling if isinstance(pooling, PartPooling) else None

    @property
    def has_final_form(self) -> bool:
        return not (self.pooling and self.pooling.part_classifier) or bool(self.pooling.refined)

    def on_train_batch_start(self, batch: Any, batch_idx: int) -> None:
        super().on_train_batch_start(batch, batch_idx)
        if self.pooling and self.pooling.part_classifier:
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
        images = stack_images([self.predictor.read(pixels) for pixels in batch.pixels])
        return dict(zip(batch.numbers, self.predictor.embed(images), strict=True))

    def calibrate(self, evaluation: Evaluation) -> None:
        if retrieval := self._search(evaluation):
            self.predictor.threshold = retrieval.same_person_threshold()

    def score(self, evaluation: Evaluation) -> dict[str, float]:
        if not (retrieval := self._search(evaluation)):
            return {}
        reranked = retrieval.reranked_ranks.scores()
        return retrieval.ranks.scores() | {
            f"reranked_{name}": value for name, value in reranked.items() if "queries" not in name
        }

    def pictures(self, evaluation: Evaluation) -> dict[str, np.ndarray]:
        if not (retrieval := self._search(evaluation)):
            return {}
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

    def write_details(self, folder: Path, evaluation: Evaluation) -> None:
        if not (retrieval := self._search(evaluation)):
            return
        rows = (
            {"query": query.path, "true_matches": len(ranks), "first_rank": ranks[0] if len(ranks) else ""}
            for query, ranks in zip(retrieval.queries, retrieval.ranks.ranks, strict=True)
        )
        write_csv(folder / "queries.csv", rows)

    def _search(self, evaluation: Evaluation) -> Retrieval | None:
        """Scores, pictures and details share one search. A part of a split may hold nothing to find."""
        is_whole = len(evaluation.records) == len(evaluation.splits.named()[evaluation.split])
        if self._retrieval is None and (is_whole or _has_true_match(evaluation.records)):
            self._retrieval = Retrieval(evaluation.records, evaluation.predictions, self.predictor.distance)
        return self._retrieval

    def _draw_parts(self, pooling: PartPooling, records: list[Record]) -> np.ndarray:
        images = stack_images([self.predictor.read(record.path) for record in records])
        with self.predictor.computing():
            assignments = pooling.assignments(self.network.backbone(images.to(self.predictor.device))[0])
        return draw_parts(
            [record.path for record in records], {k: v.cpu().numpy() for k, v in assignments.items()}
        )


def _has_true_match(records: list[Record]) -> bool:
    cameras = defaultdict(set)
    for record in records:
        if not record.is_query:
            cameras[record.identity].add(record.camera)
    queries = [record for record in records if record.is_query]
    return any(camera is None or camera != q.camera for q in queries for camera in cameras[q.identity])
