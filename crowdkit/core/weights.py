"""The weights file, which is what users keep of a run."""

import inspect
import os
from collections.abc import Collection
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from torch import Tensor, nn

from crowdkit.core.migrations import migrate_network
from crowdkit.core.registry import find_class
from crowdkit.core.tensor_files import read_tensor_file, write_tensor_file
from crowdkit.errors import InputError

if TYPE_CHECKING:
    from crowdkit.core.predictor import Predictor

FORMAT_VERSION = 1
FILE_NAME = "weights.safetensors"
BUNDLED = {name: Path(__file__).with_name("bundled") / f"{name}.safetensors" for name in ("crowd", "objects")}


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

    def __post_init__(self) -> None:
        # Here rather than in `open`, as a gallery holds weights too.
        object.__setattr__(self, "network", migrate_network(self.network))

    @property
    def predictor_class(self) -> type["Predictor"]:
        """Tells the kind of model without building it."""
        return find_class("network", self.network["name"]).predictor_class

    def description(self) -> dict[str, Any]:
        return {"network": self.network, "prediction": self.prediction, "training": self.training}

    def save(self, path: Path) -> None:
        write_tensor_file(path, "weights", FORMAT_VERSION, self.tensors, self.description())

    @classmethod
    def open(cls, source: str | os.PathLike[str]) -> "Weights":
        """`source` is the file, the run folder that holds it, or, as text, the name of a bundled model."""
        tensors, description = read_tensor_file(weights_file(source), "weights", FORMAT_VERSION)
        return cls(tensors, **description)

    def in_memory(self) -> "Weights":
        """A copy that does not keep the file mapped."""
        return replace(self, tensors={name: tensor.clone() for name, tensor in self.tensors.items()})

    def same_network_as(self, other: "Weights") -> bool:
        return self._with_defaults() == other._with_defaults() and all(
            tensor.equal(other.tensors[name]) for name, tensor in self.tensors.items()
        )

    def _with_defaults(self) -> dict[str, Any]:
        """Earlier files name only those of the network's arguments that were given."""
        parameters = inspect.signature(find_class("network", self.network["name"]).__init__).parameters
        return {name: parameter.default for name, parameter in parameters.items()} | self.network

    def copy_into(self, network: nn.Module, keeping: Collection[str] = ()) -> None:
        """Replace the network's tensors, except those named in `keeping`."""
        kept = {name: tensor for name, tensor in network.state_dict().items() if name in keeping}
        try:
            network.load_state_dict(self.tensors | kept)
        except RuntimeError as error:
            settings = ", ".join(f"{key}={value}" for key, value in self.network.items())
            raise InputError(f"These weights are for another network: {settings}.") from error


def weights_file(source: str | os.PathLike[str]) -> Path:
    """The file that `Weights.open` reads."""
    path = BUNDLED[source] if isinstance(source, str) and source in BUNDLED else Path(source)
    return path / FILE_NAME if path.is_dir() else path
