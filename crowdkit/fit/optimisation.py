"""Optimisers, and learning-rate schedules that stretch to the length of the run."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from torch import nn
from torch.optim import Optimizer
from torch.optim.lr_scheduler import LambdaLR

from crowdkit.errors import InputError, check_choice


@dataclass(frozen=True, kw_only=True)
class Optimisation:
    """Every duration is a fraction of the run, so a short run is a complete run.

    Attributes:
        optimizer: A torch optimiser that still awaits its parameters.
        backbone_lr_factor: The backbone's learning rate, relative to `lr`.
        warmup: How long the rate climbs from zero.
        decay: "cosine" to zero, or "steps": times 0.1 at each of the `milestones`.
        clip_norm: The limit on the norm of the whole gradient.
        freeze_stride: Backbone layers up to this stride keep their initial weights.
        freeze_norm_after: From here on BatchNorm uses its running statistics, as it does when predicting.
    """

    optimizer: Callable[..., Optimizer]
    lr: float
    backbone_lr_factor: float = 1.0
    weight_decay: float = 0.0
    warmup: float = 0.0
    decay: str = "cosine"
    milestones: Sequence[float] = ()
    clip_norm: float | None = None
    freeze_stride: int = 0
    freeze_norm_after: float = 1.0

    def __post_init__(self) -> None:
        check_choice("optim.decay", self.decay, ("cosine", "steps"))
        if not all(0 <= part <= 1 for part in (self.warmup, self.freeze_norm_after, *self.milestones)):
            raise InputError(
                "warmup, milestones and freeze_norm_after are fractions of the run, such as 0.1."
            )

    def build(self, model: nn.Module, backbone: nn.Module, max_steps: int) -> tuple[Optimizer, LambdaLR]:
        pretrained = set(backbone.parameters())
        trained = [parameter for parameter in model.parameters() if parameter.requires_grad]
        groups = [
            {"params": [p for p in trained if p not in pretrained], "lr": self.lr},
            {"params": [p for p in trained if p in pretrained], "lr": self.lr * self.backbone_lr_factor},
        ]
        optimizer = self.optimizer(groups, weight_decay=self.weight_decay)
        return optimizer, LambdaLR(optimizer, lambda step: self.rate_factor(step, max_steps))

    def rate_factor(self, step: int, max_steps: int) -> float:
        progress = step / max_steps
        ramp = min(1.0, (step + 1) / max(1.0, self.warmup * max_steps))
        if self.decay == "cosine":
            return ramp * (1 + math.cos(math.pi * progress)) / 2
        return ramp * 0.1 ** sum(progress >= milestone for milestone in self.milestones)
