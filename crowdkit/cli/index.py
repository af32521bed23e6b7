"""Embed a folder of person crops into a gallery file, or bring the gallery up to date with it."""

import argparse
import json
import signal
import sys
from dataclasses import asdict
from functools import partial
from pathlib import Path

from crowdkit.errors import InputError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("folder", type=Path, metavar="FOLDER", help="searched with its subfolders")
    add("--weights", type=Path, metavar="FILE", help="re-identification weights; a gallery keeps its own")
    add("--out", type=Path, metavar="GALLERY", required=True, help="created, or added to")
    add("--prune", action="store_true", help="also forget images whose whole folder is gone or empty")
    add("--device", metavar="DEVICE", help="such as cpu or cuda:1 (default: the best one present)")
    add("--json", action="store_true", help="print the totals as one JSON object")


def run(args: argparse.Namespace) -> int:
    """Return 1 if a file was unreadable. The gallery is saved on the way out of Ctrl-C or SIGTERM."""
    usual = signal.signal(signal.SIGTERM, lambda number, frame: sys.exit(128 + number))
    try:
        return _index(args)
    finally:
        signal.signal(signal.SIGTERM, usual)


def _index(args: argparse.Namespace) -> int:
    from tqdm import tqdm

    from crowdkit.core.allocator import keep_freed_memory
    from crowdkit.io.names import printable
    from crowdkit.reid.gallery import Gallery

    keep_freed_memory()
    if args.out.exists():
        gallery = Gallery.open(args.out, device=args.device)
        if args.weights:
            gallery.check_weights(args.weights)
    elif args.weights:
        gallery = Gallery.new(args.weights, device=args.device)
    else:
        raise InputError("A new gallery needs --weights, the weights.safetensors of a re-identification run.")

    progress = partial(tqdm, unit=" images", delay=2, disable=None)
    update = gallery.add(args.folder, progress, prune=args.prune, save_to=args.out)
    for problem in update.unreadable:
        print(printable(problem), file=sys.stderr)
    if update.unavailable:
        print(
            f"Kept {update.unavailable} images whose folder is gone or empty, as its drive may be unplugged. "
            "Add --prune to forget them.",
            file=sys.stderr,
        )
    if args.json:
        print(json.dumps({"gallery": str(args.out), "images": len(gallery), **asdict(update)}))
    else:
        print(
            f"{printable(str(args.out))} holds {len(gallery)} images: {update.added} added, "
            f"{update.unchanged} unchanged, {update.removed} removed, {len(update.unreadable)} unreadable."
        )
    return 1 if update.unreadable else 0
