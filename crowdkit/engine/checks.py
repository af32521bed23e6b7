"""Checks of a whole configuration, made before anything is loaded or written."""

import difflib
import inspect
from typing import Any

from lightning import Trainer
from lightning.pytorch.callbacks import StochasticWeightAveraging

from crowdkit.core.weights import Weights
from crowdkit.engine.resolving import Config, find_target, network_class, task_class
from crowdkit.errors import InputError, check_choice
from crowdkit.fit.options import options_of_kind
from crowdkit.runs.settings import leaves

# Lightning's spellings, by every spelling that `trainer.precision` takes.
PRECISIONS = {
    "float32": "32-true",
    "32": "32-true",
    "32-true": "32-true",
    "bfloat16": "bf16-mixed",
    "bf16": "bf16-mixed",
    "bf16-mixed": "bf16-mixed",
    "float16": "16-mixed",
    "16": "16-mixed",
    "16-mixed": "16-mixed",
}
OWN_TRAINER_SETTINGS = ("validations", "checkpoint_minutes")  # Lightning has no such arguments
_COUNTS = ("max_steps", "max_epochs", "validations", "log_every_n_steps", "accumulate_grad_batches")
_GIVEN_BY = {
    "data.seed": "seed=",
    "model.backbone": "backbone=",
    "model.pretrained": "backbone.pretrained=",
    "model.network.backbone": "backbone=",
    "model.network.pretrained": "backbone.pretrained=",
    "model.network.identities": "the dataset, whose identities are counted",
    "optim.optimizer.lr": "optim.lr=",
    "optim.optimizer.weight_decay": "optim.weight_decay=",
}
_SET_ELSEWHERE = {
    "logger": "logger=",
    "callbacks": "callbacks=",
    "default_root_dir": "out=",
    "num_nodes": "torchrun or srun",
    "enable_checkpointing": "trainer.checkpoint_minutes=, or callbacks= for further checkpoints",
    "use_distributed_sampler": "strategy=ddp, whose batches are always shared among the ranks",
}


def check_training(config: Config) -> None:
    needs = f"model={config['model']['name']} needs"
    check_kind(config, "data", network_class(config).predictor_class.kind, needs)
    check_kind(config, "loss", task_class(config).loss_kind, needs)
    check_choice("select_on", config["select_on"], ("val", "test", "last"))
    if config["select_on"] == "test" and not config["test"]:
        raise InputError("select_on=test scores the test split, which test=false forbids. Use select_on=val.")
    if config["seed"] is None or config["seed"] < 0:
        raise InputError(f"seed must be at least 0, not {config['seed']}.")
    for key in config["backbone"]:
        check_choice("A setting of backbone", key, ("name", "pretrained"))
    _check_loss(config["loss"], config["model"]["network"], config["data"])
    for key, other in _GIVEN_BY.items():
        if key in dict(leaves(config)):
            raise InputError(f"Nothing reads {key}. Use {other}.")
    _check_constructible("logger", config["logger"])
    for name, callback in config["callbacks"].items():
        _check_constructible(f"callbacks.{name}", callback)
        is_swa = callback and find_target(callback["_target_"]) is StochasticWeightAveraging
        if is_swa and not (config["select_on"] == "last" and config["trainer"].get("max_epochs")):
            raise InputError(
                "StochasticWeightAveraging gives its weights only at the end, and counts in epochs. "
                "Add select_on=last and trainer.max_epochs, or use callbacks=weight_averaging."
            )
    _check_trainer(config["trainer"])


def check_kind(config: Config, group: str, kind: str, who_needs: str) -> None:
    if (found := config[group].get("kind")) != kind:
        fitting = ", ".join(f"{group}={name}" for name in options_of_kind(group, kind))
        raise InputError(f"{who_needs} {group} of the kind '{kind}', not '{found}'. Choose from: {fitting}.")


def check_fold(weights: Weights, data: Config) -> None:
    """The training images of one fold are the test images of the others."""
    trained_on = weights.training["splits"].get("fold")
    if weights.training["data"] == data["name"] and data.get("fold") != trained_on:
        raise InputError(
            f"These weights were trained on the test images of fold {data.get('fold')}. "
            f"Use data.fold={trained_on}."
        )


def _check_loss(loss: Config, network: Config, data: Config) -> None:
    if loss.get("triplet_weight") and (data.get("images_per_identity") or 1) < 2:
        raise InputError("A triplet loss needs several images of a person. Try data.images_per_identity=4.")
    if network.get("count_head", False) != loss.get("count_head", False):
        raise InputError(
            "A count head comes with its loss: use loss=hungarian_counted, or else loss=hungarian."
        )


def _check_constructible(name: str, node: Any) -> None:
    if node and not (isinstance(node, dict) and "_target_" in node):
        raise InputError(f"Nothing reads the settings under {name}: they need a _target_, the class to make.")


def _check_trainer(trainer: Config) -> None:
    accepted = [*inspect.signature(Trainer).parameters, *OWN_TRAINER_SETTINGS]
    for key, value in trainer.items():
        if key in _SET_ELSEWHERE:
            raise InputError(f"trainer.{key} is set by crowdkit. Use {_SET_ELSEWHERE[key]}.")
        if key not in accepted:
            closest = difflib.get_close_matches(key, accepted, n=3, cutoff=0)
            raise InputError(
                f"There is no setting trainer.{key}. The closest: trainer.{', trainer.'.join(closest)}."
            )
        is_optional = key in ("max_steps", "max_epochs") and value is None
        if key in _COUNTS and not is_optional and not (type(value) is int and value >= 1):
            raise InputError(f"trainer.{key} needs a whole number of at least 1, not {value!r}.")
    if trainer["max_steps"] is None and trainer.get("max_epochs") is None:
        raise InputError("A run needs a length: give trainer.max_steps or trainer.max_epochs.")
    if type(trainer["checkpoint_minutes"]) not in (int, float) or trainer["checkpoint_minutes"] < 0:
        raise InputError(
            f"trainer.checkpoint_minutes needs a number of 0 or more, not {trainer['checkpoint_minutes']!r}."
        )
    check_choice("trainer.precision", str(trainer["precision"]), ["auto", *PRECISIONS])
