"""Find the images of a gallery that are closest to a crop of one person."""

import argparse
import sys
from pathlib import Path

from crowdkit.errors import InputError, check_positive


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("photos", type=Path, nargs="+", metavar="PHOTO")
    parser.add_argument("--gallery", type=Path, required=True, help="a file written by `crowdkit index`")
    parser.add_argument("--top", type=int, default=10, metavar="K", help="matches per photo (default 10)")
    parser.add_argument("--rerank", action="store_true", help="order by k-reciprocal re-ranking")
    parser.add_argument(
        "--out",
        type=Path,
        default=Path("matches"),
        metavar="DIR",
        help="for contact sheets (default matches)",
    )


def run(args: argparse.Namespace) -> int:
    from PIL import Image

    from crowdkit.io.names import unused_path
    from crowdkit.reid.gallery import Gallery
    from crowdkit.viz.contact_sheets import Tile, draw_contact_sheet

    check_positive(top=args.top)
    gallery, status = Gallery.open(args.gallery), 0
    if gallery.embedder.threshold is None:
        print("These weights have no same-person threshold: their run held out no validation identities.")
    else:
        print(f"* likely the same person: similarity above {gallery.embedder.threshold:.3f}")
    for photo in args.photos:
        try:
            matches = gallery.search(photo, args.top, rerank=args.rerank)
        except InputError as error:
            print(error, file=sys.stderr)
            status = 1
            continue
        print(f"\n{photo}")
        for rank, match in enumerate(matches, 1):
            print(f"{rank:>4}  {match.similarity:6.3f} {'*' if match.same_person else ' '} {match.path}")

        tiles = [
            Tile(m.path, f"{rank}: {m.similarity:.2f}", m.same_person or None)
            for rank, m in enumerate(matches, 1)
        ]
        args.out.mkdir(parents=True, exist_ok=True)
        sheet = unused_path(args.out, photo.stem, ".jpg")
        Image.fromarray(draw_contact_sheet([(photo, tiles)])).save(sheet, quality=92)
        print(f"Contact sheet: {sheet}")
    return status
