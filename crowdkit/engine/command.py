"""Running a function as a Hydra command."""

import argparse
import os
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import hydra
from hydra.core.hydra_config import HydraConfig
from hydra.errors import CompactHydraException
from hydra.types import RunMode
from omegaconf import DictConfig

from crowdkit.engine.config import compose_config, first_job, for_hydra, parse_overrides
from crowdkit.engine.messages import describe_error, is_users_to_fix, show_messages
from crowdkit.errors import InputError
from crowdkit.fit.options import CONF
from crowdkit.runs.sweeps import Sweep

Job = Callable[[DictConfig, list[str], Sweep | None], Any]


def run_command(name: str, job: Job) -> None:
    """Call `job` with the configuration `conf/NAME.yaml`, the overrides that were typed, and its sweep."""
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    parser = argparse.ArgumentParser(add_help=False, allow_abbrev=False)
    parser.add_argument("--multirun", "-m", action="store_true")
    parser.add_argument("--config-dir", "-cd", type=lambda folder: Path(folder).absolute())
    flags, others = parser.parse_known_args()
    config_dirs = [flags.config_dir] if flags.config_dir else []
    settings = [argument for argument in others if "=" in argument and not argument.startswith("-")]

    @hydra.main(str(CONF), name, version_base="1.3")
    def run_job(cfg: DictConfig) -> Any:
        show_messages()
        launch = HydraConfig.get()
        overrides = list(launch.overrides.task)
        if launch.mode != RunMode.MULTIRUN:
            return _reporting_errors(lambda: job(cfg, overrides, None))
        sweep = Sweep(Path(launch.sweep.dir), _label(overrides, settings), _direction(launch.sweeper))
        return _run_in_sweep(lambda: job(cfg, overrides, sweep), sweep.label)

    # With Hydra's other flags, or a search path of the user's, only Hydra knows the options.
    if not any(argument.startswith(("-", "hydra.searchpath")) for argument in others):
        _reporting_errors(lambda: _check(name, others, config_dirs, multirun=flags.multirun))
    typed = sys.argv
    sys.argv = [typed[0], *for_hydra(typed[1:], config_dirs)]
    try:
        run_job()
    finally:
        sys.argv = typed


def _check(name: str, settings: list[str], config_dirs: list[Path], *, multirun: bool) -> None:
    """Compose once ahead of Hydra, whose own messages seldom name a valid choice."""
    cfg = compose_config(name, first_job(settings) if multirun else settings, config_dirs)
    if multirun and cfg.get("resume"):
        raise InputError("A sweep needs no resume=. Run the same command again, and it does what is left.")
    if not multirun and cfg.sweep_name != "adhoc":
        raise InputError(f"A sweep is several runs, so it needs -m: python -m crowdkit.{name} -m sweep=...")
    if not multirun and cfg.get("redo"):
        raise InputError("redo=true is for the jobs of a sweep. For a single run, choose another out=.")


def _label(overrides: list[str], typed: list[str]) -> str:
    """A job's overrides, without those that all of the sweep's jobs share."""
    shared = {
        override.key_or_group for override in parse_overrides(typed) if not override.is_sweep_override()
    }
    own = [override for override in parse_overrides(overrides) if override.key_or_group not in shared]
    return ",".join((override.input_line or "").lstrip("+") for override in own)


def _direction(sweeper: DictConfig) -> str | None:
    """Whether "min" or "max" is sought, by a sweeper that optimises what the jobs return."""
    direction = sweeper.get("direction")
    return None if direction is None else "max" if "max" in str(direction) else "min"


def _run_in_sweep(job: Callable[[], Any], label: str) -> Any:
    """Hydra goes on after a job's exception, and ends with that of the first job that failed."""
    try:
        return job()
    except Exception as error:
        print(describe_error(error), file=sys.stderr)
        raise CompactHydraException(
            f"Not every job finished. The first that failed is {label or 'the only one'}. "
            "Run the sweep again to retry."
        ) from None


def _reporting_errors(action: Callable[[], Any]) -> Any:
    try:
        return action()
    except Exception as error:
        if not is_users_to_fix(error):
            raise
        print(describe_error(error), file=sys.stderr)
        sys.exit(2)
