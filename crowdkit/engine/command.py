"""Running a function as a Hydra command."""

import logging
import os
import sys
import traceback
from collections.abc import Callable
from pathlib import Path
from typing import Any

import hydra
from hydra.core.hydra_config import HydraConfig
from hydra.errors import CompactHydraException
from hydra.types import RunMode
from omegaconf import DictConfig

from crowdkit.engine.config import CONF, compose_config, first_job, register_backbones
from crowdkit.engine.sweeps import place_job
from crowdkit.errors import InputError
from crowdkit.runs.folder import RunFolder

Job = Callable[[DictConfig, list[str]], Any]


def run_command(name: str, job: Job) -> None:
    """Call `job` with the configuration `conf/NAME.yaml` and the overrides that were typed."""
    arguments = sys.argv[1:]
    flags = {argument for argument in arguments if argument.startswith("-")}
    settings = [argument for argument in arguments if "=" in argument and argument not in flags]
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")

    @hydra.main(str(CONF), name, version_base="1.3")
    def run_job(cfg: DictConfig) -> Any:
        show_messages()
        launch = HydraConfig.get()
        overrides = list(launch.overrides.task)
        if launch.mode == RunMode.MULTIRUN:
            return _run_in_sweep(job, cfg, place_job(cfg, launch.sweep.dir, overrides, settings))
        return _reporting_errors(lambda: job(cfg, overrides))

    register_backbones(arguments)
    if flags <= {"-m", "--multirun"}:  # with others, such as --config-dir, only Hydra knows the options
        _reporting_errors(lambda: _check(name, settings, multirun=bool(flags)))
    run_job()


def show_messages() -> None:
    log = logging.getLogger("crowdkit")
    log.handlers = [logging.StreamHandler(sys.stdout)]
    log.setLevel(logging.INFO)
    log.propagate = False


def describe_error(error: Exception) -> str:
    """A user's mistake needs no traceback."""
    return f"Error: {error}" if isinstance(error, InputError) else "".join(traceback.format_exception(error))


def _check(name: str, settings: list[str], *, multirun: bool) -> None:
    """Compose once ahead of Hydra, whose own messages seldom name a valid choice."""
    cfg = compose_config(name, first_job(settings) if multirun else settings)
    if multirun and cfg.get("resume"):
        raise InputError("A sweep needs no resume=. Run the same command again, and it does what is left.")
    if not multirun and cfg.sweep_name != "adhoc":
        raise InputError(f"A sweep is several runs, so it needs -m: python -m crowdkit.{name} -m sweep=...")


def _run_in_sweep(job: Job, cfg: DictConfig, overrides: list[str]) -> Any:
    """Hydra goes on after a job's exception, and ends with that of the first job that failed."""
    print(f"\n=== {cfg.out}", flush=True)
    if (folder := RunFolder(Path(cfg.out))).metrics.exists():
        print("This job is already finished.")
        return folder.read_metrics()
    try:
        return job(cfg, overrides)
    except Exception as error:
        print(describe_error(error), file=sys.stderr)
        raise CompactHydraException(
            f"Not every job finished. The first that failed is {cfg.out}. Run the sweep again to retry."
        ) from None


def _reporting_errors(action: Callable[[], Any]) -> Any:
    try:
        return action()
    except InputError as error:
        print(describe_error(error), file=sys.stderr)
        sys.exit(2)
