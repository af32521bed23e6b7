"""From configuration to objects. Nothing below this module sees a config."""

import inspect
import logging
import warnings
from dataclasses import replace
from typing import Any

import torch
from hydra.utils import get_object, instantiate
from lightning import Trainer
from omegaconf import DictConfig, OmegaConf

from crowdkit.core.allocator import keep_freed_memory
from crowdkit.core.arguments import those_taken_by
from crowdkit.core.loading import build_predictor
from crowdkit.core.network import build_network
from crowdkit.core.weights import Weights
from crowdkit.engine.launch import lightning_devices
from crowdkit.errors import InputError, check_choice
from crowdkit.fit.data import Data
from crowdkit.fit.task import Task

# Advice from Lightning that is wrong for a run whose loaders and modes are managed here.
_IGNORED_WARNINGS = (
    ".*does not have many workers",
    ".*module\\(s\\) in eval mode",
    ".*resuming from a checkpoint that ended before the epoch ended",
    ".*have no `val_dataloader`",
    ".*LeafSpec",
)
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


def construct(node: DictConfig, *, without: tuple[str, ...] = (), **arguments: Any) -> Any:
    """Call a node's `_target_` with its settings, less those that only describe it."""
    settings = {key: value for key, value in plain(node).items() if key not in without}
    target = instantiate(settings, _partial_=True, _convert_="all")  # called here, its errors stay its own
    parameters = inspect.signature(target.func).parameters
    if all(parameter.kind != parameter.VAR_KEYWORD for parameter in parameters.values()):
        for key in target.keywords:
            check_choice(f"A setting of {target.func.__name__}", key, parameters)
    return target(**arguments)


def plain(node: DictConfig) -> Any:
    return OmegaConf.to_container(node, resolve=True)


def build_data(cfg: DictConfig) -> Data:
    splits = construct(cfg.data.reader)
    return construct(
        cfg.data, without=("name", "kind", "root", "fold", "reader"), splits=splits, seed=cfg.seed
    )


def build_task(cfg: DictConfig, data: Data, *, resuming: bool) -> Task:
    torch.manual_seed(cfg.seed)
    optimisation = construct(cfg.optim)
    if not (cfg.backbone.pretrained or cfg.init):  # random weights are not worth keeping
        optimisation = replace(optimisation, freeze_stride=0)
    start = Weights.open(str(cfg.init)) if cfg.init and not resuming else None
    pretrained = cfg.backbone.pretrained and not (start or resuming)
    settings = plain(cfg.model.network) | data.network_arguments()
    network = build_network(**settings, backbone=cfg.backbone.name, pretrained=pretrained)
    data.suit(network)
    if start:
        _check_same_network(start.network, network.description)
        start.copy_into(network, keeping=set(network.per_dataset_tensors()))
    return construct(
        cfg.model,
        without=("name", "fits", "network"),
        predictor=build_predictor(network, **data.prediction_settings()),
        loss=construct(
            cfg.loss,
            without=("kind", "activation", "count_head"),
            **those_taken_by(get_object(cfg.loss._target_), network.output_sizes()),
        ),
        optimisation=optimisation,
        seed=cfg.seed,
    )


def build_trainer(strategy: DictConfig, **settings: Any) -> Trainer:
    """A Trainer that leaves checkpoints, logs and progress to crowdkit's callbacks."""
    for name in ("lightning.pytorch", "lightning.fabric", "timm"):
        logging.getLogger(name).setLevel(logging.ERROR)
    for message in _IGNORED_WARNINGS:
        warnings.filterwarnings("ignore", message)
    keep_freed_memory()
    return Trainer(
        **lightning_devices(strategy),
        logger=False,
        enable_checkpointing=False,
        enable_progress_bar=False,
        enable_model_summary=False,
        use_distributed_sampler=False,
        num_sanity_val_steps=0,
        **settings,
    )


def _check_same_network(stored: dict[str, Any], asked: dict[str, Any]) -> None:
    differing = [key for key in stored if key not in _FREE_IN_FINE_TUNING and stored[key] != asked.get(key)]
    if differing:
        settings = " ".join(f"model.network.{key}={stored[key]}" for key in differing)
        raise InputError(f"The weights of init= are for another network. Use their model, with {settings}")
