"""Where curves and pictures go."""

import csv
import os
import uuid
from abc import ABC, abstractmethod
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from crowdkit.errors import InputError
from crowdkit.io.files import replacing
from crowdkit.runs.folder import RunFolder

Pictures = Callable[[], dict[str, np.ndarray]]  # drawn only if a logger wants them
BEST_VALUES = {"val/mae": "min", "val/nap": "max", "val/f1_8px": "max", "val/rank1": "max", "val/map": "max"}


class Logger(ABC):
    @abstractmethod
    def log_scores(self, scores: dict[str, float], step: int) -> None: ...

    def start(self, folder: Path, config: dict[str, Any]) -> None:  # noqa: B027
        """Called once the run folder exists."""

    def rewind(self, step: int) -> None:  # noqa: B027
        """Forget what a run logged between its last checkpoint and its death."""

    def log_pictures(self, split: str, pictures: Pictures, step: int) -> None:  # noqa: B027
        """Show the model's predictions."""

    def finish(self, metrics: dict[str, Any] | None) -> None:  # noqa: B027
        """`metrics` is None if the run did not reach its end."""


class CsvLogger(Logger):
    """`curves.csv`, with a row of step, name and value for each figure."""

    def start(self, folder: Path, config: dict[str, Any]) -> None:
        self.path = folder / "curves.csv"

    def rewind(self, step: int) -> None:
        rows = self.path.read_text().splitlines(keepends=True)[1:] if self.path.exists() else []
        kept = [row for row in rows if row.endswith("\n") and int(row.partition(",")[0]) <= step]
        with replacing(self.path) as file:
            file.write("".join(["step,name,value\n", *dict.fromkeys(kept)]).encode())

    def log_scores(self, scores: dict[str, float], step: int) -> None:
        with self.path.open("a", newline="") as file:
            rows = [(step, name, f"{value:.6g}") for name, value in scores.items()]
            csv.writer(file, lineterminator="\n").writerows(rows)


class WandbLogger(Logger):
    """Weights & Biases. A resumed run continues the same wandb run."""

    def __init__(self, *, project: str, entity: str | None, group: str | None, offline: bool) -> None:
        os.environ["WANDB_ERROR_REPORTING"] = "false"
        import wandb

        self.wandb = wandb
        mode = "offline" if offline else os.environ.get("WANDB_MODE", "online")
        self.destination: dict[str, Any] = {
            "project": project,
            "entity": entity,
            "group": group,
            "mode": mode,
        }
        if mode == "online":
            try:
                wandb.login(verify=False)
            except wandb.errors.UsageError as error:
                raise InputError(
                    "logger=wandb needs a login. Run `wandb login`, or add logger.offline=true."
                ) from error

    def start(self, folder: Path, config: dict[str, Any]) -> None:
        id_file = folder / "wandb_id.txt"
        if not id_file.exists():
            id_file.write_text(uuid.uuid4().hex[:16])
        path = folder.resolve()
        is_fold = RunFolder(path.parent).config.exists() and path.name.startswith("fold_")
        self.run = self.wandb.init(
            **self.destination,
            dir=folder,
            name=f"{path.parent.name}/{path.name}" if is_fold else path.name,
            config=config,
            id=id_file.read_text(),
            resume="allow" if self.destination["mode"] == "online" else None,
            settings=self.wandb.Settings(quiet=True),
        )
        self.run.define_metric("*", step_metric="step")  # wandb's own step cannot go back after a resume
        for name, best in BEST_VALUES.items():
            self.run.define_metric(name, step_metric="step", summary=f"{best},last")

    def log_scores(self, scores: dict[str, float], step: int) -> None:
        self.run.log(scores | {"step": step})

    def log_pictures(self, split: str, pictures: Pictures, step: int) -> None:
        images = {
            f"{split}/{name}": self.wandb.Image(rgb, file_type="jpg") for name, rgb in pictures().items()
        }
        self.run.log({**images, "step": step})

    def finish(self, metrics: dict[str, Any] | None) -> None:
        self.run.summary.update({f"final/{name}": value for name, value in (metrics or {}).items()})
        self.run.finish(exit_code=int(metrics is None))
