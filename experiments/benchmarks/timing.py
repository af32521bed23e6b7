"""Data, timing and reporting shared by the benchmarks."""

import csv
import os
import platform
import statistics
import sys
import time
from collections.abc import Callable
from pathlib import Path

import torch

from crowdkit.io.datasets import shanghaitech
from crowdkit.io.records import Record

DATA = Path(os.environ.get("CROWDKIT_DATA", "data"))
RESULTS = Path(__file__).parents[1] / "results"


def part_a() -> list[Record]:
    """The training images of ShanghaiTech Part A."""
    return shanghaitech.read(DATA / "ShanghaiTech", part="A").train


def median_seconds(contenders: dict[str, Callable[[], object]], repeats: int = 5) -> dict[str, float]:
    """Time the contenders in turns, after one warm-up each, so that drift hits all of them alike."""
    seconds: dict[str, list[float]] = {name: [] for name in contenders}
    for _ in range(repeats + 1):
        for name, run in contenders.items():
            start = time.perf_counter()
            run()
            seconds[name].append(time.perf_counter() - start)
    return {name: statistics.median(times[1:]) for name, times in seconds.items()}


def report(name: str, rows: list[dict[str, object]]) -> None:
    """Print the rows and save them as `results/NAME.csv`, under a line with the command and hardware."""
    module = sys.modules["__main__"].__spec__.name
    command = " ".join(["python -m", module, *sys.argv[1:]])
    hardware = f"{os.cpu_count()} {platform.machine()} cores, {torch.backends.cpu.get_cpu_capability()}"
    path = RESULTS / f"{name}.csv"
    with path.open("w", newline="") as file:
        file.write(f"# {command}; seed 0; {hardware}; torch {torch.__version__}\n")
        writer = csv.DictWriter(file, list(rows[0]), lineterminator="\n")
        writer.writeheader()
        for row in rows:
            writer.writerow({k: f"{v:.4g}" if isinstance(v, float) else v for k, v in row.items()})
    print(path.read_text())
