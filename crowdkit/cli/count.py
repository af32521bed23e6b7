"""Count the people in photos, or in folders of them."""

import argparse
import sys
from pathlib import Path

from crowdkit.errors import InputError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("paths", type=Path, nargs="+", metavar="PATH", help="photos, or folders to search")
    parser.add_argument("--weights", type=Path, required=True, metavar="FILE", help="of a trained counter")
    parser.add_argument("--out", type=Path, metavar="DIR", help="for counts.csv, points and dot overlays")


def run(args: argparse.Namespace) -> int:
    from tqdm import tqdm

    from crowdkit.inference.counters import Counter
    from crowdkit.inference.hardware import keep_freed_memory
    from crowdkit.inference.loading import load
    from crowdkit.io.images import read_image
    from crowdkit.reports.count_folder import CountFolder

    keep_freed_memory()
    results = args.out and CountFolder(args.out)
    photos = [photo for photo in _list_photos(args.paths) if not (results and results.holds(photo))]
    counter, status = load(args.weights), 0
    if not isinstance(counter, Counter):
        raise InputError(f"{args.weights} is a re-identification model. It serves `crowdkit index`.")
    try:
        for photo in tqdm(photos, unit=" photos", leave=False, disable=None if len(photos) > 1 else True):
            try:
                pixels = read_image(photo)
            except InputError as error:
                tqdm.write(str(error), sys.stderr)
                status = 1
                continue
            found = counter(pixels)
            tqdm.write(f"{found.count:7.0f}  {photo}")
            if results:
                results.add(photo, pixels, found)
    finally:
        if results:
            results.write_table()
    return status


def _list_photos(paths: list[Path]) -> list[Path]:
    from crowdkit.io.images import find_images

    photos = []
    for path in paths:
        if not (found := find_images(path) if path.is_dir() else [path]):
            raise InputError(f"There are no images in {path}.")
        photos += found
    return photos
