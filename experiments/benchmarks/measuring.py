"""Time and peak memory of one contender. Linux only."""

import multiprocessing
import re
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

ENOUGH_SECONDS = 1.0  # of calls after the first
LONG_SECONDS = 6.0  # a call that takes this long needs no warming up

_STATUS = Path("/proc/self/status")
_PRINT_STATUS_AT_EXIT = f"import atexit; atexit.register(lambda: print(open('{_STATUS}').read()))"


class Measurement(NamedTuple):
    seconds: float
    peak_gb: float  # of the whole process
    remark: str = ""


Contender = Callable[[], Measurement]


@dataclass
class Case:
    work: str
    input: str
    crowdkit: Contender
    baselines: dict[str, Contender] = field(default_factory=dict)


def in_own_process(contender: Contender) -> Measurement:
    """crowdkit changes the allocator's settings, and one contender's memory must not count as the next's."""
    processes = multiprocessing.get_context("forkserver")
    processes.set_forkserver_preload(["torch"])
    with ProcessPoolExecutor(1, mp_context=processes) as pool:
        return pool.submit(_seeded, contender).result()


def _seeded(contender: Contender) -> Measurement:
    import torch

    torch.manual_seed(0)
    return contender()


def measure(call: Callable[[], object], per: int = 1) -> Measurement:
    """The median of repeated calls, divided by `per`."""
    Path("/proc/self/clear_refs").write_text("5")  # forget the peak of setting up
    first, later = _seconds(call), []
    while first < LONG_SECONDS and sum(later) < ENOUGH_SECONDS:
        later.append(_seconds(call))
    return Measurement(statistics.median(later or [first]) / per, peak_gb())


def measure_program(code: str, *arguments: object) -> Measurement:
    """Run Python code in a new interpreter."""
    command, outputs = [sys.executable, "-c", f"{_PRINT_STATUS_AT_EXIT}\n{code}", *map(str, arguments)], []
    timed = measure(lambda: outputs.append(subprocess.check_output(command, text=True)))
    return timed._replace(peak_gb=peak_gb(outputs[-1]))


def measure_verb(*arguments: object) -> Measurement:
    return measure_program("from crowdkit.cli import main; raise SystemExit(main())", *arguments)


def peak_gb(status: str = "") -> float:
    return int(re.search(r"VmHWM:\s*(\d+)", status or _STATUS.read_text())[1]) * 1024 / 1e9


def _seconds(call: Callable[[], object]) -> float:
    start = time.perf_counter()
    call()
    return time.perf_counter() - start
