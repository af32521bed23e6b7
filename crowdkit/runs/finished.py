"""Finished runs, read from their folders and grouped for comparison."""

import csv
import json
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from crowdkit.errors import InputError
from crowdkit.runs.folder import REPLACED, RunFolder
from crowdkit.runs.migrations import migrate_metrics
from crowdkit.runs.scores import Score
from crowdkit.runs.settings import deciding, is_under

_DIGESTS = ("code", "init_digest")
# Settings that come with the model's name, unless they were changed. Only then do they need a column.
_USUALLY_IMPLIED = (
    "model._target_",
    "model.network._target_",
    "model.network.name",
    "model.cell_offset",
    *_DIGESTS,
)


@dataclass(frozen=True)
class Run:
    folder: Path
    settings: dict[str, Any]  # those that decide the result, by dotted key
    metrics: dict[str, Any]
    scores: list[Score]

    def curve(self, name: str) -> dict[int, float]:
        """A logged figure by step. A cross-validation has none of its own."""
        path = RunFolder(self.folder).curves
        rows = csv.reader(path.read_text().splitlines() if path.exists() else [])
        return {int(step): float(value) for step, logged, value in rows if logged == name}


@dataclass(frozen=True)
class Group:
    """Runs that differ only in their seed.

    Attributes:
        settings: Those in which the groups of a comparison differ.
        runs: One for each seed.
        repeats: Further runs with one of those seeds, which count for nothing.
    """

    settings: dict[str, str]
    runs: list[Run]
    repeats: list[Run]

    def statistics(self, metric: str) -> tuple[float, float | None] | None:
        """Mean and standard deviation over the runs. None unless all of them have the metric."""
        if not all(metric in run.metrics for run in self.runs):
            return None
        values = [run.metrics[metric] for run in self.runs]
        return float(np.mean(values)), float(np.std(values, ddof=1)) if len(values) > 1 else None


def find_runs(folders: Sequence[Path]) -> tuple[list[Run], list[Path]]:
    """The finished training runs in or below the folders, and the folders of the unfinished ones."""
    found: dict[Path, None] = {}
    for folder in folders:
        if not folder.is_dir():
            raise InputError(f"There is no folder {folder}.")
        configs = [c for c in folder.rglob("config.yaml") if REPLACED not in c.relative_to(folder).parts[:-2]]
        found |= dict.fromkeys(sorted(config.parent.resolve() for config in configs))
    is_run = cache(lambda path: RunFolder(path).is_training_run)
    finished, unfinished = [], []
    for path in found:
        is_inside_a_run = any(is_run(parent) for parent in path.parents if parent in found)
        if is_inside_a_run or not is_run(path):  # such as a fold, or wandb's copy of the settings
            continue
        run = RunFolder(path)
        if run.metrics.exists():
            config = run.read_config()
            metrics = migrate_metrics(run.read_metrics(), config)
            finished.append(Run(path, deciding(config), metrics, run.read_scores()))
        else:
            unfinished.append(path)
    return finished, unfinished


def group_runs(runs: Sequence[Run]) -> list[Group]:
    columns = _telling_settings(runs)
    members = defaultdict(list)
    for run in sorted(runs, key=lambda run: len(run.metrics)):  # of a repeated seed, the one with test scores
        members[_values(run, columns)].append(run)
    groups = []
    for alike in members.values():
        counted = list({run.settings["seed"]: run for run in alike}.values())
        repeats = [run for run in alike if run not in counted]
        settings = {_heading(key, columns): _shown(alike[0], key, runs) for key in columns}
        groups.append(Group(settings, counted, repeats))
    return groups


def _telling_settings(runs: Sequence[Run]) -> list[str]:
    """Those in which the runs differ, less those that follow from others. They tell all methods apart."""
    keys = dict.fromkeys(key for run in runs for key in run.settings if key not in ("seed", "test"))
    differing = []
    for key in keys:
        # A run of an earlier release has no digests, which does not make it another method.
        compared = [run for run in runs if key in run.settings] if is_under(key, _DIGESTS) else runs
        if _variety(compared, [key]) > 1:
            differing.append(key)
    for key in [key for key in differing if is_under(key, _USUALLY_IMPLIED)]:
        names = [
            other for other in differing if other != key and other.endswith(("._target_", ".name", "init"))
        ]
        if _variety(runs, names) == _variety(runs, [*names, key]):
            differing.remove(key)
    # Where the loss or the model differs, a setting that only some of them have may add nothing to the name.
    for name in [key for key in differing if key.endswith(("._target_", ".name"))]:
        if name in differing:
            differing = [key for key in differing if not _follows_from(name, key, runs)]
    return sorted(differing, key=lambda key: key != "variant")


def _follows_from(name: str, key: str, runs: Sequence[Run]) -> bool:
    """Whether a setting has one value wherever it occurs, and the name of its part tells where that is."""
    is_part = key != name and is_under(key, [name.partition(".")[0]])
    has_one_value = _variety([run for run in runs if key in run.settings], [key]) == 1
    occurrences = {(_values(run, [name]), key in run.settings) for run in runs}
    return is_part and has_one_value and len(occurrences) == _variety(runs, [name])


def _variety(runs: Sequence[Run], keys: list[str]) -> int:
    return len({_values(run, keys) for run in runs})


def _values(run: Run, keys: list[str]) -> tuple[str, ...]:
    values = [run.settings.get(key, "") for key in keys]
    return tuple(value if isinstance(value, str) else json.dumps(value) for value in values)


def _heading(key: str, columns: list[str]) -> str:
    if key == "model._target_":
        return "task"
    part = key.removesuffix("._target_").removesuffix(".name")
    is_ambiguous = f"{part}._target_" in columns and f"{part}.name" in columns and part != "model"
    return key if is_ambiguous else part


def _shown(run: Run, key: str, runs: Sequence[Run]) -> str:
    """A class goes by its own name, unless another class in the column has the same."""
    (value,) = _values(run, [key])
    if not key.endswith("_target_"):
        return value
    if value == "null":
        return "default"
    name = value.rpartition(".")[2]
    namesakes = {other for r in runs for other in _values(r, [key]) if other.rpartition(".")[2] == name}
    return name if len(namesakes) == 1 else value
