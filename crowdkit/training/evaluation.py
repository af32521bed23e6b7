"""Scoring finished weights on a split, and saving the evidence."""

import logging
from dataclasses import replace
from pathlib import Path
from typing import Any

from lightning import Trainer
from omegaconf import DictConfig, OmegaConf, open_dict
from PIL import Image

from crowdkit.data.base import Data
from crowdkit.errors import InputError, check_choice
from crowdkit.inference.counters import Counter, DensityCounter, PointCounter
from crowdkit.inference.embedder import Embedder
from crowdkit.inference.exemplars import ExemplarCounter
from crowdkit.inference.loading import restore
from crowdkit.inference.predictor import Predictor
from crowdkit.inference.resizing import Resize
from crowdkit.inference.weights import Weights
from crowdkit.io.records import Splits
from crowdkit.metrics.retrieval import DISTANCES
from crowdkit.reports.summary import format_scores
from crowdkit.tasks.base import Task
from crowdkit.tasks.density import DensityTask
from crowdkit.tasks.exemplar import ExemplarTask
from crowdkit.tasks.point_matching import PointMatchingTask
from crowdkit.tasks.reid import ReidTask
from crowdkit.training.assembly import build_data, build_trainer, plain
from crowdkit.training.config import CONF
from crowdkit.training.consistency import check_kind
from crowdkit.training.processes import on_first_rank
from crowdkit.training.run_folder import RunFolder

TASKS: dict[type[Predictor], type[Task]] = {
    PointCounter: PointMatchingTask,
    DensityCounter: DensityTask,
    ExemplarCounter: ExemplarTask,
    Embedder: ReidTask,
}
NOTED = ("selected_on", "step", "threshold", "resize", "distance", "data/boxes")  # under the closing table

log = logging.getLogger(__name__)


def evaluate_weights(cfg: DictConfig) -> dict[str, Any]:
    """The body of `python -m crowdkit.evaluate`."""
    check_choice("split", cfg.split, ("test", "val"))
    check_choice("resize_from", cfg.resize_from, ("weights", "data"))
    if cfg.weights is None:
        raise InputError("Name the model to evaluate: weights=RUN_FOLDER/weights.safetensors")
    folder = on_first_rank(lambda: RunFolder.for_new_run(cfg.out, f"evaluate_{cfg.data.name}"))
    weights = _with_other_choices(Weights.open(str(cfg.weights)), cfg)
    task = task_from(weights)
    own_labels, trained_here = cfg.data.name == "points", weights.training["data"] == cfg.data.name
    if own_labels:
        _suit_own_labels(cfg, task)
    check_kind(cfg, "data", task.data_kind, "These weights need")
    if trained_here:
        _repeat_splits(cfg.data, weights.training["splits"])
    _agree_on_image_size(cfg, task.predictor)
    data = build_data(cfg)
    split = cfg.split
    if own_labels and not trained_here and split == "test" and not data.splits.test:
        data.splits = Splits(train=[], test=data.splits.train + data.splits.val)  # the weights saw none
    if split == "test" and not data.splits.test:
        log.info("This dataset has no labelled test split here; scoring the validation images instead.")
        split = "val"
    if not data.splits.named()[split]:
        raise InputError("There are no validation images to score: none were found, or none were held out.")
    data.check_images(split)

    on_first_rank(lambda: folder.claim(cfg))
    metrics = score_split(build_trainer(cfg.strategy), task, data, split, folder.path)
    return conclude(folder, metrics | circumstances(weights, task, data), task.headline)


def task_from(weights: Weights) -> Task:
    predictor = restore(weights, device="cpu", precision="float32")
    return TASKS[type(predictor)](predictor)


def score_split(trainer: Trainer, task: Task, data: Data, split: str, folder: Path) -> dict[str, Any]:
    """Predict a split and write its files into `folder/split`. Only the first rank gets the scores."""
    records = data.splits.named()[split]
    log.info("Scoring %d %s images", len(records), split)
    trainer.test(task, data.evaluation_loader(split, trainer), verbose=False)
    if not trainer.is_global_zero:
        return {}
    (folder / split).mkdir(exist_ok=True)
    task.write_details(folder / split, data.splits, split)
    for name, picture in task.pictures(records).items():
        Image.fromarray(picture).save(folder / split / f"{name}.jpg", quality=92, subsampling=0)
    if not (scores := task.score(data.splits, split)):
        log.info(
            "The %s labels are withheld: there are predictions in %s, but no scores.", split, folder / split
        )
        return {}
    return {f"{split}/{name}": value for name, value in ({"images": len(records)} | scores).items()}


def circumstances(weights: Weights, task: Task, data: Data) -> dict[str, Any]:
    """What must be known to compare the scores with others."""
    settings = {name: getattr(task.predictor, name) for name in task.predictor.settings()}
    settings = {name: str(v) if isinstance(v, Resize) else v for name, v in settings.items() if v is not None}
    chosen = {key: weights.training[key] for key in ("selected_on", "step")}
    return chosen | settings | {f"data/{name}": fact for name, fact in data.facts.items()}


def conclude(folder: RunFolder, metrics: dict[str, Any], labels: dict[str, str]) -> dict[str, Any]:
    """Write the metrics and print the closing table."""
    on_first_rank(lambda: folder.write_metrics(metrics))
    notes = [
        f"{key.removeprefix('data/').replace('_', ' ')}: {metrics[key]}" for key in NOTED if key in metrics
    ]
    log.info("\n%s\n\n%s", format_scores(metrics, labels), "; ".join(notes))
    if metrics.get("selected_on") == "test":
        log.info("The weights were chosen on the test split, so these scores are optimistic.")
    if pictures := sorted(folder.path.glob("*/typical*.jpg")):
        log.info("Picture: %s", pictures[0])
    log.info("Folder:  %s", folder.path)
    return metrics


def _suit_own_labels(cfg: DictConfig, task: Task) -> None:
    """The user's labels serve an exemplar counter too."""
    if task.data_kind == "objects" and cfg.data.kind == "crowd":
        kept = ["name", "root", "reader", "val_fraction", "workers", "resize"]
        with open_dict(cfg):
            cfg.data = OmegaConf.merge(
                OmegaConf.load(CONF / "data/kind/objects.yaml"), {key: cfg.data[key] for key in kept}
            )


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


def _agree_on_image_size(cfg: DictConfig, predictor: Predictor) -> None:
    if isinstance(predictor, Embedder):
        cfg.data.height, cfg.data.width = predictor.height, predictor.width
    elif isinstance(predictor, Counter | ExemplarCounter) and cfg.resize_from == "data":
        predictor.resize = Resize(**plain(cfg.data.resize))
