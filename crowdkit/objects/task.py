"""Counters of whatever an example box shows."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
import torch
from torch import Tensor, nn

from crowdkit.core.registry import register
from crowdkit.core.transformer import FrozenTransformer
from crowdkit.fit.counting import COUNT_SCORES, count_pictures, pooled_rmse
from crowdkit.fit.evaluating import Evaluation
from crowdkit.fit.optimisation import ADAMW
from crowdkit.fit.point_data import WholeImage
from crowdkit.fit.task import LossSource, NetworkSource, OptimizerSource, Task
from crowdkit.io.tables import write_csv
from crowdkit.losses.exemplar import EuclideanSSIMLoss, RelativePoissonLoss
from crowdkit.metrics.counting import score_counts
from crowdkit.objects.counter import ExemplarCounter
from crowdkit.objects.data import ExemplarBatch, Query
from crowdkit.objects.feature_cache import FeatureCache
from crowdkit.objects.network import ExemplarNetwork
from crowdkit.objects.scale import typical_side
from crowdkit.objects.similarity import SimilarityNet
from crowdkit.objects.views import View
from crowdkit.ops.upload import upload
from crowdkit.runs.scores import Score
from crowdkit.structures import Count, image_names

COUNT_RANGES = {"to_10": (0, 10), "11_to_50": (11, 50), "51_to_200": (51, 200), "over_200": (201, np.inf)}

Densities = list[tuple[list[Query], Tensor]]  # queries about views of one size, and their densities


@register("objects")
class ObjectsTask(Task):
    """Trains an `ExemplarNetwork`: by default LaoNet on VGG16, with the paper's loss.

    Args:
        cache_gigabytes: Memory that keeps a frozen backbone's features from one epoch to the next.
    """

    loss_kind = "exemplar"
    default_network: ClassVar = {"name": "laonet"}
    default_optimisation = replace(ADAMW, lr=3e-5)  # as `optim=adamw_attention`
    scores: ClassVar = (
        *COUNT_SCORES,
        Score("nae", "relative error", "min"),
        *(Score(f"mae_{name}", f"MAE, counts {name.replace('_', ' ')}", "min") for name in COUNT_RANGES),
        Score("mae_coco", "MAE on the COCO subset", "min"),
    )
    network: ExemplarNetwork
    predictor: ExemplarCounter

    def __init__(
        self,
        network: NetworkSource = None,
        *,
        backbone: str | None = None,
        pretrained: bool = True,
        loss: LossSource = None,
        optimizer: OptimizerSource = None,
        cache_gigabytes: float = 0,
    ) -> None:
        super().__init__(network, backbone=backbone, pretrained=pretrained, loss=loss, optimizer=optimizer)
        self.cache = FeatureCache(cache_gigabytes)

    def default_loss(self) -> Callable[..., nn.Module]:
        return RelativePoissonLoss if isinstance(self.network, SimilarityNet) else EuclideanSSIMLoss

    def compile_network(self) -> None:
        """The head's tokens differ in number with every box, so only the backbone gains."""
        self.network.backbone.compile()

    @classmethod
    def pool(cls, folds: list[dict[str, float]]) -> dict[str, float]:
        """Without the scores of count ranges, which hold another share of each fold."""
        pooled = super().pool(folds) | {"rmse": pooled_rmse(folds)}
        return {score.name: pooled[score.name] for score in COUNT_SCORES}

    def forward(self, batch: ExemplarBatch) -> Densities:
        """Views of each size go through the network together, so no image is ever padded."""
        network, features = self.network, self._features(batch.images)
        by_size = defaultdict(list)
        for query in batch.queries:
            by_size[query.view.size].append(query)
        densities = []
        for queries in by_size.values():
            examples = [[network.describe(features[q.support], box) for box in q.boxes] for q in queries]
            levels = [torch.cat(level) for level in zip(*(features[q.view] for q in queries), strict=True)]
            images = torch.cat([batch.images[q.view] for q in queries])
            densities.append((queries, network(images, levels, examples)))
        return densities

    def loss_terms(self, outputs: Densities, batch: ExemplarBatch) -> dict[str, Tensor]:
        terms: dict[str, Any] = defaultdict(float)
        for queries, density in outputs:
            sides = upload([typical_side(np.array(query.boxes)) for query in queries], density)
            for name, term in self.loss(density, [query.points for query in queries], sides).items():
                terms[name] += term * len(queries) / len(batch.queries)
        return dict(terms)

    def predict(self, batch: WholeImage) -> dict[int, Count]:
        return {batch.number: self.predictor(batch.pixels, batch.boxes)}

    def score(self, evaluation: Evaluation) -> dict[str, float]:
        records, splits, split = evaluation.records, evaluation.splits, evaluation.split
        predicted = np.array([found.count for found in evaluation.predictions])
        true = np.array([len(record.heads) for record in records])
        # Without training images, the guess is the best constant for this very split.
        guess = np.full(len(true), np.median([len(record.heads) for record in splits.train or records]))
        parts = {f"_{name}": (low <= true) & (true <= high) for name, (low, high) in COUNT_RANGES.items()}
        for name, files in splits.subsets.items():
            if name.startswith(f"{split}_"):
                parts[name.removeprefix(split)] = np.array([record.path.name in files for record in records])
        scores = {}
        for suffix, part in ({"": np.full(len(true), True)} | parts).items():
            for prefix, counts in (("", predicted), ("constant_", guess)):
                for name, value in score_counts(counts[part], true[part]).items():
                    scores[f"{prefix}{name}{suffix}"] = value
        return scores

    def pictures(self, evaluation: Evaluation) -> dict[str, np.ndarray]:
        return count_pictures(evaluation.records, evaluation.predictions)

    def write_details(self, folder: Path, evaluation: Evaluation) -> None:
        records = evaluation.records
        rows = [
            {
                "image": name,
                "category": r.category,
                "predicted": found.count,
                "true": len(r.heads),
                "error": found.count - len(r.heads),
            }
            for name, r, found in zip(image_names(records), records, evaluation.predictions, strict=True)
        ]
        write_csv(folder / "counts.csv", rows)

    def _features(self, images: dict[View, Tensor]) -> dict[View, list[Tensor]]:
        backbone = self.network.backbone
        if isinstance(backbone, FrozenTransformer):
            return {view: self.cache.features(backbone, view, image) for view, image in images.items()}
        features: dict[View, list[Tensor]] = {}
        for size in dict.fromkeys(view.size for view in images):
            views = [view for view in images if view.size == size]
            levels = backbone(torch.cat([images[view] for view in views]))
            by_level = [level.split(1) for level in levels]
            for index, view in enumerate(views):
                features[view] = [level[index] for level in by_level]
        return features
