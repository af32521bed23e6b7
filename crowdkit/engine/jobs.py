"""A training or an evaluation, from its composed configuration to its metrics, on all of its devices."""

import logging
from collections.abc import Sequence
from functools import partial
from typing import Any

from omegaconf import DictConfig

from crowdkit.engine import slurm
from crowdkit.engine.checks import check_training
from crowdkit.engine.config import typed_keys
from crowdkit.engine.data_record import check_unchanged
from crowdkit.engine.evaluation import evaluate_weights
from crowdkit.engine.folds import cross_validate
from crowdkit.engine.launch import on_every_device, on_first_rank
from crowdkit.engine.resolving import Config, resolved, task_class, training_config
from crowdkit.engine.run import run_data, train_run
from crowdkit.errors import InputError
from crowdkit.runs.folder import RunFolder
from crowdkit.runs.sweeps import Sweep, is_same_job

log = logging.getLogger(__name__)


def training_job(
    cfg: DictConfig, overrides: Sequence[str] = (), sweep: Sweep | None = None
) -> dict[str, Any]:
    return _train(training_config(cfg, overrides), cfg, sweep)


def monitored_score(cfg: DictConfig, overrides: Sequence[str], sweep: Sweep | None) -> float | None:
    """Train, and return the score that chose the weights."""
    config = training_config(cfg, overrides)
    score = task_class(config).scores[0]
    if sweep and sweep.direction and sweep.direction != score.mode:
        raise InputError(
            f"The sweeper would seek the worst {score.label}. Add hydra.sweeper.direction={score.mode}imize."
        )
    split = "test" if config["select_on"] == "test" else "val"
    return _train(config, cfg, sweep).get(f"{split}/{score.name}")


def evaluation_job(
    cfg: DictConfig, overrides: Sequence[str] = (), sweep: Sweep | None = None
) -> dict[str, Any]:
    config = resolved(cfg, "evaluate")
    return on_every_device(partial(_evaluate, config, typed_keys(overrides), sweep), config["strategy"])


def _train(config: Config, cfg: DictConfig, sweep: Sweep | None) -> dict[str, Any]:
    check_training(config)
    typed_root = str(cfg.data.root) if "root" in cfg.data and not cfg.resume else None
    try:
        if sweep and not config["redo"]:  # a finished job needs no devices
            folder = sweep.place(config, typed_root)
            if folder.metrics.exists():
                return _finished_job(folder, config)
        return on_every_device(partial(_train_on_this_rank, config, sweep, typed_root), config["strategy"])
    except SystemExit as stop:
        slurm.requeue_if_asked(stop.code)
        raise


def _train_on_this_rank(config: Config, sweep: Sweep | None, typed_root: str | None) -> dict[str, Any]:
    config = on_first_rank(lambda: _placed(config, sweep, typed_root))
    return cross_validate(config) if config["data"].get("fold") == "all" else train_run(config)


def _placed(config: Config, sweep: Sweep | None, typed_root: str | None) -> Config:
    """A job that was started before, by its sweep or before SLURM requeued it, goes on where it was."""
    if sweep:
        folder = sweep.place(config, typed_root)
        log.info("\n=== %s", folder.path)
        config = _in_sweep(config, sweep, folder)
        return _resuming(config, folder) if folder.config.exists() else config
    for folder in [] if config["resume"] else slurm.folders_before_requeue(config["out"]):
        if is_same_job(folder, config):
            return config | {"resume": str(folder.path)}
    return config


def _resuming(config: Config, folder: RunFolder) -> Config:
    """A job of an earlier release keeps what its migration says of the network and the reader."""
    stored = folder.read_config()
    reader = dict(config["data"]["reader"])
    if "split_column" in reader:
        reader["split_column"] = stored["data"]["reader"]["split_column"]
    return config | {
        "resume": str(folder.path),
        "model": stored["model"],
        "data": config["data"] | {"reader": reader},
    }


def _in_sweep(config: Config, sweep: Sweep, folder: RunFolder) -> Config:
    name = sweep.folder.resolve().name
    placed = config | {"out": str(folder.path), "sweep_name": name, "redo": False}
    if config.get("logger", {}).get("group") == config["sweep_name"]:
        placed["logger"] = config["logger"] | {"group": name}
    return placed


def _finished_job(folder: RunFolder, config: Config) -> dict[str, Any]:
    log.info("\n=== %s", folder.path)
    if folder.data.exists():
        data = run_data(_resuming(config, folder), folder)
        check_unchanged(folder, data, "Add redo=true to train the sweep's jobs again.")
    log.info("This job is already finished.")
    return folder.read_metrics()


def _evaluate(config: Config, typed: list[str], sweep: Sweep | None) -> dict[str, Any]:
    """An evaluation is always done again, as its weights may have changed under the same name."""
    if sweep:
        folder = on_first_rank(lambda: sweep.place(config | {"redo": True}, None))
        log.info("\n=== %s", folder.path)
        config = _in_sweep(config, sweep, folder)
    return evaluate_weights(config, typed)
