"""Lightning Trainers for a run: one that fits, and one that scores."""

import logging
import math
import warnings
from pathlib import Path
from typing import Any

import torch
from lightning import Callback, Trainer
from lightning.pytorch.callbacks import Checkpoint
from lightning.pytorch.loggers import Logger
from lightning.pytorch.plugins import MixedPrecision
from lightning.pytorch.utilities.exceptions import MisconfigurationException

from crowdkit.core.allocator import keep_freed_memory
from crowdkit.core.hardware import choose_precision
from crowdkit.engine.build import constructed
from crowdkit.engine.checkpoints import AtomicCheckpointIO
from crowdkit.engine.checks import OWN_TRAINER_SETTINGS, PRECISIONS
from crowdkit.engine.launch import cluster_environment, device_of, lightning_devices
from crowdkit.engine.resolving import Config
from crowdkit.errors import InputError
from crowdkit.fit.batch_norm import BatchNormSync
from crowdkit.fit.data import Data
from crowdkit.ops.ranks import rank_count

# Advice from Lightning that is wrong for a run whose loaders, modes and logs are managed here.
_IGNORED_WARNINGS = (
    ".*does not have many workers",
    ".*module\\(s\\) in eval mode",
    ".*resuming from a checkpoint that ended before the epoch ended",
    ".*is smaller than the logging interval",
    ".*You requested to overfit but enabled",
    ".*The `srun` command is available",
    ".*Using `DistributedSampler` with the dataloaders",
    ".*LeafSpec",
)
_SCORING_LIMITS = ("fast_dev_run", "overfit_batches", "limit_val_batches", "limit_test_batches")


def fitting_trainer(
    config: Config, data: Data, folder: Path, callbacks: list[Callback], loggers: list[Logger]
) -> Trainer:
    own = config["trainer"]
    settings = {key: constructed(value) for key, value in own.items() if key not in OWN_TRAINER_SETTINGS}
    settings.pop("enable_progress_bar", None)  # the bar is crowdkit's
    settings["max_steps"] = own["max_steps"] or -1
    if not {"val_check_interval", "check_val_every_n_epoch"} & own.keys():
        settings["val_check_interval"] = _validation_interval(own, data)
    if type(settings.get("val_check_interval")) is int:  # batches are then counted across epochs
        settings.setdefault("check_val_every_n_epoch", None)
    if not data.splits.named()[data.validation_split]:
        settings["limit_val_batches"] = 0

    given = settings.pop("plugins", None) or []
    plugins = [AtomicCheckpointIO(), *(given if isinstance(given, list) else [given])]
    device = device_of(config["strategy"])
    requested = str(settings.pop("precision"))
    precision: Any = PRECISIONS[choose_precision(requested, device) if requested == "auto" else requested]
    if precision != "32-true":  # as a plugin, since Lightning would turn float16 into bfloat16 on a CPU
        plugins.append(MixedPrecision(precision, device.type))
    if settings.pop("sync_batchnorm", False) and rank_count() > 1:
        plugins.append(BatchNormSync())
    return _trainer(config["strategy"], folder, callbacks, plugins, logger=loggers or False, **settings)


def scoring_trainer(config: Config, folder: Path, callbacks: list[Callback]) -> Trainer:
    limits = {key: value for key, value in config.get("trainer", {}).items() if key in _SCORING_LIMITS}
    return _trainer(config["strategy"], folder, callbacks, [], logger=False, **limits)


def _trainer(
    devices: Config, folder: Path, callbacks: list[Callback], plugins: list[Any], **settings: Any
) -> Trainer:
    for name in ("lightning.pytorch", "lightning.fabric", "timm"):
        logging.getLogger(name).setLevel(logging.ERROR)
    for message in _IGNORED_WARNINGS:
        warnings.filterwarnings("ignore", message)
    keep_freed_memory()
    if "strategy" in settings and not torch.distributed.is_initialized():
        raise InputError(
            "trainer.strategy chooses a kind of DDP, so it needs several devices: add strategy=ddp."
        )
    defaults = {
        "enable_progress_bar": False,
        "enable_model_summary": False,
        "enable_autolog_hparams": False,
        "num_sanity_val_steps": 0,
        **lightning_devices(devices),
    }
    try:
        return Trainer(
            **defaults | settings,
            default_root_dir=folder,  # under SLURM, Lightning would load any hpc_ckpt_N.ckpt that lies there
            callbacks=callbacks,
            plugins=[*plugins, cluster_environment()],
            enable_checkpointing=any(isinstance(callback, Checkpoint) for callback in callbacks),
            use_distributed_sampler=False,
        )
    except (MisconfigurationException, TypeError, ValueError) as error:
        raise InputError(f"Lightning refuses a setting of trainer: {error}") from error


def _validation_interval(trainer: Config, data: Data) -> int:
    """In batches, for `trainer.validations` that are evenly spaced."""
    per_step = trainer.get("accumulate_grad_batches", 1)
    steps = trainer["max_steps"] or math.inf
    if epochs := trainer.get("max_epochs"):
        batches = data.epoch_length
        limit = trainer.get("overfit_batches") or trainer.get("limit_train_batches") or 1.0
        batches = min(batches, limit) if isinstance(limit, int) else int(batches * limit)
        steps = min(steps, epochs * math.ceil(batches / per_step))
    return per_step * max(1, math.ceil(steps / trainer["validations"]))
