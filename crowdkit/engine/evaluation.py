"""The body of `python -m crowdkit.evaluate`: suiting a dataset to the weights, and scoring them."""

import logging
from dataclasses import replace
from typing import Any

from omegaconf import DictConfig, OmegaConf, open_dict

from crowdkit.core.predictor import Predictor
from crowdkit.core.resizing import Resize
from crowdkit.core.weights import Weights
from crowdkit.datasets.copies import digest
from crowdkit.engine.build import build_data, plain
from crowdkit.engine.checks import check_kind
from crowdkit.engine.config import CONF
from crowdkit.engine.launch import on_first_rank
from crowdkit.engine.scoring import circumstances, conclude, score_split, task_from
from crowdkit.engine.signals import exiting_on_signals
from crowdkit.errors import InputError, check_choice
from crowdkit.fit.task import Task
from crowdkit.metrics.retrieval import DISTANCES
from crowdkit.reid.embedder import Embedder
from crowdkit.runs.folder import RunFolder
from crowdkit.structures import Splits

log = logging.getLogger(__name__)


@exiting_on_signals()
def evaluate_weights(cfg: DictConfig) -> dict[str, Any]:
    check_choice("split", cfg.split, ("test", "val"))
    if cfg.weights is None:
        raise InputError("Name the model to evaluate: weights=RUN_FOLDER/weights.safetensors")
    folder = on_first_rank(lambda: RunFolder.for_new_run(cfg.out, f"evaluate_{cfg.data.name}"))
    weights = _with_other_choices(Weights.open(str(cfg.weights)), cfg)
    task = task_from(weights)
    own_labels = cfg.data.name == "points"
    if own_labels:
        _suit_own_labels(cfg, task)
    check_kind(cfg, "data", task.data_kind, "These weights need")
    if weights.training["data"] == cfg.data.name:
        _repeat_splits(cfg.data, weights.training["splits"])
    _agree_on_prediction(cfg, task.predictor)
    data = build_data(cfg)
    split = cfg.split
    seen = weights.training.get("images", {})
    if own_labels and not data.splits.test and (seen or split == "test"):
        data.splits = _split_as_seen(data.splits, seen)
    if split == "test" and not data.splits.test:
        log.info("This dataset has no labelled test split here; scoring the validation images instead.")
        split = "val"
    if not data.splits.named()[split]:
        raise InputError("There are no validation images to score: none were found, or none were held out.")
    data.check_images(split)

    on_first_rank(lambda: folder.claim(cfg))
    metrics = score_split(cfg.strategy, task, data, split, folder.path)
    return conclude(folder, metrics | circumstances(weights, task, data), task.headline)


def _suit_own_labels(cfg: DictConfig, task: Task) -> None:
    """The user's labels serve an exemplar counter too."""
    if task.data_kind == "objects" and cfg.data.kind == "crowd":
        kept = ["name", "root", "reader", "val_fraction", "workers", "resize"]
        with open_dict(cfg):
            cfg.data = OmegaConf.merge(
                OmegaConf.load(CONF / "data/kind/objects.yaml"), {key: cfg.data[key] for key in kept}
            )


def _split_as_seen(splits: Splits, seen: dict[str, str]) -> Splits:
    """Each image goes to the split that it had in training, by its digest. All others are for testing."""
    regrouped = Splits(train=[])
    for record in splits.train + splits.val:
        regrouped.named()[seen.get(digest(record.path), "test")].append(record)
    return regrouped


def _repeat_splits(data: DictConfig, trained_with: dict[str, Any]) -> None:
    """On the weights' own dataset, any other split would score them on images that they were trained on."""
    if data.get("fold", "all") not in ("all", trained_with.get("fold")):
        raise InputError(
            f"These weights were trained on the test images of fold {data.fold}. "
            f"Use data.fold={trained_with['fold']}."
        )
    for key, value in trained_with.items():
        if data[key] != value:
            log.info("Using data.%s=%s, as the weights were trained with.", key, value)
            data[key] = value


def _with_other_choices(weights: Weights, cfg: DictConfig) -> Weights:
    """Descriptor and distance play no part in training, so they can be chosen afterwards."""
    network = weights.network | ({"descriptor": cfg.descriptor} if cfg.descriptor else {})
    if cfg.distance:
        check_choice("distance", cfg.distance, DISTANCES)
        if "distance" not in weights.prediction:
            raise InputError("distance= applies to re-identification weights only.")
    prediction = weights.prediction | ({"distance": cfg.distance} if cfg.distance else {})
    return replace(weights, network=network, prediction=prediction)


def _agree_on_prediction(cfg: DictConfig, predictor: Predictor) -> None:
    for name in cfg.from_data:
        check_choice("from_data", name, [name for name in predictor.settings() if name in cfg.data])
        value = plain(cfg.data)[name]
        setattr(predictor, name, Resize(**value) if name == "resize" else value)
    if isinstance(predictor, Embedder):
        cfg.data.height, cfg.data.width = predictor.height, predictor.width
