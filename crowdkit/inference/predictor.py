"""What counters and embedders share."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import torch
from torch import Tensor

from crowdkit.errors import InputError
from crowdkit.inference.allocator import reusing_memory
from crowdkit.inference.hardware import autocast, without_tensor_float
from crowdkit.networks.base import Network


@dataclass(kw_only=True)
class Predictor(ABC):
    """A network, with all that turns a user's image into its input and its output into an answer."""

    network: Network = field(repr=False)
    precision: str = "float32"

    @property
    def device(self) -> torch.device:
        return self.network.backbone.mean.device

    @abstractmethod
    def settings(self) -> dict[str, Any]:
        """What a weights file must hold, besides the network, to predict as this predictor does."""

    @contextmanager
    def computing(self) -> Iterator[None]:
        """Run the network to predict, even in the middle of its training."""
        training = [layer for layer in self.network.modules() if layer.training]
        self.network.eval()
        try:
            with (
                torch.inference_mode(),
                autocast(self.precision, self.device),
                without_tensor_float(),
                reusing_memory(),
            ):
                yield
        finally:
            for layer in training:
                layer.training = True


def stack_images(images: Sequence[np.ndarray]) -> Tensor:
    """Arrays of [H, W, 3] as one channels-last [B, 3, H, W]."""
    return torch.from_numpy(np.stack(images)).permute(0, 3, 1, 2)


def check_finite(maps: Tensor) -> Tensor:
    if not maps.isfinite().all():
        raise InputError("The model's output is not finite: its training diverged. Try a lower optim.lr.")
    return maps
