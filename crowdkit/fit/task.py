"""The base of every task: a network with its loss, its optimiser and its scores, as a LightningModule."""

import os
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Self, TypeAlias

from torch import nn
from torch.optim import Optimizer

from crowdkit.core.arguments import RemembersArguments, is_plain, those_taken_by
from crowdkit.core.hardware import tune
from crowdkit.core.loading import build_predictor
from crowdkit.core.network import Network, build_network
from crowdkit.core.registry import find_class, name_of
from crowdkit.core.weights import Weights
from crowdkit.errors import InputError
from crowdkit.fit.evaluating import EvaluationHooks
from crowdkit.fit.optimisation import ADAMW, Optimisation
from crowdkit.fit.options import options, resolved_option
from crowdkit.fit.training import TrainingHooks

if TYPE_CHECKING:
    from crowdkit.fit.data import Data

NetworkSource: TypeAlias = Network | str | dict[str, Any] | None
LossSource: TypeAlias = nn.Module | Callable[..., nn.Module] | None
OptimizerSource: TypeAlias = Optimisation | Callable[..., Optimizer] | None

UNTRAINED: dict[str, Any] = {"data": "nothing", "splits": {}, "selected_on": "last", "step": 0}


class Task(RemembersArguments, TrainingHooks, EvaluationHooks, ABC):
    """This class builds a task, saves it and loads it; its two bases train it and score it.

    Args:
        network: A network, or a registered network's name. A dictionary is a stored network's description.
        backbone: For a network that is given by name: a name of the `backbone` group, or any of timm's.
        pretrained: For such a network: start from the backbone's published weights, which are downloaded.
        loss: A module, or else a class or `partial`, which is given those of the network's `output_sizes`
            that it names, such as `stride`.
        optimizer: An `Optimisation`, or a function from parameters to an optimiser, whose rate then stays
            constant.

    Attributes:
        loss_kind: The `kind` of the options of `loss` that it can call.
        provenance: Where its weights come from; stored with them.
    """

    role: ClassVar[str] = "task"
    loss_kind: ClassVar[str]
    default_network: ClassVar[dict[str, Any]]
    default_optimisation: ClassVar[Optimisation] = ADAMW

    def __init__(
        self,
        network: NetworkSource = None,
        *,
        backbone: str | None = None,
        pretrained: bool = True,
        loss: LossSource = None,
        optimizer: OptimizerSource = None,
    ) -> None:
        super().__init__()
        if backbone and not isinstance(network, str | None):
            raise InputError("Give backbone= to the network itself, or give the network by name.")
        if isinstance(network, Network):
            pretrained = pretrained and network.arguments.get("pretrained", True)
        # A subclass that makes its own network must not be handed another when it is loaded.
        self._stores_network = network is None or self.arguments.get("network") is network
        self._pretrained = pretrained
        self._not_restored: list[str] = []
        self.network = self._make_network(network, backbone, pretrained)
        self._check_network()
        self.predictor = build_predictor(self.network)
        self.provenance = dict(UNTRAINED)
        self._loss_class = None if isinstance(loss, nn.Module) else loss or self.default_loss()
        if isinstance(loss, nn.Module):
            self.loss = loss
        self.fit_loss_to_network()
        self.optimisation = self._make_optimisation(optimizer)
        tune(self.network)
        if self.network.feature_source is not None:
            self.network.feature_source.freeze(self.optimisation.freeze_stride)
        self.save_hyperparameters(self._stored_arguments())

    @classmethod
    def from_weights(cls, weights: str | os.PathLike[str], **arguments: Any) -> Self:
        """A task that starts from a weights file, a run's folder or a bundled model."""
        stored = Weights.open(weights)
        task = cls(network=stored.network, **arguments)
        stored.copy_into(task.network)
        task.use_settings({key: value for key, value in stored.prediction.items() if key not in arguments})
        task.provenance = stored.training
        return task

    @abstractmethod
    def default_loss(self) -> Callable[..., nn.Module]:
        """The class of the loss that suits the network, unless another is given."""

    def fit_loss_to_network(self) -> None:
        """Make the loss for the network's outputs. One that was given ready-made is only checked."""
        sizes = self.network.output_sizes()
        if self._loss_class:
            self.loss = self._loss_class(**those_taken_by(self._loss_class, sizes))
        stride = getattr(self.loss, "stride", None)
        if stride and stride != sizes.get("stride", stride):
            raise InputError(f"The loss has a stride of {stride}, but the network one of {sizes['stride']}.")

    def adapt_to(self, data: "Data") -> None:
        """Before training: prepare images as `data` does, and note what is trained on."""
        data.note_seen(self.provenance.get("images", {}))
        if self._has_settings:
            data.inherit_settings(self.predictor)
        data.adapt_to(self.network)
        self.use_settings(data.prediction_settings())
        earlier = [self.provenance["data"], *self.provenance.get("earlier_data", [])]
        earlier = [name for name in earlier if name not in (UNTRAINED["data"], data.name)]
        self.provenance = UNTRAINED | data.provenance() | ({"earlier_data": earlier} if earlier else {})
        self.seed = data.seed

    def weights(self) -> Weights:
        training = self.provenance
        if (name := name_of(type(self))) not in (None, self.network.task_name):
            settings = {key: value for key, value in self._stored_arguments().items() if key != "network"}
            training = training | {"task": {"name": name, **settings}}
        return Weights(
            self.network.state_dict(), self.network.description, self.predictor.settings(), training
        )

    def save_weights(self, path: str | os.PathLike[str]) -> None:
        """Write the file that `crowdkit.load`, `crowdkit count` and `crowdkit.evaluate` take."""
        Path(path).parent.mkdir(parents=True, exist_ok=True)
        self.weights().save(Path(path))

    def on_train_batch_end(self, outputs: Any, batch: Any, batch_idx: int) -> None:
        self.provenance["step"] = self.global_step

    def on_save_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        stored = self._stored_arguments()
        saved = checkpoint.get(
            "hyper_parameters", {}
        )  # a subclass's `save_hyperparameters` takes objects too
        checkpoint["hyper_parameters"] = {
            key: value for key, value in saved.items() if is_plain(value)
        } | stored
        checkpoint["crowdkit"] = {
            "prediction": self.predictor.settings(),
            "provenance": self.provenance | {"step": self.global_step},
            "not_stored": [name for name in self._given_objects() if name not in stored],
        }

    def on_load_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        if "crowdkit" not in checkpoint:  # format 1, whose run has all of this in its config
            return
        state = checkpoint["crowdkit"]
        self.use_settings(state["prediction"])
        self.provenance = state["provenance"]
        self._not_restored = [name for name in state["not_stored"] if name not in self._given_objects()]
        if "network" in self._not_restored:
            raise InputError("This checkpoint's network is not registered. Give it again, as network=.")
        if "loss" in self._not_restored:  # the default loss stands in, so that the task can still be scored
            others = {
                key: value for key, value in checkpoint["state_dict"].items() if not key.startswith("loss.")
            }
            checkpoint["state_dict"] = others | self.loss.state_dict(prefix="loss.")

    def on_fit_start(self) -> None:
        if self._not_restored:
            names = " and ".join(f"{name}=" for name in self._not_restored)
            raise InputError(
                f"A checkpoint holds no code. To go on training, give {names} to load_from_checkpoint."
            )

    def _make_network(self, source: NetworkSource, backbone: str | None, pretrained: bool) -> Network:
        if isinstance(source, Network):
            return source
        if isinstance(source, dict):
            return build_network(**source)
        settings = self.default_network if source is None else {"name": source}
        if backbone:
            is_option = backbone in options("backbone")
            settings = settings | {
                "backbone": resolved_option("backbone", backbone)["name"] if is_option else backbone
            }
        from_hub = those_taken_by(find_class("network", settings["name"]), {"from_hub": pretrained})
        return build_network(**settings, **from_hub, pretrained=pretrained)

    def _check_network(self) -> None:
        own_task = find_class("task", self.network.task_name)
        if own_task.loss_kind != self.loss_kind:
            raise InputError(
                f"{type(self).__name__} cannot train {type(self.network).__name__}. Use {own_task.__name__}."
            )

    def _make_optimisation(self, source: OptimizerSource) -> Optimisation:
        if isinstance(source, Optimisation):
            return source
        if source is not None:
            return Optimisation(optimizer=source, decay="steps")
        if self._pretrained:
            return self.default_optimisation
        return replace(self.default_optimisation, freeze_stride=0)  # random weights are not worth keeping

    def _given_objects(self) -> list[str]:
        return [name for name, value in self.arguments.items() if not is_plain(value)]

    def _stored_arguments(self) -> dict[str, Any]:
        """Those that a checkpoint can hold. The network is described, so that loading downloads nothing."""
        stored = {name: value for name, value in self.arguments.items() if is_plain(value)}
        if self._stores_network and self.network.has_description:
            stored.pop("backbone", None)
            stored["network"] = self.network.description
            stored |= those_taken_by(type(self), {"pretrained": self._pretrained})
        return stored
