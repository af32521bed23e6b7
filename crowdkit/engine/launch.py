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
from lightning.pytorch.plugins.environments import (
    ClusterEnvironment,
    LightningEnvironment,
    TorchElasticEnvironment,
)
from lightning.pytorch.utilities import rank_zero_only
from torch import distributed
from torch.distributed.elastic.multiprocessing import SignalException
from torch.distributed.launcher import LaunchConfig, elastic_launch

from crowdkit.core.hardware import choose_device
from crowdkit.engine import slurm
from crowdkit.engine.messages import describe_error, show_messages
from crowdkit.engine.resolving import Config
from crowdkit.errors import InputError, check_choice
from crowdkit.fit.loaders import STOP_SIGNALS

Result = TypeVar("Result")

WAIT_FOR_OTHER_ERRORS = timedelta(seconds=20)


def on_every_device(job: Callable[[], Result], strategy: Config) -> Result:
    """Run `job` once per device of the strategy, and return the first rank's result."""
    devices = _device_count(strategy)
    is_launched = distributed.is_torchelastic_launched()
    if not is_launched and strategy["devices"] != 1 and slurm.is_one_of_several_tasks():
        slurm.become_a_rank()
        is_launched = True
    if is_launched:
        outcome = _as_rank(job, strategy)
    elif devices == 1:
        _tell_lightning_the_rank(0)
        return job()
    else:
        outcome = _launch(job, strategy, devices)
    if isinstance(outcome, InputError):
        raise outcome
    return outcome


def device_of(strategy: Config) -> torch.device:
    accelerator = strategy["accelerator"]
    if accelerator == "gpu":  # of any make
        found = torch.accelerator.current_accelerator(check_available=True)
        if found is None:
            raise InputError("This strategy needs a GPU, and torch finds none. Try strategy=auto.")
        accelerator = found.type
    return choose_device(None if accelerator == "auto" else accelerator)


def lightning_devices(strategy: Config) -> dict[str, Any]:
    accelerator = device_of(strategy).type
    if not distributed.is_initialized():
        return {"accelerator": accelerator, "devices": 1}
    devices = int(os.environ["LOCAL_WORLD_SIZE"])
    nodes = distributed.get_world_size() // devices
    return {"accelerator": accelerator, "devices": devices, "num_nodes": nodes, "strategy": "ddp"}


def cluster_environment() -> ClusterEnvironment:
    """The ranks are set up here, so Lightning must not go by a scheduler's variables."""
    return TorchElasticEnvironment() if distributed.is_initialized() else LightningEnvironment()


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


def _device_count(strategy: Config) -> int:
    for key in strategy:
        check_choice("A setting of strategy", key, ("accelerator", "devices"))
    accelerator, devices = strategy["accelerator"], strategy["devices"]
    check_choice("strategy.accelerator", accelerator, ("auto", "cpu", "gpu", "cuda", "mps"))
    if devices != "all" and not (isinstance(devices, int) and devices > 0):
        raise InputError(
            f"strategy.devices is a number of devices, or all, not {devices}. "
            "Choose particular GPUs with CUDA_VISIBLE_DEVICES."
        )
    if device_of(strategy).type == "cpu":
        return 1 if devices == "all" else devices
    present = torch.accelerator.device_count()
    wanted = present if devices == "all" else devices
    if wanted > present and not slurm.is_one_of_several_tasks():
        raise InputError(
            f"This strategy needs {wanted} GPU(s), and torch can use {present}. Try strategy=auto."
        )
    return wanted


def _launch(job: Callable[[], Result], strategy: Config, devices: int) -> Result | InputError:
    one_machine = LaunchConfig(
        1, 1, devices, run_id="crowdkit", rdzv_backend="c10d", rdzv_endpoint="localhost:0", max_restarts=0
    )
    one_machine.signals_to_handle += "".join(f",{s.name}" for s in STOP_SIGNALS if s.name == "SIGUSR1")
    try:
        return elastic_launch(one_machine, _as_rank)(job, strategy)[0]
    except SignalException as stop:  # the launcher has passed it on, and waited for the ranks to save
        raise SystemExit(128 + stop.sigval) from None


def _as_rank(job: Callable[[], Result], strategy: Config) -> Result | InputError:
    """Errors that every rank meets alike are returned, to be reported once and without a traceback."""
    on_gpu = device_of(strategy).type == "cuda"
    if not distributed.is_initialized():
        has_nccl = on_gpu and distributed.is_nccl_available()  # Windows has none
        distributed.init_process_group("cpu:gloo,cuda:nccl" if has_nccl else "gloo")
    if on_gpu:
        torch.cuda.set_device(int(os.environ["LOCAL_RANK"]))
    elif "OMP_NUM_THREADS" not in os.environ:
        torch.set_num_threads(max(1, torch.get_num_threads() // int(os.environ["LOCAL_WORLD_SIZE"])))
    _tell_lightning_the_rank(distributed.get_rank())
    show_messages()
    if not is_first_rank():
        logging.getLogger("crowdkit").setLevel(logging.ERROR)
    distributed.barrier()  # making a group waits no longer than its timeout
    failing_ranks = distributed.new_group(backend="gloo", timeout=WAIT_FOR_OTHER_ERRORS)
    try:
        result = job()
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


def _tell_lightning_the_rank(rank: int) -> None:
    """It takes its own from SLURM's variables, even in a process that is alone, and then logs nothing."""
    rank_zero_only.rank = rank  # type: ignore[attr-defined]
