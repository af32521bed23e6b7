"""Summarise a dataset, list what is wrong with it and draw samples with their labels."""

import argparse
import logging
from functools import partial
from pathlib import Path

from crowdkit.io.names import printable, unused_path


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("dataset", type=Path, metavar="DATASET", help="its folder, or a label file")
    parser.add_argument("--out", type=Path, metavar="DIR", help="for samples.png")
    own = parser.add_argument_group("your own points and boxes, as data.reader.* in training")
    own.add_argument("--label", default="", metavar="NAME", help="the label to count, or several joined by +")
    own.add_argument("--images", default="", metavar="FOLDER", help="if they are not with the labels")
    own.add_argument("--format", default="", help="cvat, labelme, label_studio, coco, csv or p2pnet")
    own.add_argument("--box-centres", action="store_true", help="every object has a box instead of a point")
    own.add_argument("--keep-empty", action="store_true", help="listed images without shapes are empty")


def run(args: argparse.Namespace) -> int:
    from crowdkit.datasets import points
    from crowdkit.datasets.recognition import recognise
    from crowdkit.pipelines.inspection import inspect_dataset, summarise
    from crowdkit.viz.samples import draw_samples

    logging.basicConfig(level=logging.INFO, format="Note: %(message)s")
    options = {key: getattr(args, key) for key in ("label", "images", "format", "box_centres", "keep_empty")}
    known = {} if any(options.values()) else recognise(args.dataset)
    status = 0
    for name, read in (known or {"points": partial(points.read_points, args.dataset, **options)}).items():
        found = inspect_dataset(read)
        for kind, sentences in {"Fault": found.faults, "Warning": found.warnings}.items():
            for sentence in sentences:
                print(f"{kind}: {printable(sentence)}")
        print(f"\nRead as data={name}. Faults: {len(found.faults)}. Warnings: {len(found.warnings)}.")
        if any(found.splits.named().values()):
            print(summarise(found.splits), end="\n\n")
            if args.out:
                args.out.mkdir(parents=True, exist_ok=True)
                sheet = unused_path(args.out, "samples", ".png")
                draw_samples(found.splits, found.suspects).save(sheet)
                print(f"Samples: {sheet}")
        status |= bool(found.faults)
    return status
