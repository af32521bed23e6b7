"""The body of `python -m crowdkit.evaluate`: scoring weights on a dataset, as they were trained."""

import logging
from dataclasses import replace
from typing import Any

from crowdkit.core.arguments import from_settings, those_taken_by
from crowdkit.core.loading import restore
from crowdkit.core.registry import find_class, registered_classes
from crowdkit.core.weights import Weights
from crowdkit.engine.build import build_data
from crowdkit.engine.checks import check_fold, check_kind
from crowdkit.engine.launch import on_first_rank
from crowdkit.engine.resolving import Config
from crowdkit.engine.scoring import conclude, metadata, score_split
from crowdkit.engine.signals import exiting_on_signals
from crowdkit.errors import InputError, check_choice
from crowdkit.fit.data import Data
from crowdkit.fit.options import resolved_option
from crowdkit.fit.task import Task
from crowdkit.metrics.retrieval import DISTANCES
from crowdkit.runs.folder import RunFolder

log = logging.getLogger(__name__)


@exiting_on_signals()
def evaluate_weights(config: Config, typed: list[str]) -> dict[str, Any]:
    """`typed` are the overrides' keys. Typed settings of `data` replace those of the weights."""
    check_choice("split", config["split"], ("test", "val"))
    if config["weights"] is None:
        raise InputError("Name the model to evaluate: weights=RUN_FOLDER/weights.safetensors")
    label = f"evaluate_{config['data']['name']}"
    folder = on_first_rank(lambda: RunFolder.for_new_run(config["out"], label))
    weights = _with_other_choices(Weights.open(str(config["weights"])), config)
    task = task_from(weights)
    typed_data = {key.split(".")[1] for key in typed if key.startswith("data.")}
    config = config | {"data": _data_settings(config["data"], typed_data, weights)}
    check_kind(config, "data", task.predictor.kind, "These weights need")
    _replace_prediction_settings(task, config, typed_data)

    data, split = _data_to_score(config, weights), config["split"]
    if split == "test" and not data.splits.test:
        log.info("This dataset has no labelled test split here; scoring the validation images instead.")
        split = "val"
    if not data.splits.named()[split]:
        raise InputError(
            "There is nothing to score: no image was held out, or the weights were trained on all."
        )
    data.check_images(split)

    on_first_rank(lambda: folder.claim(config))
    metrics = score_split(config, folder, task, data, split)
    return conclude(folder, metrics | metadata(weights, task, data), task.scores)


def task_from(weights: Weights) -> Task:
    """The registered task that trained them, or else their network's own."""
    predictor = restore(weights, device="cpu", precision="float32")
    settings = dict(weights.training.get("task", {"name": predictor.network.task_name}))
    name = settings.pop("name")
    if name not in registered_classes("task"):
        log.warning("The task %s is not installed, so its own scores are left out.", name)
        name, settings = predictor.network.task_name, {}
    cls = find_class("task", name)
    settings |= {"network": predictor.network} | those_taken_by(cls, {"pretrained": False})
    task = from_settings(cls, settings)
    task.use_settings(predictor.settings())
    return task


def _with_other_choices(weights: Weights, config: Config) -> Weights:
    """Descriptor and distance play no part in training, so they can be chosen afterwards."""
    network, prediction = dict(weights.network), dict(weights.prediction)
    if config["descriptor"]:
        network["descriptor"] = config["descriptor"]
    if config["distance"]:
        check_choice("distance", config["distance"], DISTANCES)
        if "distance" not in prediction:
            raise InputError("distance= applies to re-identification weights only.")
        prediction["distance"] = config["distance"]
    return replace(weights, network=network, prediction=prediction)


def _data_settings(data: Config, typed: set[str], weights: Weights) -> Config:
    predictor = weights.predictor_class
    if (
        "boxes" in predictor.prompts and data["kind"] == "crowd"
    ):  # labelled points serve both kinds of counter
        kept = {"name", "root", "fold", "reader", "val_fraction", "workers", *typed}
        data = resolved_option("data", f"kind/{predictor.kind}") | {
            key: data[key] for key in kept & data.keys()
        }
    if weights.training["data"] != data["name"]:
        return data
    # On the weights' own dataset, any other split would score them on images that they were trained on.
    trained_with = weights.training["splits"]
    if data.get("fold") != "all":
        check_fold(weights, data)
    if "images" in weights.training:  # that record keeps them out, however the data is split
        trained_with = {key: value for key, value in trained_with.items() if key not in typed}
    for key, value in trained_with.items():
        if data[key] != value:
            log.info("Using data.%s=%s, as the weights were trained with.", key, value)
    repeated = {key: value for key, value in trained_with.items() if key in data["reader"]}
    return data | trained_with | {"reader": data["reader"] | repeated}


def _replace_prediction_settings(task: Task, config: Config, typed: set[str]) -> None:
    replaceable = [name for name in task.predictor.settings() if name in config["data"]]
    for name in config["from_data"]:
        check_choice("from_data", name, replaceable)
    replaced = [name for name in replaceable if name in typed or name in config["from_data"]]
    task.use_settings({name: config["data"][name] for name in replaced})


def _data_to_score(config: Config, weights: Weights) -> Data:
    data = build_data(config)
    data.seen_images = weights.training.get("images", {})
    # Weights that name no images were split by lot alone, and only the same split keeps their people out.
    data.group_look_alikes = bool(data.seen_images) or weights.training["data"] != data.name
    if not data.group_look_alikes and data.as_read.is_users_own and data.as_read.test:
        log.warning("These weights do not record their training images, which may be among those scored.")
    if data.seen_images or config["split"] == "test":
        data.splits = data.with_unseen_as_test()
    return data
