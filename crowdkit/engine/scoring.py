"""Scoring finished weights on a split, and saving the evidence."""

import logging
from collections.abc import Sequence
from typing import Any

from lightning import Callback
from PIL import Image

from crowdkit.core.resizing import Resize
from crowdkit.core.weights import Weights
from crowdkit.engine.launch import on_first_rank
from crowdkit.engine.progress import ScoringProgress
from crowdkit.engine.resolving import Config
from crowdkit.engine.signals import ExitOnSigterm
from crowdkit.engine.trainers import scoring_trainer
from crowdkit.fit.data import Data
from crowdkit.fit.task import Task
from crowdkit.runs.folder import RunFolder
from crowdkit.runs.scores import Score
from crowdkit.viz.tables import format_scores

NOTED = (
    "trained_on",
    "selected_on",
    "step",
    "threshold",
    "resize",
    "distance",
    "data/boxes",
)  # under the table

log = logging.getLogger(__name__)


def predict_split(
    config: Config, folder: RunFolder, task: Task, data: Data, split: str, callbacks: Sequence[Callback] = ()
) -> dict[str, Any]:
    """All that the task and the callbacks log for a split, by names such as `val/mae`."""
    trainer = scoring_trainer(config, folder.path, [ScoringProgress(), ExitOnSigterm(), *callbacks])
    task.evaluation, task.results = None, {}
    run = trainer.test if split == "test" else trainer.validate
    (logged,) = run(task, datamodule=data, verbose=False) or [{}]
    named = {name if name.startswith(f"{split}/") else f"{split}/{name}": v for name, v in logged.items()}
    return named | {f"{split}/{name}": value for name, value in task.results.items()}


def score_split(
    config: Config, folder: RunFolder, task: Task, data: Data, split: str, callbacks: Sequence[Callback] = ()
) -> dict[str, Any]:
    """Predict a split and write its files into a folder of its name."""
    log.info("Scoring %d %s images", len(data.splits.named()[split]), split)
    scores = predict_split(config, folder, task, data, split, callbacks)
    if (
        task.evaluation is None
    ):  # a subclass scores in its own way, or the Trainer's limit was no batch at all
        return scores
    images, details = len(task.evaluation.records), folder.path / split
    data.facts["subset"] |= images < len(data.splits.named()[split])
    if task.trainer.is_global_zero:
        details.mkdir(exist_ok=True)
        task.write_details(details, task.evaluation)
        for name, picture in task.pictures(task.evaluation).items():
            Image.fromarray(picture).save(details / f"{name}.jpg", quality=92, subsampling=0)
    if not scores:
        log.info("There are predictions in %s, but no labels to score them by.", details)
        return {}
    return {f"{split}/images": images} | scores


def metadata(weights: Weights, task: Task, data: Data) -> dict[str, Any]:
    """What must be known to compare the scores with others."""
    settings = {name: getattr(task.predictor, name) for name in task.predictor.settings()}
    settings = {name: str(v) if isinstance(v, Resize) else v for name, v in settings.items() if v is not None}
    training = weights.training
    origin = {"trained_on": " after ".join([training["data"], *training.get("earlier_data", [])])}
    origin |= {"selected_on": training["selected_on"], "step": training["step"]}
    return origin | settings | {f"data/{name}": fact for name, fact in data.facts.items()}


def conclude(folder: RunFolder, metrics: dict[str, Any], scores: Sequence[Score]) -> dict[str, Any]:
    """Write the metrics and print the closing table."""
    on_first_rank(lambda: folder.finish(metrics, scores))
    notes = [
        f"{key.removeprefix('data/').replace('_', ' ')}: {metrics[key]}" for key in NOTED if key in metrics
    ]
    labels = {score.name: score.label for score in scores}
    log.info("\n%s\n\n%s", format_scores(metrics, labels), "; ".join(notes))
    if metrics.get("step") == 0 and any(name.startswith("start/") for name in metrics):
        log.info("Training did not improve on the starting weights, so the run keeps those.")
    if metrics.get("selected_on") == "test":
        log.info("The weights were chosen on the test split, so these scores are optimistic.")
    if pictures := sorted(folder.path.glob("*/typical*.jpg")):
        log.info("Picture: %s", pictures[0])
    log.info("Folder:  %s", folder.path)
    return metrics
