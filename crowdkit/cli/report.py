"""Compare training runs in a table and on a page."""

import argparse
import sys
from pathlib import Path

from crowdkit.errors import InputError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "folders", type=Path, nargs="+", metavar="RUN_FOLDER", help="or folders that hold runs"
    )
    parser.add_argument(
        "--out",
        type=Path,
        metavar="DIR",
        help="for report.md, report.csv, report.html and the curves (default: the first folder)",
    )


def run(args: argparse.Namespace) -> int:
    from PIL import Image

    from crowdkit.io.tables import write_csv
    from crowdkit.pipelines.comparison import compare
    from crowdkit.runs.finished import find_runs
    from crowdkit.viz.pages import as_html, as_markdown

    runs, unfinished = find_runs(args.folders)
    for folder in unfinished:
        print(f"Not finished, so left out: {folder}", file=sys.stderr)
    if not runs:
        raise InputError(f"There is no finished training run in {', '.join(map(str, args.folders))}.")
    comparisons, out = compare(runs), args.out or args.folders[0]
    for repeat in (run for comparison in comparisons for group in comparison.groups for run in group.repeats):
        print(f"Another run has the same settings and seed, so left out: {repeat.folder}", file=sys.stderr)
    markdown = as_markdown(comparisons)

    out.mkdir(parents=True, exist_ok=True)
    (out / "report.md").write_text(markdown, encoding="utf-8")
    (out / "report.html").write_text(as_html(comparisons), encoding="utf-8")
    write_csv(out / "report.csv", (record for comparison in comparisons for record in comparison.records()))
    for number, comparison in enumerate(comparisons, 1):
        if comparison.chart is not None:
            Image.fromarray(comparison.chart).save(out / f"report_{number}.png")
    print(f"{markdown}\nPage: {out / 'report.html'}")
    return 0
