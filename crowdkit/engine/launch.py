"""One process per device.

Lightning would start the other ranks by repeating the command line, which makes each of them compose its own
configuration, choose its own folder and, in a multirun, run the whole sweep. Here they are handed one job.
"""

import logging
import os
import sys
from collections.abc import Callable
from datetime import timedelta
from typing import Any, TypeVar

import torch
from omegaconf import DictConfig
from torch import distributed
from torch.distributed.elastic.multiprocessing import SignalException
from torch.distributed.launcher import LaunchConfig, elastic_launch

from crowdkit.engine.command import describe_error, show_messages
from crowdkit.errors import InputError, check_choice

Result = TypeVar("Result")

WAIT_FOR_OTHER_ERRORS = timedelta(seconds=20)


def on_every_device(job: Callable[[DictConfig], Result], cfg: DictConfig) -> Result:
    """Run `job(cfg)` once per device of `cfg.strategy`, and return the first rank's result."""
    devices = _device_count(cfg.strategy)
    if distributed.is_torchelastic_launched():
        outcome = _as_rank(job, cfg)
    elif devices == 1:
        return job(cfg)
    else:
        outcome = _launch(job, cfg, devices)
    if isinstance(outcome, InputError):
        raise outcome
    return outcome


def lightning_devices(strategy: DictConfig) -> dict[str, Any]:
    if not distributed.is_initialized():
        return {"accelerator": strategy.accelerator, "devices": 1}
    devices = int(os.environ["LOCAL_WORLD_SIZE"])
    nodes = distributed.get_world_size() // devices
    return {"accelerator": strategy.accelerator, "devices": devices, "num_nodes": nodes, "strategy": "ddp"}


def is_first_rank() -> bool:
    return not distributed.is_initialized() or distributed.get_rank() == 0


def on_first_rank(action: Callable[[], Result]) -> Result:
    """Do something once, and give every rank its result or its InputError."""
    if not distributed.is_initialized():
        return action()
    outcome: list[Any] = [None]
    if is_first_rank():
        try:
            outcome = [action()]
        except InputError as error:
            outcome = [error]
    distributed.broadcast_object_list(outcome)
    if isinstance(outcome[0], InputError):
        raise outcome[0]
    return outcome[0]


def _device_count(strategy: DictConfig) -> int:
    for key in strategy:
        check_choice("A setting of strategy", key, ("accelerator", "devices"))
    if strategy.devices != "all" and not (isinstance(strategy.devices, int) and strategy.devices > 0):
        raise InputError(
            f"strategy.devices is a number of devices, or all, not {strategy.devices}. "
            "Choose particular GPUs with CUDA_VISIBLE_DEVICES."
        )
    if strategy.accelerator != "gpu":
        return 1 if strategy.devices == "all" else strategy.devices
    present = torch.accelerator.device_count() if torch.accelerator.is_available() else 0
    wanted = max(1, present) if strategy.devices == "all" else strategy.devices
    if wanted > present:
        raise InputError(
            f"This strategy needs {wanted} GPU(s), and torch finds {present}. Try strategy=auto."
        )
    return wanted


def _launch(job: Callable[[DictConfig], Result], cfg: DictConfig, devices: int) -> Result | InputError:
    one_machine = LaunchConfig(
        1, 1, devices, run_id="crowdkit", rdzv_backend="c10d", rdzv_endpoint="localhost:0", max_restarts=0
    )
    try:
        return elastic_launch(one_machine, _as_rank)(job, cfg)[0]
    except SignalException as stop:  # the launcher has passed it on, and waited for the ranks to save
        raise SystemExit(128 + stop.sigval) from None


def _as_rank(job: Callable[[DictConfig], Result], cfg: DictConfig) -> Result | InputError:
    """Errors that every rank meets alike are returned, to be reported once and without a traceback."""
    on_gpu = cfg.strategy.accelerator != "cpu" and torch.cuda.is_available()
    if not distributed.is_initialized():
        distributed.init_process_group("cpu:gloo,cuda:nccl" if on_gpu else "gloo")
    if on_gpu:
        torch.cuda.set_device(int(os.environ["LOCAL_RANK"]))
    elif "OMP_NUM_THREADS" not in os.environ:
        torch.set_num_threads(max(1, torch.get_num_threads() // int(os.environ["LOCAL_WORLD_SIZE"])))
    show_messages()
    if not is_first_rank():
        logging.getLogger("crowdkit").setLevel(logging.ERROR)
    distributed.barrier()  # making a group waits no longer than its timeout
    failing_ranks = distributed.new_group(backend="gloo", timeout=WAIT_FOR_OTHER_ERRORS)
    try:
        result = job(cfg)
    except Exception as error:
        _exit_if_alone(error, failing_ranks)
        if isinstance(error, InputError):
            return error
        raise
    finally:
        distributed.destroy_process_group(failing_ranks)
    distributed.barrier()  # a rank that leaves early aborts the others
    return result


def _exit_if_alone(error: Exception, failing_ranks: Any) -> None:
    """The other ranks would wait for this one for ever. Once it is gone, their launcher stops them."""
    try:
        distributed.barrier(failing_ranks)
    except RuntimeError:
        print(f"Process {distributed.get_rank()}: {describe_error(error)}", file=sys.stderr, flush=True)
        os._exit(1)
