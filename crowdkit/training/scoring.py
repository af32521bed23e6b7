"""Scoring finished weights on a split, and saving the evidence."""

import logging
from pathlib import Path
from typing import Any

from omegaconf import DictConfig
from PIL import Image

from crowdkit.data.base import Data
from crowdkit.inference.counters import DensityCounter, PointCounter
from crowdkit.inference.embedder import Embedder
from crowdkit.inference.exemplars import ExemplarCounter
from crowdkit.inference.loading import restore
from crowdkit.inference.predictor import Predictor
from crowdkit.inference.resizing import Resize
from crowdkit.inference.weights import Weights
from crowdkit.reports.summary import format_scores
from crowdkit.tasks.base import Task
from crowdkit.tasks.density import DensityTask
from crowdkit.tasks.exemplar import ExemplarTask
from crowdkit.tasks.point_matching import PointMatchingTask
from crowdkit.tasks.reid import ReidTask
from crowdkit.training.assembly import build_trainer
from crowdkit.training.processes import on_first_rank
from crowdkit.training.progress import ScoringProgress
from crowdkit.training.run_folder import RunFolder
from crowdkit.training.signals import ExitOnSigterm

TASKS: dict[type[Predictor], type[Task]] = {
    PointCounter: PointMatchingTask,
    DensityCounter: DensityTask,
    ExemplarCounter: ExemplarTask,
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
