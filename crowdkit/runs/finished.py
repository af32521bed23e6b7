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
import yaml

from crowdkit.errors import InputError
from crowdkit.runs.settings import is_under, leaves

# Settings that say where a run was made, or that only repeat another setting.
_NOT_COMPARED = (
    "out",
    "resume",
    "seed",
    "test",
    "sweep_name",
    "logger",
    "strategy",
    "data.workers",
    "data.reader.root",
    "model.fits",
    "model._target_",
    "model.network.name",
    "model.cell_offset",
    "trainer.checkpoint_minutes",
    "trainer.log_every_n_steps",
)


@dataclass(frozen=True)
class Run:
    folder: Path
    settings: dict[str, Any]  # by dotted key
    metrics: dict[str, Any]

    def curve(self, name: str) -> dict[int, float]:
        """A logged figure by step. A cross-validation has none of its own."""
        path = self.folder / "curves.csv"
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
        found |= dict.fromkeys(sorted(config.parent.resolve() for config in folder.rglob("config.yaml")))
    config_in = cache(lambda folder: _parse(folder / "config.yaml"))
    finished, unfinished = [], []
    for folder in found:
        if any("trainer" in config_in(parent) for parent in folder.parents if parent in found):
            continue  # a fold, or wandb's copy of the settings
        if "trainer" not in config_in(folder):
            continue  # an evaluation, or another program's
        if (folder / "metrics.json").exists():
            finished.append(Run(folder, dict(leaves(config_in(folder))), _parse(folder / "metrics.json")))
        else:
            unfinished.append(folder)
    return finished, unfinished


def group_runs(runs: Sequence[Run]) -> list[Group]:
    keys = dict.fromkeys(key for run in runs for key in run.settings if not is_under(key, _NOT_COMPARED))
    differing = [key for key in keys if len({_shown(run, key) for run in runs}) > 1]
    # Where the loss or the model differs, a setting that only some of them have may add nothing to the name.
    for name in [key for key in differing if key.endswith(("._target_", ".name"))]:
        differing = [key for key in differing if not _follows_from(name, key, runs)]
    differing.sort(key=lambda key: key != "variant")
    members = defaultdict(list)
    for run in sorted(runs, key=lambda run: len(run.metrics)):  # of a repeated seed, the one with test scores
        members[tuple(_shown(run, key) for key in differing)].append(run)
    names = [key.removesuffix("._target_").removesuffix(".name") for key in differing]
    groups = []
    for values, alike in members.items():
        counted = list({run.settings["seed"]: run for run in alike}.values())
        repeats = [run for run in alike if run not in counted]
        groups.append(Group(dict(zip(names, values, strict=True)), counted, repeats))
    return groups


def _follows_from(name: str, key: str, runs: Sequence[Run]) -> bool:
    """Whether a setting has one value wherever it occurs, and the name of its part tells where that is."""
    values = {_shown(run, key) for run in runs if key in run.settings}
    pairs = {(_shown(run, name), key in run.settings) for run in runs}
    is_part = key != name and is_under(key, [name.partition(".")[0]])
    return is_part and len(values) == 1 and len(pairs) == len(dict(pairs))


def _shown(run: Run, key: str) -> str:
    value = run.settings.get(key, "")
    if isinstance(value, str):
        return value.rpartition(".")[2] if key.endswith("_target_") else value
    return json.dumps(value)


def _parse(path: Path) -> dict[str, Any]:
    try:
        content = (json.loads if path.suffix == ".json" else yaml.safe_load)(path.read_bytes())
    except (ValueError, yaml.YAMLError) as error:
        raise InputError(f"Cannot read {path}: {error}") from error
    return content if isinstance(content, dict) else {}
