"""A run's loggers. All are Lightning's but the one that writes `curves.csv`."""

import csv
import os
import uuid
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from importlib.util import find_spec
from typing import Any

import numpy as np
from lightning.pytorch.loggers import Logger, TensorBoardLogger, WandbLogger
from lightning.pytorch.utilities import rank_zero_only

from crowdkit.core.arguments import those_taken_by
from crowdkit.engine.build import construct
from crowdkit.engine.resolving import Config, find_target
from crowdkit.errors import InputError
from crowdkit.fit.task import Task
from crowdkit.io.files import replacing
from crowdkit.runs.folder import RunFolder

WANDB_AXIS = "trainer/global_step"  # Lightning's; wandb's own step cannot go back after a resume


class CurvesLogger(Logger):
    """`curves.csv`, with a row of step, name and value for each figure. Unlike Lightning's, it can resume."""

    name = ""
    version = ""

    def __init__(self, folder: RunFolder) -> None:
        super().__init__()
        self.path, self.step = folder.curves, 0

    @property
    def save_dir(self) -> str:
        return str(self.path.parent)

    def rewind(self, step: int) -> None:
        """Forget what a run logged between its last checkpoint and its death."""
        self.step = max(0, step)
        rows = self.path.read_text().splitlines(keepends=True)[1:] if self.path.exists() else []
        kept = [row for row in rows if row.endswith("\n") and int(row.partition(",")[0]) <= step]
        with replacing(self.path) as file:
            file.write("".join(["step,name,value\n", *dict.fromkeys(kept)]).encode())

    @rank_zero_only
    def log_metrics(self, metrics: Mapping[str, float], step: int | None = None) -> None:
        self.step = self.step if step is None else step
        with self.path.open("a", newline="") as file:
            rows = [(self.step, name, f"{value:.6g}") for name, value in metrics.items()]
            csv.writer(file, lineterminator="\n").writerows(rows)

    def log_hyperparams(self, params: Any, *args: Any, **kwargs: Any) -> None:
        """They are in `config.yaml`."""


def build_logger(config: Config, folder: RunFolder) -> Logger | None:
    """The one that `logger=` chooses. It writes nothing before `logging_to`."""
    if not (node := config["logger"]):
        return None
    cls = find_target(node["_target_"])
    if issubclass(cls, WandbLogger):
        return _wandb_logger(config, folder)
    if issubclass(cls, TensorBoardLogger) and not (find_spec("tensorboard") or find_spec("tensorboardX")):
        raise InputError("logger=tensorboard needs TensorBoard. Install it: pip install tensorboard")
    return construct(those_taken_by(cls, {"save_dir": str(folder.path)}) | node)


@contextmanager
def logging_to(logger: Logger | None, folder: RunFolder, config: Config, task: Task) -> Iterator[None]:
    """Give the logger the run's settings first, and its metrics, if it gets that far, last."""
    if logger is None:
        yield
        return
    if isinstance(logger, WandbLogger):
        (folder.path / "wandb_id.txt").write_text(logger.experiment.id)
        for score in task.scores:
            if score.mode:
                best = f"{score.mode},last"
                logger.experiment.define_metric(f"val/{score.name}", step_metric=WANDB_AXIS, summary=best)
    else:
        logger.log_hyperparams(config)
    try:
        yield
    finally:
        metrics = folder.read_metrics() if folder.metrics.exists() else {}
        final = {f"final/{name}": value for name, value in metrics.items()}
        if isinstance(logger, WandbLogger):
            logger.experiment.summary.update(final)
            logger.experiment.finish(exit_code=int(not metrics))  # or a sweep's next job would share the run
        else:
            logger.log_metrics(
                {name: value for name, value in final.items() if type(value) in (int, float)}, 0
            )
            logger.finalize("success" if metrics else "failed")


def log_pictures(logger: Logger, split: str, draw: Callable[[], dict[str, np.ndarray]], step: int) -> None:
    """They are drawn only for a logger that shows pictures."""
    if isinstance(logger, WandbLogger):
        for name, rgb in draw().items():
            logger.log_image(f"{split}/{name}", [rgb], step, file_type=["jpg"])
    elif isinstance(logger, TensorBoardLogger):
        for name, rgb in draw().items():
            logger.experiment.add_image(f"{split}/{name}", rgb, step, dataformats="HWC")


def _wandb_logger(config: Config, folder: RunFolder) -> WandbLogger:
    """A resumed run continues the same wandb run."""
    os.environ["WANDB_ERROR_REPORTING"] = "false"
    import wandb

    node = config["logger"]
    mode = "offline" if node.get("offline") else os.environ.get("WANDB_MODE", "online")
    if mode == "online":
        try:
            wandb.login(verify=False)
        except wandb.errors.UsageError as error:
            raise InputError(
                "logger=wandb needs a login. Run `wandb login`, or add logger.offline=true."
            ) from error
    # wandb would refuse a setting that it does not know only once the run has its folder.
    for key in node.keys() - {"_target_"}:
        if not any(
            those_taken_by(taker, {key: None}) for taker in (find_target(node["_target_"]), wandb.init)
        ):
            raise InputError(f"Neither the logger nor wandb.init has a setting {key}.")
    id_file, path = folder.path / "wandb_id.txt", folder.path.resolve()
    is_fold = RunFolder(path.parent).config.exists() and path.name.startswith("fold_")
    defaults = {
        "save_dir": str(folder.path),
        "name": f"{path.parent.name}/{path.name}" if is_fold else path.name,
        "id": id_file.read_text() if id_file.exists() else uuid.uuid4().hex[:16],
        "resume": "allow" if mode == "online" else None,
        "config": config,
        "settings": wandb.Settings(quiet=True),
    }
    defaults = {key: value for key, value in defaults.items() if key not in node}
    return construct(node, without=["offline"], mode=mode, **defaults)  # `offline` would outlast the run
