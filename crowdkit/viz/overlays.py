"""Points, heat maps, zones and boxes drawn over photos."""

import math
from collections.abc import Iterable, Sequence
from functools import cache
from importlib.util import find_spec
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from crowdkit.io.images import BAND_PIXELS, read_image
from crowdkit.io.names import printable
from crowdkit.structures import Count, Record

TRUE_COLOUR = "#00e6ff"
PREDICTED_COLOUR = "#ffd600"
ZONE_COLOUR = "#00e6ff"
BOX_COLOUR = "#ff3df0"
HEAT_COLOURS = [(0, 0, 4), (81, 18, 124), (183, 55, 121), (252, 137, 97), (252, 253, 191)]  # after "magma"
SIDE_LIMITS = (900, 2400)  # of a picture's longer side, in pixels
CAPTION_HEIGHT = 36
HEAT_CELLS = 240  # along the longer side
HEAT_SPREAD = 4  # the standard deviation of a point's blob, in cells


def draw_count(
    pixels: np.ndarray,
    found: Count,
    *,
    heat: np.ndarray | None = None,
    caption: str | None = None,
    side_limits: tuple[int, int] = SIDE_LIMITS,
) -> Image.Image:
    """A result's dots, or else the `heat_cells` that are given, with its example boxes and its zones."""
    overlay = Overlay(pixels, side_limits)
    if heat is None:
        overlay.add_dots(found.points)
    else:
        overlay.add_heat(heat)
    overlay.add_boxes(found.examples)
    overlay.add_zones(
        [
            (f"{name}: {found.zones[name]}" if name in found.zones else name, outline)
            for name, outlines in found.outlines.items()
            for outline in outlines
        ]
    )
    if caption is None:
        caption = f"{found.noun.capitalize()}: {found.count:.0f}"
        caption += "" if found.seconds is None else f" at {clock(found.seconds)}"
    return overlay.captioned(caption if heat is None else f"{caption}; brighter is denser")


def heat_cells(points: np.ndarray, size: tuple[int, int], shape: Sequence[int] | None = None) -> np.ndarray:
    """How many points lie in each cell of a grid, of that shape if given, over a picture of that size."""
    width, height = size
    shape = shape or [max(1, round(HEAT_CELLS * length / max(size))) for length in (height, width)]
    x, y = points.clip(0, size).T
    return np.histogram2d(y, x, shape, ((0, height), (0, width)))[0]


def clock(seconds: float) -> str:
    """Such as 1:02:03.50."""
    minutes, hundredths = divmod(round(seconds * 100), 6000)
    return f"{minutes // 60}:{minutes % 60:02}:{hundredths / 100:05.2f}"


def draw_comparison(record: Record, found: Count) -> np.ndarray:
    """The labelled heads beside the predicted ones, each under its count."""
    pixels = read_image(record.path)
    true = draw_points(pixels, record.heads, f"{record.path.name}: {len(record.heads)} labelled", TRUE_COLOUR)
    predicted = draw_points(pixels, found.points, f"{found.count:.0f} predicted")
    return np.hstack([np.asarray(true), np.zeros((true.height, 6, 3), np.uint8), np.asarray(predicted)])


def draw_density(pixels: np.ndarray, density: np.ndarray) -> np.ndarray:
    """A photo beside its density map, which is brightest where the people are densest."""
    overlay = Overlay(pixels)
    photo = overlay.captioned("")
    overlay.picture = _colour(_brightness(density)).resize(overlay.picture.size)
    heat = overlay.captioned(f"density, summing to {density.sum():.0f}")
    return np.hstack([np.asarray(photo), np.asarray(heat)])


def draw_points(
    pixels: np.ndarray, points: np.ndarray, caption: str, colour: str = PREDICTED_COLOUR
) -> Image.Image:
    """A photo with a dot on each point, at a size that is easy to look at."""
    overlay = Overlay(pixels)
    overlay.add_dots(points, colour)
    return overlay.captioned(caption, colour)


class Overlay:
    """A photo at a size that is easy to look at, to draw on in the pixels of the original."""

    def __init__(self, pixels: np.ndarray, side_limits: tuple[int, int] = SIDE_LIMITS) -> None:
        self._side = int(np.clip(max(pixels.shape[:2]), *side_limits))
        self._zoom = self._side / max(pixels.shape[:2])
        self.picture = _zoomed(pixels, self._zoom)

    def add_dots(self, points: np.ndarray, colour: str = PREDICTED_COLOUR) -> None:
        pen = ImageDraw.Draw(self.picture)
        radius = self._scaled(4 if len(points) < 300 else 3 if len(points) < 1500 else 2, least=2)
        for point in (points * self._zoom).tolist():
            pen.circle(point, radius, fill=colour, outline="black")

    def add_heat(self, cells: np.ndarray) -> None:
        """Tint the photo, most brightly where the points that `heat_cells` counted are densest."""
        brightness = _brightness(_blur_rows(_blur_rows(cells).T).T)
        heat = _colour(brightness)
        heat.putalpha(Image.fromarray((255 * np.interp(brightness, (0, 0.5), (0.25, 0.7))).astype(np.uint8)))
        heat = heat.resize(self.picture.size, Image.Resampling.BILINEAR)
        self.picture.paste(heat, mask=heat)

    def add_boxes(self, boxes: Iterable[Sequence[float]]) -> None:
        for x1, y1, x2, y2 in boxes:
            self._add_outline(np.array([(x1, y1), (x2, y1), (x2, y2), (x1, y2)]), BOX_COLOUR)

    def add_zones(self, zones: Sequence[tuple[str, np.ndarray]]) -> None:
        """Draw each outline [K, 2], with its text at the corner nearest to the top left."""
        for _, outline in zones:
            self._add_outline(outline, ZONE_COLOUR)
        pen, font = ImageDraw.Draw(self.picture), _font(self._scaled(18, least=12))
        for text, outline in zones:
            text = f" {printable(text)} "
            extent = np.array([font.getlength(text), 1.3 * font.size])
            corner = outline[outline.sum(axis=1).argmin()] * self._zoom
            corner = np.minimum(corner, self.picture.size - extent).clip(0)
            pen.rectangle([*corner, *(corner + extent)], ZONE_COLOUR)
            pen.text(tuple(corner), text, "black", font)

    def captioned(self, caption: str, colour: str = PREDICTED_COLOUR) -> Image.Image:
        """The picture so far, under a line of text."""
        height = max(CAPTION_HEIGHT, self._scaled(CAPTION_HEIGHT * 0.75))
        page = Image.new("RGB", (self.picture.width, self.picture.height + height))
        page.paste(self.picture, (0, height))
        font = _font(round(0.55 * height))
        ImageDraw.Draw(page).text((8, height / 2), printable(caption), colour, font, anchor="lm")
        return page

    def _add_outline(self, outline: np.ndarray, colour: str) -> None:
        corners = (np.vstack([outline, outline[:1]]) * self._zoom).ravel().tolist()
        pen, width = ImageDraw.Draw(self.picture), self._scaled(3, least=2)
        pen.line(corners, "black", width + 2, joint="curve")
        pen.line(corners, colour, width, joint="curve")

    def _scaled(self, length: float, least: int = 1) -> int:
        """A length that suits a picture of 900 pixels, for this picture."""
        return max(least, round(length * self._side / 900))


def _zoomed(pixels: np.ndarray, zoom: float) -> Image.Image:
    """Resize. A large photo is first reduced band by band, as Pillow would copy it whole."""
    height, width = pixels.shape[:2]
    factor = max(1, int(1 / zoom))
    step = factor * max(1, BAND_PIXELS // (factor * width))
    reduced = Image.new("RGB", (math.ceil(width / factor), math.ceil(height / factor)))
    for top in range(0, height, step):
        reduced.paste(Image.fromarray(pixels[top : top + step]).reduce(factor), (0, top // factor))
    size = max(1, round(width * zoom)), max(1, round(height * zoom))
    return reduced.resize(size, Image.Resampling.BICUBIC, (0, 0, width / factor, height / factor))


def _blur_rows(cells: np.ndarray) -> np.ndarray:
    """Not by a matrix product: NumPy's threads would then spin, and halve the speed of the next count."""
    reach = 4 * HEAT_SPREAD
    bell = np.exp(-0.5 * (np.arange(-reach, reach + 1) / HEAT_SPREAD) ** 2)
    return np.array([np.convolve(row, bell)[reach:-reach] for row in cells])


def _brightness(density: np.ndarray) -> np.ndarray:
    return np.sqrt(density.clip(0) / max(density.max(), 1e-6))  # sparse regions would otherwise stay black


def _colour(brightness: np.ndarray) -> Image.Image:
    stops = np.linspace(0, 1, len(HEAT_COLOURS))
    channels = [np.interp(brightness, stops, channel) for channel in np.transpose(HEAT_COLOURS)]
    return Image.fromarray(np.stack(channels, axis=-1).astype(np.uint8))


@cache
def _font(size: int) -> ImageFont.FreeTypeFont:
    """Matplotlib's font, found without the slow import. Pillow's own has no accented letters."""
    package = find_spec("matplotlib")
    assert package
    return ImageFont.truetype(Path(str(package.origin)).parent / "mpl-data/fonts/ttf/DejaVuSans.ttf", size)
