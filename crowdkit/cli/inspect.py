"""Summarise a dataset, list what is wrong with it and draw samples with their labels."""

import argparse
import json
import logging
from pathlib import Path
from typing import TYPE_CHECKING

from crowdkit.io.names import printable

if TYPE_CHECKING:
    from crowdkit.pipelines.inspection import Inspection

READER_OPTIONS = ("label", "images", "format", "box_centres", "keep_empty", "checked")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("dataset", type=Path, metavar="DATASET", help="its folder, or a label file")
    parser.add_argument("--out", type=Path, metavar="DIR", help="for samples.png")
    parser.add_argument(
        "--json", action="store_true", help="print one JSON object, with totals over all splits"
    )
    own = parser.add_argument_group("your own points and boxes, as data.reader.* in training")
    own.add_argument("--label", default="", metavar="NAME", help="the label to count, or several joined by +")
    own.add_argument("--images", default="", metavar="FOLDER", help="if they are not with the labels")
    own.add_argument("--format", default="", help="such as cvat, csv or yolo, if a folder holds several")
    own.add_argument("--box-centres", action="store_true", help="objects have a box instead of a point")
    own.add_argument("--keep-empty", action="store_true", help="listed images without shapes are empty")
    own.add_argument("--checked", action="store_true", help="predictions that were not corrected are right")


def run(args: argparse.Namespace) -> int:
    from crowdkit.pipelines.inspection import inspect_path, totals, write_samples

    logging.basicConfig(level=logging.INFO, format="Note: %(message)s")
    inspections = inspect_path(args.dataset, **{key: getattr(args, key) for key in READER_OPTIONS})
    sheets = []
    for name, found in inspections.items():
        if not args.json:
            _print(name, found)
        if args.out and found.records:
            sheets.append(str(write_samples(found, args.out)))
            if not args.json:
                print(f"Samples: {printable(sheets[-1])}")
    if args.json:
        print(json.dumps(totals(inspections) | {"samples": sheets}))
    return int(any(found.faults for found in inspections.values()))


def _print(name: str, found: "Inspection") -> None:
    from crowdkit.pipelines.inspection import summarise

    for kind, sentences in {"Fault": found.faults, "Warning": found.warnings}.items():
        for sentence in sentences:
            print(f"{kind}: {printable(sentence)}")
    print(f"\nRead as data={name}. Faults: {len(found.faults)}. Warnings: {len(found.warnings)}.")
    if found.records:
        print(summarise(found.splits), end="\n\n")
