"""The folder that holds everything about one run."""

import json
import shlex
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout
from omegaconf import DictConfig, OmegaConf

from crowdkit.errors import InputError
from crowdkit.io.files import replacing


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
    def resume_command(self) -> str:
        location = str(self.path)
        is_plain = all(
            character.isascii() and (character.isalnum() or character in "/._-") for character in location
        )
        argument = f"resume={location if is_plain else json.dumps(location, ensure_ascii=False)}"
        return f"python -m crowdkit.train {shlex.quote(argument)}"

    def claim(self, cfg: DictConfig) -> None:
        """Create the folder and store the configuration, unless another run got there first."""
        try:
            self.path.mkdir(parents=True, exist_ok=True)
            with self.config.open("x", encoding="utf-8") as file:
                file.write(OmegaConf.to_yaml(cfg, resolve=True))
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

    def read_config(self) -> DictConfig:
        cfg = OmegaConf.load(self.config) if self.config.is_file() else None
        if not isinstance(cfg, DictConfig) or "trainer" not in cfg:
            raise InputError(f"{self.path} is not the folder of a training run: those hold its config.yaml.")
        return cfg

    def read_metrics(self) -> dict[str, Any]:
        return json.loads(self.metrics.read_bytes())

    def write_metrics(self, metrics: dict[str, Any]) -> None:
        with replacing(self.metrics) as file:
            file.write(json.dumps(metrics, indent=2).encode() + b"\n")

    def _taken(self) -> InputError:
        unfinished = self.checkpoint.exists() and not self.metrics.exists()
        other_way = f", or continue it with: {self.resume_command}" if unfinished else "."
        return InputError(f"{self.path} already holds a run. Choose another out={other_way}")
