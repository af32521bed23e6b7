"""A sweep's jobs, each in a folder that its configuration determines."""

import hashlib
import json
import re
from collections.abc import Sequence
from pathlib import Path

from omegaconf import DictConfig, OmegaConf

from crowdkit.engine.config import parse_overrides
from crowdkit.engine.resuming import CHANGEABLE
from crowdkit.runs.folder import RunFolder
from crowdkit.runs.settings import is_under, leaves

LONGEST_LABEL = 150  # characters; a file name holds 255 bytes


def place_job(
    cfg: DictConfig, sweep_folder: str, overrides: Sequence[str], typed: Sequence[str]
) -> list[str]:
    """Set `cfg.out` and `cfg.sweep_name`, and `cfg.resume` if this job was started before.

    Args:
        overrides: This job's.
        typed: The command's. Those that are not swept do not go into the folder's name.

    Returns:
        The overrides that a resumed job takes.
    """
    key = _key(cfg)
    own = {override.key_or_group: override.input_line or "" for override in parse_overrides(overrides)}
    shared = {
        override.key_or_group for override in parse_overrides(typed) if not override.is_sweep_override()
    }
    label = ",".join(line.lstrip("+") for setting, line in own.items() if setting not in shared)
    name = re.sub(r"[^A-Za-z0-9.,=-]+", "_", label)[:LONGEST_LABEL] or "job"
    earlier = [path for path in Path(sweep_folder).glob(f"*-{key}") if RunFolder(path).config.exists()]
    cfg.out = str(earlier[0] if earlier else Path(sweep_folder) / f"{name}-{key}")
    cfg.sweep_name = Path(sweep_folder).resolve().name
    if earlier and "resume" in cfg:
        cfg.resume = cfg.out
    return [line for setting, line in own.items() if is_under(setting, CHANGEABLE)]


def _key(cfg: DictConfig) -> str:
    """A digest of the settings that affect the result. Another `data.root` may be another dataset."""
    settings = {
        key: value
        for key, value in leaves(OmegaConf.to_container(cfg, resolve=True))
        if key == "data.root" or not is_under(key, [*CHANGEABLE, "out", "sweep_name"])
    }
    for key in settings.keys() & {"data.root", "data.reader.root"}:
        settings[key] = str(Path(str(settings[key])))  # ./data/ is data
    return hashlib.sha256(json.dumps(settings, sort_keys=True).encode()).hexdigest()[:8]
