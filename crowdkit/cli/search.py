"""Find the images of a gallery that are closest to a crop of one person."""

import argparse
import json
import sys
from pathlib import Path
from typing import TYPE_CHECKING

from crowdkit.errors import InputError, check_positive
from crowdkit.io.names import printable, unused_path

if TYPE_CHECKING:
    from crowdkit.reid.gallery import Match


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("photos", type=Path, nargs="+", metavar="PHOTO")
    add("--gallery", type=Path, required=True, help="a file written by `crowdkit index`")
    add("--top", type=int, default=10, metavar="K", help="matches per photo (default 10)")
    add("--rerank", action="store_true", help="order by k-reciprocal re-ranking")
    add("--include-stale", action="store_true", help="also list images that have since moved or changed")
    add("--out", type=Path, default="matches", metavar="DIR", help="for contact sheets (default matches)")
    add("--device", metavar="DEVICE", help="such as cpu or cuda:1 (default: the best one present)")
    add("--json", action="store_true", help="print one JSON object a line, for each photo")


def run(args: argparse.Namespace) -> int:
    from crowdkit.reid.gallery import Gallery

    check_positive(top=args.top)
    gallery, status = Gallery.open(args.gallery, device=args.device), 0
    threshold = gallery.embedder.threshold
    if not args.json:
        print(
            "These weights have no same-person threshold: their run held out no validation identities."
            if threshold is None
            else f"* likely the same person: similarity above {threshold:.3f}"
        )
    for photo in args.photos:
        try:
            matches = gallery.search(photo, args.top, rerank=args.rerank, include_stale=args.include_stale)
        except InputError as error:
            print(printable(str(error)), file=sys.stderr)
            status = 1
            continue
        stale = {match.path for match in matches if gallery.is_stale(match.path)}
        if not args.json:
            _print_matches(photo, matches, stale)
        sheet = _save_contact_sheet(args.out, photo, matches, stale)
        if args.json:
            rows = [{**match._asdict(), "stale": match.path in stale} for match in matches]
            result = {"photo": photo, "threshold": threshold, "matches": rows, "contact_sheet": sheet}
            print(json.dumps(result, default=str), flush=True)
        else:
            print(printable(f"Contact sheet: {sheet}"))
    return status


def _print_matches(photo: Path, matches: list["Match"], stale: set[Path]) -> None:
    print(f"\n{printable(str(photo))}")
    for rank, (path, similarity, same_person) in enumerate(matches, 1):
        note = " (moved or changed)" if path in stale else ""
        print(printable(f"{rank:>4}  {similarity:6.3f} {'*' if same_person else ' '} {path}{note}"))


def _save_contact_sheet(folder: Path, photo: Path, matches: list["Match"], stale: set[Path]) -> Path:
    from PIL import Image

    from crowdkit.viz.contact_sheets import Tile, draw_contact_sheet

    tiles = [
        Tile(None if path in stale else path, f"{rank}: {similarity:.2f}", same_person or None)
        for rank, (path, similarity, same_person) in enumerate(matches, 1)
    ]
    folder.mkdir(parents=True, exist_ok=True)
    sheet = unused_path(folder, photo.stem, ".jpg")
    Image.fromarray(draw_contact_sheet([(photo, tiles)])).save(sheet, quality=92)
    return sheet
