"""Embed a folder of person crops into a gallery file, or bring the gallery up to date with it."""

import argparse
import sys
from functools import partial
from pathlib import Path

from crowdkit.errors import InputError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", type=Path, metavar="FOLDER", help="searched with its subfolders")
    parser.add_argument(
        "--weights", type=Path, metavar="FILE", help="re-identification weights; a gallery keeps its own"
    )
    parser.add_argument("--out", type=Path, metavar="GALLERY", required=True, help="created, or added to")


def run(args: argparse.Namespace) -> int:
    from tqdm import tqdm

    from crowdkit.core.allocator import keep_freed_memory
    from crowdkit.reid.gallery import Gallery

    keep_freed_memory()
    if args.out.exists():
        gallery = Gallery.open(args.out)
        if args.weights:
            gallery.check_weights(args.weights)
    elif args.weights:
        gallery = Gallery.new(args.weights)
    else:
        raise InputError("A new gallery needs --weights, the weights.safetensors of a re-identification run.")

    args.out.parent.mkdir(parents=True, exist_ok=True)
    update = gallery.add(args.folder, partial(tqdm, unit=" images", delay=2, disable=None))
    gallery.save(args.out)
    for problem in update.unreadable:
        print(problem, file=sys.stderr)
    print(
        f"{args.out} holds {len(gallery)} images: {update.added} added, {update.unchanged} unchanged, "
        f"{update.removed} removed, {len(update.unreadable)} unreadable."
    )
    return 1 if update.unreadable else 0
