"""Scoring finished weights on a split, and saving the evidence."""

import logging
from pathlib import Path
from typing import Any

from omegaconf import DictConfig
from PIL import Image

from crowdkit.core.loading import restore
from crowdkit.core.predictor import Predictor
from crowdkit.core.resizing import Resize
from crowdkit.core.weights import Weights
from crowdkit.crowd.counter import DensityCounter, PointCounter
from crowdkit.crowd.task import DensityTask, P2PNetTask
from crowdkit.engine.build import build_trainer
from crowdkit.engine.launch import on_first_rank
from crowdkit.engine.progress import ScoringProgress
from crowdkit.engine.signals import ExitOnSigterm
from crowdkit.fit.data import Data
from crowdkit.fit.task import Task
from crowdkit.objects.counter import ExemplarCounter
from crowdkit.objects.task import ObjectsTask
from crowdkit.reid.embedder import Embedder
from crowdkit.reid.task import ReidTask
from crowdkit.runs.folder import RunFolder
from crowdkit.viz.tables import format_scores

TASKS: dict[type[Predictor], type[Task]] = {
    PointCounter: P2PNetTask,
    DensityCounter: DensityTask,
    ExemplarCounter: ObjectsTask,
    Embedder: ReidTask,
}
NOTED = ("selected_on", "step", "threshold", "resize", "distance", "data/boxes")  # under the closing table

log = logging.getLogger(__name__)


def task_from(weights: Weights) -> Task:
    predictor = restore(weights, device="cpu", precision="float32")
    return TASKS[type(predictor)](predictor)


def score_split(strategy: DictConfig, task: Task, data: Data, split: str, folder: Path) -> dict[str, Any]:
    """Predict a split and write its files into `folder/split`. Only the first rank gets the scores."""
    records = data.splits.named()[split]
    log.info("Scoring %d %s images", len(records), split)
    trainer = build_trainer(strategy, callbacks=[ScoringProgress(), ExitOnSigterm()])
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
