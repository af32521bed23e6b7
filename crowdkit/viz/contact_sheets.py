"""Person crops side by side: ranked lists, and the parts that a model sees."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageColor, ImageDraw, ImageFont

from crowdkit.errors import InputError
from crowdkit.io.images import read_stretched
from crowdkit.viz.grid import arrange

WIDTH, HEIGHT, CAPTION, GAP = 96, 192, 24, 8
PER_LINE = 10
MOST_SHOWN = 500  # per query; a JPEG has a greatest height
FRAMES = {True: "#009e73", False: "#d55e00", None: "white"}
PART_COLOURS = ["#e69f00", "#56b4e9", "#009e73", "#f0e442", "#0072b2", "#d55e00", "#cc79a7", "#000000"]


class Tile(NamedTuple):
    path: Path | None  # None for an image that is no longer what was indexed
    caption: str
    right: bool | None = None  # framed in green or red, or not at all


def draw_contact_sheet(rankings: Sequence[tuple[Path, Sequence[Tile]]]) -> np.ndarray:
    """Each query at the left of its matches."""
    lines = []
    for query, tiles in rankings:
        cards = [_card(_photo(tile.path), tile.caption, tile.right) for tile in tiles[:MOST_SHOWN]]
        for start in range(0, max(1, len(cards)), PER_LINE):
            first = _card(_photo(query), "query") if start == 0 else _card(None, "")
            lines.append([first, *cards[start : start + PER_LINE]])
    return _arrange(lines)


def draw_parts(paths: Sequence[Path], assignments: dict[str, np.ndarray]) -> np.ndarray:
    """A line of crops, then for each [N, H, W] array of part numbers a line with those parts in colour."""
    photos = [_photo(path) for path in paths]
    palette = np.array([ImageColor.getrgb(colour) for colour in PART_COLOURS], dtype=np.uint8)
    lines = [[_card(photo, "") for photo in photos]]
    for name, maps in assignments.items():
        colours = [Image.fromarray(palette[parts % len(palette)]) for parts in maps]
        overlays = [colour.resize((WIDTH, HEIGHT), Image.Resampling.NEAREST) for colour in colours]
        lines.append([_card(Image.blend(p, o, 0.6), name) for p, o in zip(photos, overlays, strict=True)])
    return _arrange(lines)


def _photo(path: Path | None) -> Image.Image:
    if path is not None:
        with suppress(InputError):  # a gallery outlives its images
            return Image.fromarray(read_stretched(path, HEIGHT, WIDTH))
    missing = Image.new("RGB", (WIDTH, HEIGHT), "lightgrey")
    ImageDraw.Draw(missing).text((WIDTH / 2, HEIGHT / 2), "moved or\nchanged", "black", anchor="mm")
    return missing


def _card(photo: Image.Image | None, caption: str, right: bool | None = None) -> Image.Image:
    card = Image.new("RGB", (WIDTH + GAP, HEIGHT + GAP + CAPTION), "white")
    pen = ImageDraw.Draw(card)
    pen.rectangle((1, 1, WIDTH + GAP - 2, HEIGHT + GAP - 2), FRAMES[right])
    if photo:
        card.paste(photo, (GAP // 2, GAP // 2))
    pen.text((card.width / 2, HEIGHT + GAP), caption, "black", ImageFont.load_default(14), anchor="ma")
    return card


def _arrange(cards: list[list[Image.Image]]) -> np.ndarray:
    return np.asarray(arrange(cards, cards[0][0].size, 0, "white"))
