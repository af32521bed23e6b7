"""The hooks that predict a split across ranks, and score it."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
import torch
from lightning import LightningModule
from lightning.pytorch.trainer.states import TrainerFn

from crowdkit.core.loading import build_predictor
from crowdkit.core.predictor import Predictor
from crowdkit.errors import InputError
from crowdkit.fit.batches import EvaluationBatches
from crowdkit.ops.ranks import gather_objects
from crowdkit.runs.scores import Score
from crowdkit.structures import Record, Splits


@dataclass(frozen=True, eq=False)
class Evaluation:
    """A split with what was predicted for it.

    Attributes:
        split: Its name: "val" or "test".
        records: All of its records, unless the Trainer limits the batches.
        predictions: One for each of the records.
        splits: The whole dataset.
    """

    split: str
    records: list[Record]
    predictions: list[Any]
    splits: Splits


class EvaluationHooks(LightningModule, ABC):
    """Logs each score as `val/NAME` or `test/NAME`. Predictions are always made in float32.

    Attributes:
        scores: Those that tables show. `score` may return more, which are logged and stored all the same.
        evaluation: The last one, on every rank.
        results: Its scores, at full precision.
    """

    scores: ClassVar[tuple[Score, ...]]
    predictor: Predictor

    def __init__(self) -> None:
        super().__init__()
        self.evaluation: Evaluation | None = None
        self.results: dict[str, float] = {}
        self._has_settings = False
        self._own_predictions: dict[int, Any] = {}

    @abstractmethod
    def predict(self, batch: Any) -> dict[int, Any]:
        """A prediction for each image of an evaluation batch, keyed by its place in the split."""

    def answer(self, prediction: Any) -> Any:
        """What a user would get for that image."""
        return prediction

    def calibrate(self, evaluation: Evaluation) -> None:
        """Fit any setting of the predictor, such as a threshold, to a training run's validation images."""

    @abstractmethod
    def score(self, evaluation: Evaluation) -> dict[str, float]:
        """The scores by name; none if the split's labels are withheld."""

    def pictures(self, evaluation: Evaluation) -> dict[str, np.ndarray]:
        """RGB pictures of the predictions, by name."""
        return {}

    def write_details(self, folder: Path, evaluation: Evaluation) -> None:
        """Save the predictions image by image."""

    @classmethod
    def pool(cls, folds: list[dict[str, float]]) -> dict[str, float]:
        """The scores of several folds' images taken together: by default, means weighted by `images`."""
        images = [fold["images"] for fold in folds]
        shared = [score.name for score in cls.scores if all(score.name in fold for fold in folds)]
        return {name: float(np.average([fold[name] for fold in folds], weights=images)) for name in shared}

    def use_settings(self, settings: dict[str, Any]) -> None:
        """Replace these of the predictor's settings. From then on, evaluation data does not change them."""
        self.predictor = build_predictor(self.predictor.network, **self.predictor.settings() | settings)
        self._has_settings = True

    def on_validation_start(self) -> None:
        self._begin(self.trainer.val_dataloaders)

    def on_test_start(self) -> None:
        self._begin(self.trainer.test_dataloaders)

    def on_predict_start(self) -> None:
        self._begin(self.trainer.predict_dataloaders)

    def validation_step(self, batch: Any, batch_idx: int = 0) -> None:
        self._own_predictions |= self._predict_in_float32(batch)

    def test_step(self, batch: Any, batch_idx: int = 0) -> None:
        self._own_predictions |= self._predict_in_float32(batch)

    def predict_step(self, batch: Any, batch_idx: int = 0) -> list[Any]:
        """An answer for each image of the batch."""
        return [self.answer(prediction) for prediction in self._predict_in_float32(batch).values()]

    def on_validation_epoch_end(self) -> None:
        self._gather_and_score()

    def on_test_epoch_end(self) -> None:
        self._gather_and_score()

    def _begin(self, loader: Any) -> None:
        batches = getattr(loader, "dataset", None)
        if not isinstance(batches, EvaluationBatches):
            raise InputError(
                "A task is scored on one loader of a crowdkit data module, which knows the labels. "
                "To use images of your own, give that module Splits."
            )
        self._batches, self._own_predictions = batches, {}
        self.evaluation, self.results = None, {}
        if not self._has_settings:
            self.use_settings(batches.prediction_settings)

    def _predict_in_float32(self, batch: Any) -> dict[int, Any]:
        with torch.autocast(self.device.type, enabled=False), torch.compiler.set_stance("force_eager"):
            return self.predict(batch)

    def _gather_and_score(self) -> None:
        gathered: dict[int, Any] = {}
        for share in gather_objects(self._own_predictions):
            gathered |= share
        if not gathered:  # a subclass has steps of its own
            return
        numbers, batches = sorted(gathered), self._batches
        records = [batches.records[number] for number in numbers]
        predictions = [gathered[number] for number in numbers]
        self.evaluation = Evaluation(batches.split, records, predictions, batches.splits)
        is_training = self.trainer.state.fn == TrainerFn.FITTING
        if is_training and batches.split == "val" and not self.trainer.sanity_checking:
            self.calibrate(self.evaluation)
        self.results = self.score(self.evaluation)
        for name, value in self.results.items():
            is_monitored = name == self.scores[0].name
            self.log(f"{batches.split}/{name}", float(value), prog_bar=is_monitored, sync_dist=True)
        if is_training:
            self.log("step", float(self.global_step), sync_dist=True)
