"""The hooks that train a task."""

import math
from abc import ABC, abstractmethod
from itertools import chain
from typing import Any

import numpy as np
import torch
from lightning import LightningModule
from lightning.pytorch.utilities.types import OptimizerLRScheduler
from torch import Tensor, nn
from torch.nn.modules.batchnorm import _BatchNorm
from torch.optim import Optimizer
from torch.optim.lr_scheduler import LambdaLR

from crowdkit.core.network import Network
from crowdkit.errors import InputError
from crowdkit.fit.loaders import batches_done
from crowdkit.fit.optimisation import Optimisation
from crowdkit.ops.ranks import gather_objects


class TrainingHooks(LightningModule, ABC):
    """Logs each term of the loss as `train/NAME`, averaged since the loggers last wrote.

    Attributes:
        seed: With the batch's number, it decides dropout. Without one, torch's generator runs on.
    """

    network: Network
    loss: nn.Module
    optimisation: Optimisation

    def __init__(self) -> None:
        super().__init__()
        self.seed: int | None = None
        self._term_sums: dict[str, Tensor] = {}
        self._batches_summed = 0

    def forward(self, batch: Any) -> Any:
        """The network's outputs for a training batch."""
        return self.network(batch.images.float())

    @abstractmethod
    def loss_terms(self, outputs: Any, batch: Any) -> dict[str, Tensor]:
        """Named scalars, of which "total" is minimised. Autocast is off here."""

    def compile_network(self) -> None:
        """Put its training passes through `torch.compile`. Predictions vary in size, and stay as they are."""
        self.network.compile()

    @property
    def progress(self) -> float:
        """The fraction of the run that is done."""
        return self.global_step / self.trainer.estimated_stepping_batches

    @property
    def has_final_form(self) -> bool:
        """Whether the model is by now the one that was asked for, so that its weights may be kept."""
        return True

    def is_frozen(self, layer: nn.Module) -> bool:
        """Whether a layer with parameters of its own is to stay as it is in this step."""
        return not any(parameter.requires_grad for parameter in layer.parameters(recurse=False))

    def configure_optimizers(self) -> OptimizerLRScheduler:
        optimizer = self.optimisation.build(self, getattr(self.network, "backbone", None))
        schedule = LambdaLR(optimizer, self._rate_factor)
        return {"optimizer": optimizer, "lr_scheduler": {"scheduler": schedule, "interval": "step"}}

    def on_train_start(self) -> None:
        if math.isinf(self.trainer.estimated_stepping_batches):
            raise InputError("The schedule stretches to the length of the run. Give max_steps or max_epochs.")
        for layer in self.network.modules():
            if type(layer) is nn.SyncBatchNorm and list(layer.children()):
                raise InputError(
                    "sync_batchnorm=True drops the activations inside this backbone's BatchNorm layers. "
                    "Use Trainer(plugins=[crowdkit.fit.BatchNormSync()]) instead."
                )
        # Only now is the length known, and a resumed run may have another than its checkpoint had.
        for config in self.trainer.lr_scheduler_configs:
            schedule = config.scheduler
            if isinstance(schedule, LambdaLR):
                groups = zip(
                    schedule.optimizer.param_groups, schedule.base_lrs, schedule.lr_lambdas, strict=True
                )
                for group, rate, factor in groups:
                    group["lr"] = rate * factor(schedule.last_epoch)
        self._hosts_random_state = torch.get_rng_state()

    def on_train_end(self) -> None:
        if self.seed is not None:
            torch.set_rng_state(self._hosts_random_state)

    def on_train_batch_start(self, batch: Any, batch_idx: int) -> None:
        if self.seed is not None:  # so that a resumed run is the same run
            entropy = np.random.SeedSequence([self.seed, batches_done(self.trainer), self.global_rank])
            torch.manual_seed(int(entropy.generate_state(1)[0]))
        is_settled = self.progress >= self.optimisation.freeze_norm_after
        is_frozen = False
        for layer in self.network.modules():
            if any(parameter is not None for parameter in layer._parameters.values()):
                is_frozen = self.is_frozen(layer)
            if isinstance(layer, _BatchNorm):  # one without parameters goes with the layer before it
                layer.training = not (is_settled or is_frozen)

    def training_step(self, batch: Any, batch_idx: int = 0) -> Tensor:
        outputs = self(batch)
        with torch.autocast(self.device.type, enabled=False):
            terms = self.loss_terms(outputs, batch)
        is_finite = bool(terms["total"].isfinite())
        if not self.trainer.strategy.reduce_boolean_decision(is_finite):
            files = dict.fromkeys(chain(*gather_objects([] if is_finite else batch.files)))
            raise InputError(
                f"The loss is not finite at step {self.global_step + 1}, on a batch from "
                f"{', '.join(files)}. The last checkpoint is kept. Try a lower optim.lr."
            )
        self._log_terms(terms)
        return terms["total"]

    def configure_gradient_clipping(
        self, optimizer: Optimizer, gradient_clip_val: Any = None, gradient_clip_algorithm: Any = None
    ) -> None:
        """The Trainer's limit, or else the optimisation's. Lightning cannot clip for a fused optimiser."""
        limit = self.optimisation.clip_norm if gradient_clip_val is None else gradient_clip_val
        if not limit:
            return
        scaler = getattr(self.trainer.precision_plugin, "scaler", None)
        if scaler and getattr(
            optimizer, "_step_supports_amp_scaling", False
        ):  # Lightning unscales the others
            scaler.unscale_(optimizer)
        by_value = gradient_clip_algorithm == "value"
        clip: Any = nn.utils.clip_grad_value_ if by_value else nn.utils.clip_grad_norm_
        clip([parameter for group in optimizer.param_groups for parameter in group["params"]], limit)

    def _rate_factor(self, step: int) -> float:
        if self.trainer.train_dataloader is None:
            return 1.0  # asking for the length now would start the loader before a checkpoint says where
        return self.optimisation.rate_factor(step, int(self.trainer.estimated_stepping_batches))

    def _log_terms(self, terms: dict[str, Tensor]) -> None:
        steps_per_entry = max(1, self.trainer.log_every_n_steps)  # type: ignore[attr-defined]
        per_entry = steps_per_entry * self.trainer.accumulate_grad_batches
        if batches_done(self.trainer) % per_entry == 0:
            self._term_sums, self._batches_summed = {}, 0
        self._batches_summed += 1
        self._term_sums = {name: self._term_sums.get(name, 0) + term.detach() for name, term in terms.items()}
        for name, total in self._term_sums.items():
            self.log(f"train/{name}", total / self._batches_summed, prog_bar=name == "total")
        # As tensors on the CPU: Lightning would upload a number, and so wait for the GPU.
        self.log("train/lr", torch.tensor(float(self.trainer.optimizers[0].param_groups[0]["lr"])))
        self.log("step", torch.tensor(self.global_step + 1.0))  # the loggers' axis: steps done
