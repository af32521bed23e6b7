"""A sweep's jobs, each in a folder that its settings determine."""

import hashlib
import json
import re
from dataclasses import dataclass
from datetime import datetime
from itertools import count
from pathlib import Path
from typing import Any

from crowdkit.runs.folder import REPLACED, RunFolder, read_settings
from crowdkit.runs.migrations import NEW_IN_FORMAT_2
from crowdkit.runs.settings import deciding, is_under

LONGEST_LABEL = 150  # characters; a file name holds 255 bytes


@dataclass(frozen=True)
class Sweep:
    """A sweep as one of its jobs sees it.

    Attributes:
        label: The settings that set this job apart.
        direction: "min" or "max", if the sweeper optimises the score that a job returns.
    """

    folder: Path
    label: str
    direction: str | None = None

    def place(self, config: dict[str, Any], typed_root: str | None) -> RunFolder:
        """The folder in which this job was started before, or else a new one."""
        for path in sorted(self.folder.glob("*/config.yaml")):
            earlier = RunFolder(path.parent)
            if not is_same_job(earlier, config, typed_root):
                continue
            if not config["redo"]:
                return earlier
            self._set_aside(earlier)
        name = re.sub(r"[^A-Za-z0-9.,=-]+", "_", self.label)[:LONGEST_LABEL] or "job"
        digest = hashlib.sha256(json.dumps(deciding(config), sort_keys=True).encode()).hexdigest()[:8]
        # The usual name is taken if that job has since been lengthened.
        names = (f"{name}-{digest}" + (f"-{number}" if number > 1 else "") for number in count(1))
        return next(
            job for job in (RunFolder(self.folder / name) for name in names) if not job.config.exists()
        )

    def _set_aside(self, job: RunFolder) -> None:
        kept = self.folder / REPLACED / f"{datetime.now():%Y-%m-%d_%H-%M-%S-%f}_{job.path.name}"
        kept.parent.mkdir(exist_ok=True)
        with job.locked():  # which refuses a job that is still training
            pass
        job.path.rename(kept)


def is_same_job(folder: RunFolder, config: dict[str, Any], typed_root: str | None = None) -> bool:
    """Whether the folder holds a run or an evaluation with these settings.

    Args:
        typed_root: `data.root` as it was given. A relative one means the same after the project has moved.
    """
    as_stored = read_settings(folder.config)
    if "data" not in as_stored:
        return False
    stored = deciding(folder.read_config() if folder.is_training_run else as_stored)
    wanted = deciding(config)
    if "config_version" not in as_stored:
        stored, wanted = (
            {key: value for key, value in settings.items() if not is_under(key, NEW_IN_FORMAT_2)}
            for settings in (stored, wanted)
        )
    root = stored.get("data.root")
    if root and typed_root and _has_moved(Path(root), Path(typed_root), as_stored["out"]):
        stored["data.root"] = wanted["data.root"]
    if "init_digest" not in wanted:  # the starting weights have been deleted since
        stored.pop("init_digest", None)
    return stored == wanted


def _has_moved(stored_root: Path, typed_root: Path, stored_out: str) -> bool:
    """Whether the job had the same relative root in a project that has since been moved or copied."""
    depth = len(typed_root.parts)
    if typed_root.is_absolute() or stored_root.parts[len(stored_root.parts) - depth :] != typed_root.parts:
        return False
    project = Path(*stored_root.parts[: len(stored_root.parts) - depth])
    return not stored_root.exists() or (
        not Path(stored_out).is_absolute() and (project / stored_out).exists()
    )
