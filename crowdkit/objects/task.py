"""Counters of whatever an example box shows."""

from collections import defaultdict
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
import torch
from torch import Tensor

from crowdkit.core.transformer import FrozenTransformer
from crowdkit.fit.batches import WholeImage
from crowdkit.fit.counting import COUNT_SCORES, count_pictures
from crowdkit.fit.task import Task
from crowdkit.io.tables import write_csv
from crowdkit.metrics.counting import score_counts
from crowdkit.objects.counter import ExemplarCounter
from crowdkit.objects.data import ExemplarBatch, Question
from crowdkit.objects.feature_cache import FeatureCache
from crowdkit.objects.scale import typical_side
from crowdkit.objects.views import View
from crowdkit.structures import Count, Record, Splits, image_names

COUNT_RANGES = {"to_10": (0, 10), "11_to_50": (11, 50), "51_to_200": (51, 200), "over_200": (201, np.inf)}

Answers = list[tuple[list[Question], Tensor]]  # questions about views of one size, and their densities


class ObjectsTask(Task):
    """`cache_gigabytes` of memory keep a frozen backbone's features from one epoch to the next."""

    data_kind = "objects"
    monitor = "mae"
    lower_is_better = True
    headline: ClassVar = COUNT_SCORES | {
        "nae": "relative error",
        **{f"mae_{name}": f"MAE, counts {name.replace('_', ' ')}" for name in COUNT_RANGES},
        "mae_coco": "MAE on the COCO subset",
    }
    progress_scores = ("mae", "bias", "nae")
    predictor: ExemplarCounter
    predictions: list[Count]

    def __init__(self, predictor: ExemplarCounter, *, cache_gigabytes: float = 0, **task: Any) -> None:
        super().__init__(predictor, **task)
        self.cache = FeatureCache(cache_gigabytes)

    def forward(self, batch: ExemplarBatch) -> Answers:
        """Views of each size go through the network together, so no image is ever padded."""
        network, features = self.predictor.network, self._features(batch.images)
        by_size = defaultdict(list)
        for question in batch.questions:
            by_size[question.view.size].append(question)
        answers = []
        for questions in by_size.values():
            examples = [[network.describe(features[q.source], box) for box in q.boxes] for q in questions]
            levels = [torch.cat(level) for level in zip(*(features[q.view] for q in questions), strict=True)]
            images = torch.cat([batch.images[q.view] for q in questions])
            answers.append((questions, network(images, levels, examples)))
        return answers

    def loss_terms(self, outputs: Answers, batch: ExemplarBatch) -> dict[str, Tensor]:
        terms: dict[str, Any] = defaultdict(float)
        for questions, density in outputs:
            sides = density.new_tensor([typical_side(np.array(question.boxes)) for question in questions])
            for name, term in self.loss(density, [question.points for question in questions], sides).items():
                terms[name] += term * len(questions) / len(batch.questions)
        return dict(terms)

    def predict(self, batch: WholeImage) -> dict[int, Count]:
        return {batch.number: self.predictor(batch.pixels, batch.boxes)}

    def score(self, splits: Splits, split: str) -> dict[str, float]:
        records = splits.named()[split]
        predicted = np.array([found.count for found in self.predictions])
        true = np.array([len(record.heads) for record in records])
        # Without training images, the guess is the best constant for this very split.
        guess = np.full(len(true), np.median([len(record.heads) for record in splits.train or records]))
        parts = {f"_{name}": (low <= true) & (true <= high) for name, (low, high) in COUNT_RANGES.items()}
        for name, files in splits.subsets.items():
            if name.startswith(f"{split}_"):
                parts[name.removeprefix(split)] = np.array([record.path.name in files for record in records])
        return {
            f"{prefix}{name}{suffix}": value
            for suffix, part in ({"": np.full(len(true), True)} | parts).items()
            for prefix, counts in (("", predicted), ("constant_", guess))
            for name, value in score_counts(counts[part], true[part]).items()
        }

    def pictures(self, records: list[Record]) -> dict[str, np.ndarray]:
        return count_pictures(records, self.predictions)

    def write_details(self, folder: Path, splits: Splits, split: str) -> None:
        records = splits.named()[split]
        rows = [
            {
                "image": name,
                "category": r.category,
                "predicted": found.count,
                "true": len(r.heads),
                "error": found.count - len(r.heads),
            }
            for name, r, found in zip(image_names(records), records, self.predictions, strict=True)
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
            features |= dict(
                zip(views, map(list, zip(*(level.split(1) for level in levels), strict=True)), strict=True)
            )
        return features
