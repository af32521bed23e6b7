"""Count the people, or any object that you mark, in photos, folders and videos."""

import argparse
import math
import re
import signal
import sys
from collections import Counter
from contextlib import closing
from pathlib import Path
from typing import NoReturn

from crowdkit.errors import InputError, check_non_negative

Box = tuple[float, float, float, float]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser._negative_number_matcher = re.compile(r"-\.?\d")  # or -5,0,40,40 is taken for a flag
    add = parser.add_argument
    add("paths", type=Path, nargs="+", metavar="PATH", help="photos, videos, or folders to search")
    add("--weights", metavar="FILE", help="a trained counter (default: crowd, or objects with --box)")
    add("--box", action="append", default=[], metavar="X1,Y1,X2,Y2", help="an example object; repeatable")
    add("--exemplar", type=Path, metavar="PHOTO", help="the photo that the boxes refer to")
    add("--zones", type=Path, metavar="FILE", help='polygons to count apart: {"name": [[x, y], ...]}')
    add("--every", type=float, default=1, metavar="SECONDS", help="between frames (default: 1; 0 for all)")
    add("--out", type=Path, metavar="DIR", help="for counts.csv, points, overlays and CVAT XML")
    add("--json", action="store_true", help="print each result as a line of JSON, with its points")
    add("--device", metavar="DEVICE", help="such as cpu or cuda:1 (default: the best one present)")


def run(args: argparse.Namespace) -> int:
    """Return 1 if a file could not be used, and 128 plus the signal's number if one ended the run."""
    usual = signal.signal(signal.SIGTERM, _interrupt)
    try:
        return _count(args)
    except KeyboardInterrupt as interruption:
        print("Interrupted." + (" The results so far are kept." if args.out else ""), file=sys.stderr)
        return 128 + int(next(iter(interruption.args), signal.SIGINT))
    finally:
        signal.signal(signal.SIGTERM, usual)


def _interrupt(number: int, frame: object) -> NoReturn:
    raise KeyboardInterrupt(number)


def _count(args: argparse.Namespace) -> int:
    from crowdkit.cli.printing import Progress, print_count, print_json, printing_notes, say
    from crowdkit.core.allocator import keep_freed_memory
    from crowdkit.pipelines.counting import count
    from crowdkit.pipelines.inputs import find_inputs

    def report(error: InputError) -> None:
        say(str(error), sys.stderr)
        failures.append(str(error))

    boxes = [_parse_box(text) for text in args.box]
    check_non_negative(**{"--every": args.every})
    inputs = find_inputs(args.paths)
    failures: list[str] = []
    show = print_json if args.json else print_count
    keep_freed_memory()
    with printing_notes():
        results = count(
            inputs,
            weights=args.weights,
            zones=args.zones,
            boxes=boxes or None,
            exemplar=args.exemplar,
            every=args.every,
            out=args.out,
            device=args.device,
            on_error=report,
            sinks=[Progress(len(inputs.files))],
        )
        with closing(results):
            for result in results:
                show(result)
    if inputs.other_files:
        suffixes = Counter(file.suffix.lower() or "without a suffix" for file in inputs.other_files)
        listed = ", ".join(f"{number} {suffix}" for suffix, number in suffixes.most_common())
        say(f"Passed over files that are not photos or videos: {listed}.", sys.stderr)
    total = len(inputs.files) + len(inputs.unreadable)
    if failures and total > 1:
        say(f"{len(failures)} of {total} files and folders were not counted in full.", sys.stderr)
    return 1 if failures else 0


def _parse_box(text: str) -> Box:
    try:
        x1, y1, x2, y2 = box = tuple(map(float, text.split(",")))
        if all(map(math.isfinite, box)):
            return x1, y1, x2, y2
    except ValueError:
        pass
    raise InputError(f"--box needs four numbers X1,Y1,X2,Y2 in pixels, such as 10,20,58,90, not {text!r}.")
