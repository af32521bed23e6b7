"""Runs on one dataset, ranked by validation."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from crowdkit.pipelines.published import PUBLISHED, PUBLISHED_SCORES, method_of
from crowdkit.runs.finished import Group, Run, group_runs
from crowdkit.runs.scores import Score
from crowdkit.viz.plots import plot_curves
from crowdkit.viz.tables import format_number


@dataclass(frozen=True)
class Comparison:
    data: str  # the dataset's name, with its folder if it is the user's own
    scores: list[Score]  # the first one ranks
    groups: list[Group]  # best first

    def table(self) -> list[list[str]]:
        """A header and a row per group, as text: the mean over seeds ± their standard deviation."""
        columns = self._columns()
        rows = [["#", *self.groups[0].settings, "seeds", *columns.values(), "minutes"]]
        for place, group in self._places():
            cells = [_cell(group.statistics(metric)) for metric in columns]
            seconds = group.statistics("train/seconds")
            minutes = f"{seconds[0] / 60:.1f}" if seconds else ""
            rows.append([str(place or ""), *group.settings.values(), str(len(group.runs)), *cells, minutes])
        return rows

    def records(self) -> list[dict[str, object]]:
        """The same as numbers, for a CSV file."""
        records = []
        for place, group in self._places():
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
        if any(place is None for place, _ in self._places()):
            notes.append("Rows without validation scores have no place, and are in no order.")
        held_out = {
            (run.settings.get("data.fold"), run.metrics.get("val/images"))
            for run in runs
            if self._ranking_score in run.metrics
        }
        if len(held_out) > 1:
            notes.append("The runs were validated on different images, so their places mean little.")
        methods = sorted({method_of(run.settings) for run in runs})
        published = {method: PUBLISHED.get(method, {}).get(self.data) for method in methods}
        figures = [f"{method} {pair[0]:g} / {pair[1]:g}" for method, pair in published.items() if pair]
        if figures and tuple(score.name for score in self.scores[:2]) in PUBLISHED_SCORES:
            names = " / ".join(score.label for score in self.scores[:2])
            notes.append(
                f"Published test {names}, with the paper's backbone and length: {'; '.join(figures)}."
            )
        return notes

    @cached_property
    def chart(self) -> np.ndarray | None:
        """The ranking score during training, a line per run and a colour per group."""
        label = self.scores[0].label
        curves = {
            f"#{place} {_name(group)}"[:50]: [run.curve(self._ranking_score) for run in group.runs]
            for place, group in self._places()
            if place
        }
        return plot_curves(curves, f"Validation {label}") if any(map(any, curves.values())) else None

    @property
    def _ranking_score(self) -> str:
        return f"val/{self.scores[0].name}"

    def _places(self) -> list[tuple[int | None, Group]]:
        return [
            (place if group.statistics(self._ranking_score) else None, group)
            for place, group in enumerate(self.groups, 1)
        ]

    def _columns(self) -> dict[str, str]:
        every = {
            f"{split}/{score.name}": f"{split} {score.label}"
            for split in ("val", "test")
            for score in self.scores
        }
        return {key: label for key, label in every.items() if any(g.statistics(key) for g in self.groups)}


def compare(runs: Sequence[Run]) -> list[Comparison]:
    """A comparison per dataset and ranking score. Each folder of a user's own data is a dataset."""
    members = defaultdict(list)
    for run in runs:
        data = run.settings["data.name"]
        if run.metrics["data/own"] and "data.root" in run.settings:
            data = f"{data} in {run.settings['data.root']}"
        members[data, run.settings["data.kind"], run.scores[0].name].append(run)
    return [_rank(data, alike) for (data, _, _), alike in members.items()]


def _rank(data: str, runs: list[Run]) -> Comparison:
    """Groups without validation scores come last: the test split never ranks."""
    ranking = runs[0].scores[0]
    shown = {score.name: score for run in runs for score in run.scores if score.headline}

    def badness(group: Group) -> float:
        statistics = group.statistics(f"val/{ranking.name}")
        return ranking.badness(statistics[0]) if statistics else math.inf

    scores = list(({ranking.name: ranking} | shown).values())
    return Comparison(data, scores, sorted(group_runs(runs), key=badness))


def _name(group: Group) -> str:
    """For a legend. A variant or a loss has a name, which says more than the settings that come with it."""
    settings = {key: value for key, value in group.settings.items() if value not in ("", "null")}
    names = [settings[key] for key in ("variant", "model", "task", "loss") if key in settings]
    return ", ".join(names or settings.values())


def _cell(statistics: tuple[float, float | None] | None) -> str:
    if statistics is None:
        return ""
    mean, spread = statistics
    text = format_number(mean)
    return text if spread is None else f"{text} ± {spread:.{len(text.partition('.')[2])}f}"
