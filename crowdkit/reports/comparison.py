"""Runs on one dataset, ranked by validation."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from crowdkit.reports.plots import plot_curves
from crowdkit.reports.published import PUBLISHED
from crowdkit.reports.runs import Group, Run, group_runs
from crowdkit.reports.summary import format_number

# By kind of data. The first score ranks.
SCORES = {
    "crowd": {"mae": "MAE", "rmse": "RMSE", "nap": "nAP", "f1_8px": "F1"},
    "objects": {"mae": "MAE", "rmse": "RMSE"},
    "people": {"map": "mAP", "rank1": "rank-1"},
}
LOWER_IS_BETTER = {"mae"}


@dataclass(frozen=True)
class Comparison:
    data: str
    scores: dict[str, str]
    groups: list[Group]  # best first

    def table(self) -> list[list[str]]:
        """A header and a row per group, as text: the mean over seeds ± their standard deviation."""
        columns = self._columns()
        rows = [["#", *self.groups[0].settings, "seeds", *columns.values(), "minutes"]]
        for place, group in enumerate(self.groups, 1):
            cells = [_cell(group.statistics(metric)) for metric in columns]
            seconds = group.statistics("train/seconds")
            minutes = f"{seconds[0] / 60:.1f}" if seconds else ""
            rows.append([str(place), *group.settings.values(), str(len(group.runs)), *cells, minutes])
        return rows

    def records(self) -> list[dict[str, object]]:
        """The same as numbers, for a CSV file."""
        records = []
        for place, group in enumerate(self.groups, 1):
            record: dict[str, object] = {"data": self.data, "place": place, **group.settings}
            record["seeds"] = len(group.runs)
            for metric in [*self._columns(), "train/seconds"]:
                record[metric], record[f"{metric}_std"] = group.statistics(metric) or (None, None)
            records.append(record)
        return records

    def notes(self) -> list[str]:
        runs = [run for group in self.groups for run in group.runs]
        notes = []
        if any(run.metrics["selected_on"] == "test" for run in runs):
            notes.append("Some weights were chosen on the test split, so their scores are optimistic.")
        if any(run.metrics["data/subset"] for run in runs):
            notes.append("Some runs had only a part of the dataset.")
        for model in dict.fromkeys(run.settings["model.name"] for run in runs):
            if published := PUBLISHED.get((model, self.data)):
                figures = ", ".join(f"{self.scores[name]} {value:g}" for name, value in published.items())
                notes.append(f"Published for {model}, with the paper's backbone and length: test {figures}.")
        return notes

    @cached_property
    def chart(self) -> np.ndarray | None:
        """The ranking score during training, a line per run and a colour per group."""
        score, label = next(iter(self.scores.items()))
        curves = {
            f"#{place} {', '.join(filter(None, group.settings.values()))}"[:50]: [
                run.curve(f"val/{score}") for run in group.runs
            ]
            for place, group in enumerate(self.groups, 1)
        }
        return plot_curves(curves, f"Validation {label}") if any(map(any, curves.values())) else None

    def _columns(self) -> dict[str, str]:
        every = {
            f"{split}/{k}": f"{split} {label}"
            for split in ("val", "test")
            for k, label in self.scores.items()
        }
        return {key: label for key, label in every.items() if any(g.statistics(key) for g in self.groups)}


def compare(runs: Sequence[Run]) -> list[Comparison]:
    """A comparison per dataset. Groups without validation scores come last: the test split never ranks."""
    by_data = defaultdict(list)
    for run in runs:
        by_data[run.settings["data.name"], run.settings["data.kind"]].append(run)
    return [_rank(data, SCORES[kind], members) for (data, kind), members in by_data.items()]


def _rank(data: str, scores: dict[str, str], runs: list[Run]) -> Comparison:
    first = next(iter(scores))

    def badness(group: Group) -> float:
        statistics = group.statistics(f"val/{first}")
        return statistics[0] * (1 if first in LOWER_IS_BETTER else -1) if statistics else math.inf

    return Comparison(data, scores, sorted(group_runs(runs), key=badness))


def _cell(statistics: tuple[float, float | None] | None) -> str:
    if statistics is None:
        return ""
    mean, spread = statistics
    text = format_number(mean)
    return text if spread is None else f"{text} ± {spread:.{len(text.partition('.')[2])}f}"
