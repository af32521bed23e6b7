"""The weights file: tensors and JSON in one safetensors file. Opening it runs no code from it."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from safetensors import SafetensorError, safe_open
from safetensors.torch import save
from torch import Tensor, nn

from crowdkit.errors import InputError
from crowdkit.io.files import replacing

FORMAT_VERSION = 1


@dataclass(frozen=True)
class Weights:
    """A trained network.

    Attributes:
        network: Its name and its constructor's arguments.
        prediction: The settings of its predictor, such as resize and threshold.
        training: Where it comes from: data, seed, step and how it was chosen.
    """

    tensors: dict[str, Tensor]
    network: dict[str, Any]
    prediction: dict[str, Any]
    training: dict[str, Any]

    def save(self, path: Path) -> None:
        description = {
            "format_version": FORMAT_VERSION,
            "network": self.network,
            "prediction": self.prediction,
            "training": self.training,
        }
        tensors = {name: tensor.cpu().contiguous() for name, tensor in self.tensors.items()}
        with replacing(path) as file:
            file.write(save(tensors, {"crowdkit": json.dumps(description)}))

    @classmethod
    def open(cls, path: Path) -> "Weights":
        if not path.is_file():
            raise InputError(f"There is no file {path}. A run folder keeps its model in weights.safetensors.")
        try:
            with safe_open(path, "pt") as file:
                description = json.loads((file.metadata() or {})["crowdkit"])
                tensors = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118 (not a dict)
        except (SafetensorError, KeyError, ValueError) as error:
            raise InputError(
                f"{path} is damaged, or is not the weights.safetensors of a crowdkit run ({error})."
            ) from error
        if (version := description.pop("format_version")) > FORMAT_VERSION:
            raise InputError(f"{path} has format version {version}, which needs a newer crowdkit.")
        return cls(tensors, **description)

    def copy_into(self, network: nn.Module) -> None:
        try:
            network.load_state_dict(self.tensors)
        except RuntimeError as error:
            settings = ", ".join(f"{key}={value}" for key, value in self.network.items())
            raise InputError(f"These weights are for another network: {settings}.") from error
