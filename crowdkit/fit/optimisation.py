"""Optimisers, and learning-rate schedules that stretch to the length of the run."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

from torch import nn
from torch.optim import AdamW, Optimizer

from crowdkit.errors import InputError, check_choice

FUSED_ADAMW = partial(AdamW, fused=True)


@dataclass(frozen=True, kw_only=True)
class Optimisation:
    """Every duration is a fraction of the run, so a short run is a complete run.

    Attributes:
        optimizer: A torch optimiser that still awaits its parameters, such as `partial(SGD, momentum=0.9)`.
        lr, weight_decay: With None, the optimiser's own.
        backbone_lr_factor: The backbone's learning rate, relative to `lr`.
        warmup: How long the rate climbs from zero.
        decay: "cosine" to zero, or "steps": times 0.1 at each of the `milestones`.
        clip_norm: The limit on the norm of the whole gradient.
        freeze_stride: Backbone layers up to this stride keep their initial weights.
        freeze_norm_after: From here on BatchNorm uses its running statistics, as it does when predicting.
    """

    optimizer: Callable[..., Optimizer] = FUSED_ADAMW
    lr: float | None = None
    backbone_lr_factor: float = 1.0
    weight_decay: float | None = None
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

    def build(self, model: nn.Module, backbone: nn.Module | None) -> Optimizer:
        pretrained = set() if backbone is None else set(backbone.parameters())
        trained = [parameter for parameter in model.parameters() if parameter.requires_grad]
        groups = [
            {"params": [parameter for parameter in trained if parameter not in pretrained]},
            {"params": [parameter for parameter in trained if parameter in pretrained]},
        ]
        settings = {"lr": self.lr, "weight_decay": self.weight_decay}
        optimizer = self.optimizer(
            groups, **{key: value for key, value in settings.items() if value is not None}
        )
        optimizer.param_groups[1]["lr"] *= self.backbone_lr_factor
        return optimizer

    def rate_factor(self, step: int, max_steps: int) -> float:
        progress = step / max_steps
        ramp = min(1.0, (step + 1) / max(1.0, self.warmup * max_steps))
        if self.decay == "cosine":
            return ramp * (1 + math.cos(math.pi * progress)) / 2
        return ramp * 0.1 ** sum(progress >= milestone for milestone in self.milestones)


# As `optim=adamw`.
ADAMW = Optimisation(
    lr=2e-4, backbone_lr_factor=0.5, weight_decay=1e-4, warmup=0.05, clip_norm=1.0, freeze_stride=2
)
