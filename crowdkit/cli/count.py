"""Count the people, or any object that you mark, in photos, folders and videos."""

import argparse
import math
import os
import re
import signal
import sys
from collections.abc import Callable
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import Any, NoReturn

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


def run(args: argparse.Namespace) -> int:
    """Return 1 if a file was unreadable, and 128 plus the signal's number if one ended the run."""
    os.environ.setdefault("OPENCV_FFMPEG_LOGLEVEL", "-8")  # a damaged video gets a message of ours
    os.environ.setdefault("OPENCV_LOG_LEVEL", "SILENT")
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
    from crowdkit.pipelines.count_folder import CountFolder
    from crowdkit.pipelines.count_inputs import find_inputs
    from crowdkit.pipelines.count_run import CountRun, say
    from crowdkit.pipelines.regions import Zones, read_zones

    # All that can be checked without a model comes first, as importing torch takes seconds.
    boxes = [_parse_box(text) for text in args.box]
    check_non_negative(**{"--every": args.every})
    zones = read_zones(args.zones) if args.zones else Zones()
    inputs = find_inputs(args.paths)
    boxes_in = _picture_with_boxes(boxes, args.exemplar, inputs.files)
    noun, label = ("objects", "object") if boxes else ("people", "person")
    if args.out:
        if args.out.is_file():
            raise InputError(f"--out needs a folder, and {args.out} is a file.")
        args.out.mkdir(parents=True, exist_ok=True)

    counting = CountRun(
        counter=_load_counter(args.weights, boxes, boxes_in, inputs.files),
        noun=noun,
        zones=zones,
        every=args.every,
        folder=args.out and CountFolder(args.out, inputs, zones, label),
        boxes=boxes,
        boxes_in=boxes_in,
    )
    counting.count(inputs.files)
    if counting.unreadable and len(inputs.files) > 1:
        say(f"{len(counting.unreadable)} of {len(inputs.files)} files were not read in full.", sys.stderr)
    return 1 if counting.unreadable else 0


def _parse_box(text: str) -> Box:
    try:
        x1, y1, x2, y2 = box = tuple(map(float, text.split(",")))
        if all(map(math.isfinite, box)):
            return x1, y1, x2, y2
    except ValueError:
        pass
    raise InputError(f"--box needs four numbers X1,Y1,X2,Y2 in pixels, such as 10,20,58,90, not {text!r}.")


def _picture_with_boxes(boxes: list[Box], exemplar: Path | None, files: list[Path]) -> Path | None:
    if exemplar and not boxes:
        raise InputError("--exemplar needs a --box X1,Y1,X2,Y2 around one object in that photo.")
    if boxes and not exemplar and len(files) > 1:
        raise InputError(
            f"There are {len(files)} files to count. Name the photo that --box refers to with --exemplar."
        )
    return (exemplar or files[0]) if boxes else None


def _load_counter(
    weights: str | None, boxes: list[Box], boxes_in: Path | None, files: list[Path]
) -> Callable[..., Any]:
    """A function from pixels to a `Count`."""
    from crowdkit.core.allocator import keep_freed_memory
    from crowdkit.core.loading import load
    from crowdkit.pipelines.count_inputs import is_video
    from crowdkit.reid.embedder import Embedder

    keep_freed_memory()
    weights = weights or ("objects" if boxes else "crowd")
    counter = load(weights)
    if isinstance(counter, Embedder):
        raise InputError(f"{weights} is a re-identification model. It serves `crowdkit index`.")
    takes_boxes = hasattr(counter, "mark")
    if boxes and not takes_boxes:
        raise InputError(
            f"The model {weights} counts people and takes no --box. Leave out --box or --weights."
        )
    if takes_boxes and not boxes:
        raise InputError(f"The model {weights} needs an example: add --box X1,Y1,X2,Y2 around one object.")

    if boxes_in is None:
        return counter
    if is_video(boxes_in):
        from crowdkit.io.video import read_frames

        with closing(read_frames(boxes_in, every=0)) as frames:
            return partial(counter, exemplar=counter.mark(next(frames).pixels, boxes))
    if files == [boxes_in]:
        return partial(counter, boxes=boxes)
    return partial(counter, exemplar=counter.mark(boxes_in, boxes))
