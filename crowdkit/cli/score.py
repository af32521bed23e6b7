"""Score any method's points against the true heads."""

import argparse
import json
from pathlib import Path


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "predictions",
        type=Path,
        metavar="PREDICTIONS",
        help="a CSV with the columns image,x,y and optionally score, or an NWPU localisation submission",
    )
    parser.add_argument(
        "truth",
        type=Path,
        metavar="TRUTH",
        help="a CSV with the columns image,x,y, or NWPU localisation truth",
    )
    parser.add_argument(
        "--label", default="", metavar="NAME", help="the label to score, or several joined by +"
    )
    parser.add_argument("--json", action="store_true", help="print one flat JSON object")


def run(args: argparse.Namespace) -> int:
    from crowdkit.pipelines.scoring import score_files

    scores = score_files(args.predictions, args.truth, args.label)
    if args.json:
        print(json.dumps(scores))
    else:
        for name, value in scores.items():
            print(f"{name:<22}{value:>12{'d' if isinstance(value, int) else '.4f'}}")
    return 0
