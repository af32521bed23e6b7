"""One training run, from its configuration to its closing table."""

import logging
import math
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Any

from omegaconf import DictConfig

from crowdkit.core.hardware import choose_precision
from crowdkit.core.weights import Weights
from crowdkit.datasets.copies import digest
from crowdkit.engine.build import build_data, build_task, build_trainer, construct, plain
from crowdkit.engine.checkpoints import AtomicCheckpointIO, Checkpoints
from crowdkit.engine.config import options
from crowdkit.engine.launch import is_first_rank, on_first_rank
from crowdkit.engine.loggers import CsvLogger, Logger
from crowdkit.engine.progress import Progress, messages_above_the_bar
from crowdkit.engine.scoring import circumstances, conclude, score_split, task_from
from crowdkit.engine.selection import Selection
from crowdkit.engine.signals import exiting_on_signals
from crowdkit.errors import InputError
from crowdkit.fit.data import Data
from crowdkit.fit.task import Task
from crowdkit.runs.folder import RunFolder

log = logging.getLogger(__name__)


def train_run(cfg: DictConfig) -> dict[str, Any]:
    """Train, choose the weights, score them once, and return what `metrics.json` holds."""
    folder = open_folder(cfg)
    if folder.metrics.exists():
        log.info("The run in %s is already finished.", folder.path)
        return folder.read_metrics()

    loggers: list[Logger] = [CsvLogger()] if is_first_rank() else []
    if "_target_" in cfg.logger:
        on_first_rank(lambda: loggers.append(construct(cfg.logger)))
    data = _prepare_data(cfg)
    task = build_task(cfg, data, resuming=folder.checkpoint.exists())
    if not cfg.resume:
        on_first_rank(lambda: folder.claim(cfg))

    with ExitStack() as stack:
        on_first_rank(lambda: stack.enter_context(folder.locked()))
        return _complete(cfg, folder, task, data, loggers)


def open_folder(cfg: DictConfig) -> RunFolder:
    if cfg.resume:
        return RunFolder(Path(cfg.resume))
    return on_first_rank(lambda: RunFolder.for_new_run(cfg.out, f"{cfg.model.name}_{cfg.data.name}"))


@exiting_on_signals()
def _complete(
    cfg: DictConfig, folder: RunFolder, task: Task, data: Data, loggers: list[Logger]
) -> dict[str, Any]:
    for logger in loggers:
        logger.start(folder.path, plain(cfg))
    metrics = None
    try:
        seconds = _fit(cfg, folder, task, data, loggers)
        metrics = conclude(
            folder, _score(cfg, folder, data) | {"train/seconds": round(seconds)}, task.headline
        )
    except SystemExit:
        log.warning("Stopped. Continue with: %s", folder.resume_command)
        raise
    finally:
        for logger in loggers:
            logger.finish(metrics)
    return metrics


def _prepare_data(cfg: DictConfig) -> Data:
    if cfg.select_on == "test":
        cfg.data.val_fraction = 0.0
    data = build_data(cfg)
    splits = data.splits
    if cfg.select_on == "test":
        if not splits.has_test_labels:
            raise InputError(
                "select_on=test needs a labelled test split, and there is none. Use select_on=val."
            )
        data.splits = replace(splits, val=[])
        data.validation_split = "test"
    if not splits.train:
        raise InputError(f"data={cfg.data.name} has no training images in {cfg.data.get('root')}.")
    if cfg.select_on == "val" and not splits.val:
        raise InputError(
            "No image is held out to choose the weights on. Raise data.val_fraction, or use select_on=last."
        )
    on_first_rank(lambda: data.prepare(test=cfg.test))
    return data


def _fit(cfg: DictConfig, folder: RunFolder, task: Task, data: Data, loggers: list[Logger]) -> float:
    """Returns the seconds that training took."""
    provenance = {
        "data": cfg.data.name,
        "splits": {
            key: cfg.data[key] for key in ("val_fraction", "test_fraction", "fold") if key in cfg.data
        },
        "seed": cfg.seed,
        "selected_on": cfg.select_on,
    }
    if cfg.data.name == "points":  # own labels change, so their splits cannot be repeated from the settings
        held = {"train": data.splits.train, "val": data.splits.val}
        provenance["images"] = {digest(r.path): split for split, records in held.items() for r in records}
    selection = Selection(
        folder,
        data.splits,
        data.validation_split,
        keep_last=cfg.select_on == "last",
        provenance=provenance,
        loggers=loggers,
    )
    progress = Progress(loggers, cfg.trainer.log_every_n_steps)
    checkpoints = Checkpoints(folder, cfg.trainer.checkpoint_minutes)
    trainer = build_trainer(
        cfg.strategy,
        max_steps=cfg.trainer.max_steps,
        val_check_interval=math.ceil(cfg.trainer.max_steps / cfg.trainer.validations),
        limit_val_batches=None if data.splits.named()[data.validation_split] else 0,
        gradient_clip_val=cfg.optim.clip_norm,
        callbacks=[progress, selection, checkpoints],
        plugins=[AtomicCheckpointIO()],
    )
    device = trainer.strategy.root_device
    task.precision = choose_precision(cfg.trainer.precision, device)
    _announce(cfg, folder, data, f"{trainer.world_size} x {device.type}, {task.precision}")
    if device.type == "cpu":
        _suggest_cpu_recipe(cfg)
    with messages_above_the_bar():
        trainer.fit(task, data, ckpt_path=folder.checkpoint if folder.checkpoint.exists() else None)
    return progress.seconds


def _score(cfg: DictConfig, folder: RunFolder, data: Data) -> dict[str, Any]:
    """Scores come from the weights file, so they are those of the model that users get."""
    weights = on_first_rank(lambda: Weights.open(folder.weights))
    task = task_from(weights)
    metrics = score_split(cfg.strategy, task, data, "val", folder.path) if data.splits.val else {}
    if not cfg.test:
        log.info("test=false: the test split is not scored.")
    elif not data.splits.test:
        log.info("This dataset has no labelled test split here, so there are no test figures.")
    else:
        metrics |= score_split(cfg.strategy, task, data, "test", folder.path)
    return metrics | circumstances(weights, task, data)


def _announce(cfg: DictConfig, folder: RunFolder, data: Data, hardware: str) -> None:
    sizes = ", ".join(f"{len(records)} {split}" for split, records in data.splits.named().items())
    log.info("Model:     %s on %s", cfg.model.name, cfg.backbone.name)
    log.info("Data:      %s (%s images)", cfg.data.name, sizes)
    log.info("Batches:   %s", data.describe())
    log.info("Length:    %d steps on %s", cfg.trainer.max_steps, hardware)
    log.info("Folder:    %s", folder.path)


def _suggest_cpu_recipe(cfg: DictConfig) -> None:
    recipe = f"cpu/{cfg.model.name}_{cfg.data.name}"
    if recipe in options("experiment") and not cfg.init and not cfg.recipe.startswith(("cpu/", "demo")):
        log.info("On a CPU, experiment=%s learns much faster.", recipe)
