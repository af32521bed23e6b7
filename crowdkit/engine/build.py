"""From configuration to objects. Nothing below the engine sees a config."""

from collections.abc import Collection
from dataclasses import replace
from functools import partial
from typing import Any

import torch
from lightning import Callback

from crowdkit.core.arguments import check_arguments, from_settings, those_taken_by
from crowdkit.core.loading import restore
from crowdkit.core.network import Network, build_network
from crowdkit.core.registry import name_of
from crowdkit.core.weights import Weights
from crowdkit.engine.resolving import Config, find_target, network_class, task_class
from crowdkit.errors import InputError
from crowdkit.fit.data import Data
from crowdkit.fit.task import Task
from crowdkit.runs.settings import leaves

# Settings that leave the meaning of a network's tensors as it is. Another backbone shows in their shapes.
_FREE_IN_FINE_TUNING = (
    "backbone",
    "identities",
    "person_prior",
    "dropout",
    "descriptor",
    "global_share",
    "triplet_on",
)


def construct(node: Config, *, without: Collection[str] = (), **arguments: Any) -> Any:
    """Call a node's `_target_` with its settings, less those that only describe it."""
    target = find_target(node["_target_"])
    settings = _settings(node, without) | arguments
    if node.get("_partial_"):
        check_arguments(target, settings)
        return partial(target, **settings)
    return from_settings(target, settings)


def constructed(value: Any) -> Any:
    """The value, with an object in the place of each dictionary in it that has a `_target_`."""
    if isinstance(value, list):
        return [constructed(item) for item in value]
    if not isinstance(value, dict):
        return value
    return (
        construct(value) if "_target_" in value else {key: constructed(item) for key, item in value.items()}
    )


def build_data(config: Config) -> Data:
    node = config["data"]
    described = ("name", "kind", "root", "fold", "folds", "reader")
    data = construct(node, without=described, dataset=construct(node["reader"]), seed=config["seed"])
    data.name, data.fold = node["name"], node.get("fold")
    return data


def build_task(config: Config, data: Data, start: Weights | None = None, *, resuming: bool = False) -> Task:
    """A task to train, from the weights `start` or else from the backbone's."""
    torch.manual_seed(config["seed"])
    backbone, cls = config["backbone"], network_class(config)
    optimisation = construct(config["optim"])
    if not (backbone["pretrained"] or config["init"]):  # random weights are not worth keeping
        optimisation = replace(optimisation, freeze_stride=0)
    network = build_network(
        name_of(cls) or "",
        pretrained=backbone["pretrained"] and not (start or resuming),
        **_settings(config["model"]["network"], without=["name"]),
        **those_taken_by(cls, {"backbone": backbone["name"], **data.network_arguments()}),
    )
    description = network.description  # a network that cannot be stored is refused now, not after training
    if start:
        _check_same_network(start.network, description)
        start.copy_into(network, keeping=set(network.per_dataset_tensors()))
    task = _task_around(network, config, optimizer=optimisation)
    if start:
        task.provenance = start.training
    task.adapt_to(data)
    return task


def scoring_task(config: Config, weights: Weights) -> Task:
    """The run's own task, around weights as `crowdkit.load` opens them."""
    predictor = restore(weights, device="cpu", precision="float32")
    untrainable = those_taken_by(task_class(config), {"pretrained": False, "optimizer": None})
    task = _task_around(predictor.network, config, **untrainable)
    task.use_settings(predictor.settings())
    return task


def build_callbacks(config: Config, task: Task, split: str) -> list[Callback]:
    """Where a callback's `monitor` and `mode` are null, it watches the score that chooses the weights."""
    watched = {"monitor": f"{split}/{task.scores[0].name}", "mode": task.scores[0].mode}
    callbacks = []
    for node in filter(None, config["callbacks"].values()):
        if node.get("monitor") and node.get("mode", "") is None:
            modes = {f"{split}/{score.name}": score.mode for score in task.scores}
            if not modes.get(node["monitor"]):
                raise InputError(
                    f"Say whether lower or higher {node['monitor']} is better: add mode=min or max."
                )
            node = node | {"mode": modes[node["monitor"]]}
        callbacks.append(
            construct(node | {key: watched[key] for key in watched if node.get(key, "") is None})
        )
    return callbacks


def _task_around(network: Network, config: Config, **arguments: Any) -> Task:
    settings = _settings(config["model"], without=["name", "network"])
    arguments |= {"network": network, "loss": _loss_for(network, config["loss"])}
    return from_settings(task_class(config), settings | arguments)


def _loss_for(network: Network, node: Config) -> Any:
    """`activation` and `count_head` are what the loss needs of the network, whose settings refer to them."""
    target = find_target(node["_target_"])
    sizes = those_taken_by(target, network.output_sizes())
    for name in sizes.keys() & node.keys():
        if node[name] != sizes[name]:
            raise InputError(
                f"loss.{name} is {node[name]}, but the network's is {sizes[name]}. Leave it out."
            )
    return construct(node, without=("kind", "activation", "count_head"), **sizes)


def _settings(node: Config, without: Collection[str] = ()) -> Config:
    ignored = {"_target_", "_partial_", "_convert_", *without}
    return {key: constructed(value) for key, value in node.items() if key not in ignored}


def _check_same_network(stored: dict[str, Any], asked: dict[str, Any]) -> None:
    differing = [key for key in stored if key not in _FREE_IN_FINE_TUNING and stored[key] != asked.get(key)]
    if differing:
        wanted = dict(leaves({key: stored[key] for key in differing}, "model.network."))
        settings = " ".join(f"{key}={'null' if value is None else value}" for key, value in wanted.items())
        raise InputError(f"The weights of init= are for another network. Use their model, with {settings}")
