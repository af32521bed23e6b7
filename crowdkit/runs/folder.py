"""The folder that holds everything about one run."""

import json
import shlex
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from copy import deepcopy
from dataclasses import dataclass
from datetime import datetime
from functools import lru_cache
from pathlib import Path
from typing import Any

import yaml
from filelock import FileLock, Timeout

from crowdkit.errors import InputError
from crowdkit.io.files import replacing
from crowdkit.runs.migrations import migrate_config, scores_of_format_1
from crowdkit.runs.scores import Score
from crowdkit.runs.settings import CONFIG_VERSION

REPLACED = "replaced"  # in a sweep's folder, for the jobs that were done again


@dataclass(frozen=True)
class RunFolder:
    path: Path

    @classmethod
    def for_new_run(cls, out: str | None, label: str) -> "RunFolder":
        """`out`, or else a dated folder under `runs`. Not created yet: a refused run leaves nothing."""
        folder = cls(
            Path(str(out) if out is not None else f"runs/{datetime.now():%Y-%m-%d_%H-%M-%S}_{label}")
        )
        if any(file.exists() for file in (folder.config, folder.checkpoint, folder.weights, folder.metrics)):
            raise folder._taken()
        return folder

    @property
    def config(self) -> Path:
        return self.path / "config.yaml"

    @property
    def checkpoint(self) -> Path:
        return self.path / "last.ckpt"

    @property
    def weights(self) -> Path:
        return self.path / "weights.safetensors"

    @property
    def metrics(self) -> Path:
        """Written last: a folder that has it is a finished run."""
        return self.path / "metrics.json"

    @property
    def curves(self) -> Path:
        return self.path / "curves.csv"

    @property
    def scores(self) -> Path:
        return self.path / "scores.json"

    @property
    def data(self) -> Path:
        """What the run was trained on, so that a change is noticed."""
        return self.path / "data.json"

    @property
    def resume_command(self) -> str:
        location = str(self.path)
        is_plain = all(
            character.isascii() and (character.isalnum() or character in "/._-") for character in location
        )
        argument = f"resume={location if is_plain else json.dumps(location, ensure_ascii=False)}"
        return f"python -m crowdkit.train {shlex.quote(argument)}"

    def claim(self, config: dict[str, Any]) -> None:
        """Create the folder and store the configuration, unless another run got there first."""
        try:
            self.path.mkdir(parents=True, exist_ok=True)
            with self.config.open("x", encoding="utf-8") as file:
                file.write(_as_yaml(config))
        except OSError as error:
            if self.config.exists():
                raise self._taken() from error
            raise InputError(
                f"Cannot write to {self.path}: {error.strerror}. Choose another out=."
            ) from error

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Keep other processes from resuming the run. The lock ends with this process, however that ends."""
        lock = FileLock(self.path / ".lock")
        try:
            lock.acquire(blocking=False)
        except Timeout:
            raise InputError(f"Another process is still training in {self.path}.") from None
        try:
            yield
        finally:
            lock.release()

    @property
    def is_training_run(self) -> bool:
        """And not an evaluation, or another program's folder."""
        config = read_settings(self.config) if self.config.is_file() else {}
        data = config.get("data")
        return (
            {"trainer", "model"} <= config.keys()
            and isinstance(data, dict)
            and {"name", "kind"} <= data.keys()
        )

    def read_config(self) -> dict[str, Any]:
        """A training run's settings, in today's format."""
        if not self.is_training_run:
            raise InputError(f"{self.path} is not the folder of a training run: those hold its config.yaml.")
        config = migrate_config(read_settings(self.config))
        if config["config_version"] > CONFIG_VERSION:
            raise InputError(
                f"{self.config} has format version {config['config_version']}, which needs a newer crowdkit."
            )
        return config

    def read_metrics(self) -> dict[str, Any]:
        return read_settings(self.metrics)

    def read_scores(self) -> list[Score]:
        if not self.scores.exists():
            return scores_of_format_1(self.read_config())
        return [Score(**score) for score in read_settings(self.scores)["scores"]]

    def finish(self, metrics: dict[str, Any], scores: Sequence[Score]) -> None:
        write_json(self.scores, {"scores": [score._asdict() for score in scores]})
        write_json(self.metrics, metrics)

    def reopen(self, config: dict[str, Any], earlier_length: str) -> None:
        """Make the run a longer one. What it had finished with is kept in a folder inside."""
        if self.metrics.exists():
            kept = self.path / f"after_{earlier_length}"
            kept.mkdir(exist_ok=True)
            for file in (self.weights, self.metrics):
                if file.exists():  # a cross-validation has no weights of its own
                    shutil.copyfile(file, kept / file.name)
            self.metrics.unlink()
        with replacing(self.config) as stream:
            stream.write(_as_yaml(config).encode())

    def _taken(self) -> InputError:
        unfinished = self.checkpoint.exists() and not self.metrics.exists()
        other_way = f", or continue it with: {self.resume_command}" if unfinished else "."
        return InputError(f"{self.path} already holds a run. Choose another out={other_way}")


def write_json(path: Path, content: dict[str, Any]) -> None:
    with replacing(path) as file:
        file.write(json.dumps(content, indent=2).encode() + b"\n")


def read_settings(path: Path) -> dict[str, Any]:
    """A JSON or YAML file's dictionary; an empty one if it holds something else."""
    try:
        text = path.read_bytes()
        content = json.loads(text) if path.suffix == ".json" else deepcopy(_parse_yaml(text))
    except (ValueError, yaml.YAMLError) as error:
        raise InputError(f"Cannot read {path}: {error}") from error
    return content if isinstance(content, dict) else {}


@lru_cache(maxsize=4096)
def _parse_yaml(text: bytes) -> Any:
    """Each job of a sweep reads the settings of all the others."""
    return yaml.safe_load(text)


def _as_yaml(config: dict[str, Any]) -> str:
    return yaml.safe_dump(config, sort_keys=False, allow_unicode=True)
