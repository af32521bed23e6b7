"""Running a function as a Hydra command."""

import logging
import os
import sys
from collections.abc import Callable
from typing import Any

import hydra
from hydra.core.hydra_config import HydraConfig
from hydra.types import RunMode
from omegaconf import DictConfig

from crowdkit.errors import InputError
from crowdkit.training.config import CONF, compose_config, register_backbones


def run_command(name: str, function: Callable[[DictConfig, list[str]], Any]) -> None:
    """Call `function` with the configuration `conf/NAME.yaml` and the overrides that were typed."""
    arguments = sys.argv[1:]
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    show_messages()

    @hydra.main(str(CONF), name, version_base="1.3")
    def run_job(cfg: DictConfig) -> Any:
        job = HydraConfig.get()
        if job.mode == RunMode.MULTIRUN:
            cfg.out = job.runtime.output_dir
        return _reporting_errors(lambda: function(cfg, list(job.overrides.task)))

    if any(argument.startswith("-") for argument in arguments):  # --multirun, --help, --config-dir
        register_backbones(arguments)
    else:
        _reporting_errors(lambda: compose_config(name, arguments))  # for its messages, clearer than Hydra's
    run_job()


def show_messages() -> None:
    log = logging.getLogger("crowdkit")
    log.handlers = [logging.StreamHandler(sys.stdout)]
    log.setLevel(logging.INFO)
    log.propagate = False


def _reporting_errors(action: Callable[[], Any]) -> Any:
    try:
        return action()
    except InputError as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(2)
