"""What counters and embedders share."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field, fields
from typing import Any, ClassVar

import numpy as np
import torch
from torch import Tensor

from crowdkit.core.hardware import autocast, without_tensor_float
from crowdkit.core.network import Network
from crowdkit.core.resizing import Resize
from crowdkit.errors import InputError


@dataclass(kw_only=True)
class Predictor:
    """A network, with all that turns a user's image into its input and its output into an answer.

    A subclass's fields are its settings, which are stored with the weights.

    Attributes:
        kind: The kind of data that it answers for: "crowd", "objects" or "people".
        prompts: What it must be given besides the image, such as "boxes".
        exporter: The module that writes it as an ONNX model, if there is one.
        trusts_prompts: They are a dataset's labels, so even one that looks like a mistake is answered.
    """

    kind: ClassVar[str]
    prompts: ClassVar[tuple[str, ...]] = ()
    exporter: ClassVar[str | None] = None

    network: Network = field(repr=False)
    precision: str = "float32"
    trusts_prompts: bool = field(default=False, repr=False)

    @property
    def device(self) -> torch.device:
        return self.network.device

    def settings(self) -> dict[str, Any]:
        """What a weights file must hold, besides the network, to predict as this predictor does."""
        not_stored = {shared.name for shared in fields(Predictor)}
        names = [setting.name for setting in fields(self) if setting.name not in not_stored]
        values = {name: getattr(self, name) for name in names}
        return {name: asdict(value) if isinstance(value, Resize) else value for name, value in values.items()}

    @contextmanager
    def computing(self) -> Iterator[None]:
        """Run the network to predict, even in the middle of its training."""
        training = [layer for layer in self.network.modules() if layer.training]
        self.network.eval()
        try:
            with (
                torch.inference_mode(),
                autocast(self.precision, self.device),
                without_tensor_float(self.device),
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
