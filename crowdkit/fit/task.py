"""What every task does: take a training step, and predict a split across ranks."""

from abc import ABC, abstractmethod
from itertools import chain
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
import torch
from lightning import LightningModule
from lightning.pytorch.utilities.types import OptimizerLRScheduler
from torch import Tensor, nn

from crowdkit.core.hardware import autocast, tune
from crowdkit.core.predictor import Predictor
from crowdkit.core.weights import Weights
from crowdkit.errors import InputError
from crowdkit.fit.optimisation import Optimisation
from crowdkit.ops.ranks import gather_objects
from crowdkit.structures import Record, Splits


class Task(LightningModule, ABC):
    """A predictor with its loss and its scores. Without a loss and an optimisation it can only be evaluated.

    Attributes:
        data_kind: The `kind` of the datasets that it fits.
        monitor: The score by which a checkpoint is chosen.
        headline: The scores that the closing table shows, with their labels.
        progress_scores: Those of them that are printed after each validation.
        precision: That of the network in training. Losses and evaluation are always float32.
        predictions: Those of the split last evaluated, in its order, on every rank.
    """

    data_kind: ClassVar[str]
    monitor: ClassVar[str]
    lower_is_better: ClassVar[bool]
    headline: ClassVar[dict[str, str]]
    progress_scores: ClassVar[tuple[str, ...]]

    def __init__(
        self,
        predictor: Predictor,
        *,
        loss: nn.Module | None = None,
        optimisation: Optimisation | None = None,
        seed: int = 0,
    ) -> None:
        super().__init__()
        self.predictor = predictor
        self.network = predictor.network
        self.seed = seed
        self.precision = "float32"
        self.predictions: list[Any] = []
        self._own_predictions: dict[int, Any] = {}
        tune(self.network)
        if loss and optimisation:
            self.loss, self.optimisation = loss, optimisation
            self.network.backbone.freeze(optimisation.freeze_stride)

    def forward(self, batch: Any) -> Any:
        """The network's outputs for a training batch."""
        return self.network(batch.images)

    @abstractmethod
    def loss_terms(self, outputs: Any, batch: Any) -> dict[str, Tensor]:
        """Named scalars, of which "total" is minimised."""

    @abstractmethod
    def predict(self, batch: Any) -> dict[int, Any]:
        """A prediction for each image of an evaluation batch, keyed by its place in the split."""

    def calibrate(self, records: list[Record]) -> None:
        """Fit any setting of the predictor, such as a threshold, to `predictions`."""

    @abstractmethod
    def score(self, splits: Splits, split: str) -> dict[str, float]:
        """The scores of `predictions`; none if the split's labels are withheld."""

    @abstractmethod
    def pictures(self, records: list[Record]) -> dict[str, np.ndarray]:
        """RGB pictures of `predictions`, by name."""

    @abstractmethod
    def write_details(self, folder: Path, splits: Splits, split: str) -> None:
        """Save `predictions` image by image."""

    def weights(self, training: dict[str, Any]) -> Weights:
        return Weights(
            self.network.state_dict(), self.network.description, self.predictor.settings(), training
        )

    @property
    def progress(self) -> float:
        """The fraction of the run that is done."""
        return self.global_step / self.trainer.max_steps

    @property
    def has_final_form(self) -> bool:
        """Whether the model is by now the one that was asked for, so that its weights may be kept."""
        return True

    def configure_optimizers(self) -> OptimizerLRScheduler:
        optimizer, schedule = self.optimisation.build(self, self.network.backbone, self.trainer.max_steps)
        return {"optimizer": optimizer, "lr_scheduler": {"scheduler": schedule, "interval": "step"}}

    def on_train_batch_start(self, batch: Any, batch_idx: int) -> None:
        # Dropout too must depend on nothing but the step, for a resumed run to be the same run.
        entropy = np.random.SeedSequence([self.seed, self.global_step, self.global_rank])
        torch.manual_seed(int(entropy.generate_state(1)[0]))
        settled = self.progress >= self.optimisation.freeze_norm_after
        for layer in self.network.modules():
            if isinstance(layer, nn.BatchNorm1d | nn.BatchNorm2d):
                layer.train(not settled and not self.is_frozen(layer))

    def is_frozen(self, layer: nn.Module) -> bool:
        return not any(parameter.requires_grad for parameter in layer.parameters())

    def training_step(self, batch: Any) -> dict[str, Any]:
        with autocast(self.precision, self.device):
            outputs = self(batch)
        terms = self.loss_terms(outputs, batch)
        is_finite = bool(terms["total"].isfinite())
        if not self.trainer.strategy.reduce_boolean_decision(is_finite):
            files = dict.fromkeys(chain(*gather_objects([] if is_finite else batch.files)))
            raise InputError(
                f"The loss is not finite at step {self.global_step + 1}, on a batch from "
                f"{', '.join(files)}. The last checkpoint is kept. Try a lower optim.lr."
            )
        return {"loss": terms["total"], "terms": {name: term.detach() for name, term in terms.items()}}

    def validation_step(self, batch: Any) -> None:
        self._own_predictions |= self.predict(batch)

    def on_validation_epoch_end(self) -> None:
        shares = gather_objects(self._own_predictions)
        merged = {index: prediction for share in shares for index, prediction in share.items()}
        self.predictions = [merged[index] for index in range(len(merged))]
        self._own_predictions = {}

    test_step = validation_step
    on_test_epoch_end = on_validation_epoch_end
