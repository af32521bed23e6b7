"""`make bench`, or for some suites alone: python -m experiments.benchmarks [SUITE...]"""

import importlib
import sys
import tempfile
from pathlib import Path

from experiments.benchmarks.measuring import in_own_process

SUITES = [
    "commands",
    "prediction",
    "training",
    "datasets",
    "matching",
    "generalized_loss",
    "validation",
    "retrieval",
]
COLUMNS = ["Work", "Input", "crowdkit", "Peak memory", "Speed-up over the baseline", "Remark"]


def duration(seconds):
    return f"{seconds:.3g} s" if seconds >= 0.1 else f"{1000 * seconds:.2g} ms"


def comparison(ours, name, theirs):
    cost = f"{duration(theirs.seconds)}, {theirs.peak_gb:.1f} GB"
    return f"**{theirs.seconds / ours.seconds:.1f}** {name} ({cost})"


def row_of(case):
    ours = in_own_process(case.crowdkit)
    ratios = [comparison(ours, name, in_own_process(theirs)) for name, theirs in case.baselines.items()]
    cost = duration(ours.seconds), f"{ours.peak_gb:.2f} GB"
    return [case.work, case.input, *cost, "; ".join(ratios), ours.remark]


def print_row(cells):
    print(f"| {' | '.join(cells)} |", flush=True)


def main(suites):
    print_row(COLUMNS)
    print_row(["---"] * len(COLUMNS))
    for suite in suites or SUITES:
        with tempfile.TemporaryDirectory() as scratch:
            for case in importlib.import_module(f"experiments.benchmarks.{suite}").cases(Path(scratch)):
                print_row(row_of(case))


if __name__ == "__main__":
    main(sys.argv[1:])
