"""The configuration of a run that continues."""

from collections.abc import Sequence
from pathlib import Path

from omegaconf import DictConfig, OmegaConf

from crowdkit.engine.config import parse_overrides
from crowdkit.errors import InputError
from crowdkit.runs.folder import RunFolder
from crowdkit.runs.settings import is_under

# They say where and how a run computes, not what.
CHANGEABLE = ("resume", "strategy", "logger", "data.root", "data.workers", "trainer.checkpoint_minutes")


def resumed_config(cfg: DictConfig, overrides: Sequence[str]) -> DictConfig:
    """The configuration stored in the folder `cfg.resume`, with those of the overrides that are harmless."""
    stored = RunFolder(Path(str(cfg.resume))).read_config()
    for override in parse_overrides(overrides):
        key = override.key_or_group
        if not is_under(key, CHANGEABLE):
            raise InputError(
                f"A resumed run keeps its settings, so {key} cannot be given; only "
                f"{', '.join(CHANGEABLE[1:])} can. "
                f"To start a new run from its weights, use init={cfg.resume}/weights.safetensors."
            )
        OmegaConf.update(stored, key, OmegaConf.select(cfg, key), merge=False)
    stored.resume = str(cfg.resume)
    if "root" in stored.data:
        stored.data.reader.root = stored.data.root
    return stored
