"""One training run, from its configuration to its closing table."""

import logging
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Any

from lightning import Trainer
from lightning.pytorch.loggers import Logger

from crowdkit.core.weights import Weights
from crowdkit.engine import slurm
from crowdkit.engine.build import build_callbacks, build_data, build_task, scoring_task
from crowdkit.engine.checkpoints import Checkpoints
from crowdkit.engine.checks import PRECISIONS, check_fold
from crowdkit.engine.data_record import check_unchanged, split_as_before, write_data_record
from crowdkit.engine.launch import is_first_rank, on_first_rank
from crowdkit.engine.loggers import CurvesLogger, build_logger, logging_to
from crowdkit.engine.progress import Progress, messages_above_the_bar
from crowdkit.engine.resolving import Config, length_of
from crowdkit.engine.scoring import conclude, metadata, predict_split, score_split
from crowdkit.engine.selection import Selection
from crowdkit.engine.signals import exiting_on_signals
from crowdkit.engine.trainers import fitting_trainer
from crowdkit.errors import InputError
from crowdkit.fit.data import Data
from crowdkit.fit.options import options
from crowdkit.runs.folder import RunFolder

log = logging.getLogger(__name__)


def train_run(config: Config) -> dict[str, Any]:
    """Train, choose the weights, score them once, and return what `metrics.json` holds."""
    folder = open_folder(config)
    if is_finished(folder, config):
        log.info("The run in %s is already finished.", folder.path)
        return folder.read_metrics()
    run = Run(config, folder)
    with ExitStack() as stack:
        on_first_rank(lambda: occupy(folder, config, stack))
        return run.complete()


def open_folder(config: Config) -> RunFolder:
    if config["resume"]:
        return RunFolder(Path(config["resume"]))
    label = f"{config['model']['name']}_{config['data']['name']}"
    return on_first_rank(lambda: RunFolder.for_new_run(config["out"], label))


def is_finished(folder: RunFolder, config: Config) -> bool:
    return on_first_rank(
        lambda: folder.metrics.exists() and length_of(folder.read_config()) == length_of(config)
    )


def occupy(folder: RunFolder, config: Config, stack: ExitStack) -> None:
    """Make the folder, or open it again for a longer run, and lock it for as long as the stack lasts."""
    if not config["resume"]:
        folder.claim(config)
    stack.enter_context(folder.locked())
    slurm.note_job(folder)
    if (earlier := length_of(folder.read_config())) != length_of(config):
        folder.reopen(config | {"resume": None}, earlier)


def run_data(config: Config, folder: RunFolder, start: Weights | None = None) -> Data:
    """The data as the run splits it."""
    data = build_data(config)
    if config["resume"]:
        split_as_before(folder, data)
    elif start:
        check_fold(start, config["data"])
        data.seen_images = start.training.get("images", {})
    if config["select_on"] == "test":
        if not data.splits.has_test_labels:
            raise InputError(
                "select_on=test needs a labelled test split, and there is none. Use select_on=val."
            )
        data.splits = replace(data.splits, val=[])
        data.validation_split = "test"
    return data


class Run:
    """All that can be refused is built first, before anything is written."""

    def __init__(self, config: Config, folder: RunFolder) -> None:
        self.config, self.folder = config, folder
        self.is_resuming = folder.checkpoint.exists()
        self.logger: Logger | None = None
        on_first_rank(self._build_logger)
        self.start = Weights.open(str(config["init"])) if config["init"] and not self.is_resuming else None
        self.data = run_data(config, folder, self.start)
        self._check_data()
        self.task = build_task(config, self.data, self.start, resuming=self.is_resuming)
        if config["compile"]:
            self.task.compile_network()

        settings = config["trainer"]
        self.progress = Progress(show_bar=settings.get("enable_progress_bar", True))
        self.selection = Selection(folder, config["select_on"])
        checkpoints = Checkpoints(folder, settings["checkpoint_minutes"], length_of(config))
        # The user's come first: one that averages the weights must be done before those are saved.
        callbacks = [*self._users_callbacks(), self.progress, self.selection, checkpoints]
        loggers: list[Logger] = [CurvesLogger(folder)]
        if self.logger:
            loggers.insert(0, self.logger)  # the first is a task's `self.logger`
        self.trainer: Trainer = fitting_trainer(config, self.data, folder.path, callbacks, loggers)

    @exiting_on_signals()
    def complete(self) -> dict[str, Any]:
        if is_first_rank() and not self.folder.data.exists():
            write_data_record(self.folder, self.data)
        self._announce()
        with logging_to(self.logger, self.folder, self.config, self.task):
            try:
                self._fit()
                return conclude(self.folder, self._score(), self.task.scores)
            except SystemExit:
                log.warning("Stopped. Continue with: %s", self.folder.resume_command)
                raise

    def _build_logger(self) -> None:
        self.logger = build_logger(self.config, self.folder)

    def _users_callbacks(self) -> list[Any]:
        return build_callbacks(self.config, self.task, self.data.validation_split)

    def _check_data(self) -> None:
        config, splits = self.config, self.data.splits
        if config["resume"]:
            advice = f"Put it back as it was, or train on the new data with init={self.folder.weights}."
            check_unchanged(self.folder, self.data, advice)
        if not splits.train:
            raise InputError(f"data={self.data.name} has no training images in {config['data'].get('root')}.")
        if config["select_on"] == "val" and not splits.val:
            raise InputError(
                "No image is held out to choose the weights on. "
                "Raise data.val_fraction, or use select_on=last."
            )
        on_first_rank(lambda: self.data.check(test=config["test"]))

    def _fit(self) -> None:
        split = self.data.validation_split
        if self.start and self.data.splits.named()[split]:
            scored = scoring_task(self.config, self.start)
            predict_split(self.config, self.folder, scored, self.data, split)
            self.selection.start_from(self._start_as_validated(self.start), scored)
        with messages_above_the_bar():
            checkpoint = self.folder.checkpoint if self.is_resuming else None
            self.trainer.fit(self.task, datamodule=self.data, ckpt_path=checkpoint)

    def _start_as_validated(self, start: Weights) -> Weights:
        """If the run keeps them, they have learnt nothing from its data, but were chosen on part of it."""
        images = self.task.provenance.get("images", {})
        validated = {image: split for image, split in images.items() if split == "val"}
        images = validated | start.training.get("images", {})
        return replace(start, training=start.training | ({"images": images} if images else {}))

    def _score(self) -> dict[str, Any]:
        """Scores come from the weights file, so they are those of the model that users get."""
        weights = on_first_rank(lambda: Weights.open(self.folder.weights))
        task, splits = scoring_task(self.config, weights), self.data.splits
        scored = ["val"] if splits.val else []
        if not self.config["test"]:
            log.info("test=false: the test split is not scored.")
        elif not splits.test:
            log.info("This dataset has no labelled test split here, so there are no test figures.")
        else:
            scored.append("test")
        metrics: dict[str, Any] = {}
        for split in scored:
            metrics |= score_split(self.config, self.folder, task, self.data, split, self._users_callbacks())
        metrics |= {f"start/{name}": value for name, value in self.selection.start_scores.items()}
        return metrics | metadata(weights, task, self.data) | {"train/seconds": round(self.progress.seconds)}

    def _announce(self) -> None:
        config, trainer = self.config, self.trainer
        sizes = ", ".join(f"{len(records)} {split}" for split, records in self.data.splits.named().items())
        device = trainer.strategy.root_device.type
        precision = next(
            (name for name in PRECISIONS if PRECISIONS[name] == trainer.precision), trainer.precision
        )
        hardware = f"{trainer.world_size} x {device}, {precision}"
        backbone = self.task.network.arguments.get("backbone")
        log.info("Model:     %s%s", config["model"]["name"], f" on {backbone}" if backbone else "")
        log.info("Data:      %s (%s images)", self.data.name, sizes)
        log.info("Batches:   %s", self.data.describe())
        log.info(
            "Length:    %s on %s",
            length_of(config).replace("steps_", "steps or ").replace("_", " "),
            hardware,
        )
        log.info("Folder:    %s", self.folder.path)
        recipe = f"cpu/{config['model']['name']}_{self.data.name}"
        is_light = config["init"] or config["recipe"].startswith(("cpu/", "demo"))
        if device == "cpu" and not is_light and recipe in options("experiment"):
            log.info("On a CPU, experiment=%s learns much faster.", recipe)
