"""Points drawn over photos."""

import numpy as np
from matplotlib import colormaps
from PIL import Image, ImageDraw, ImageFont

from crowdkit.io.images import read_image
from crowdkit.io.records import Record
from crowdkit.io.results import Count

TRUE_COLOUR = "#00e6ff"
PREDICTED_COLOUR = "#ffd600"
SIDE_LIMITS = (900, 2400)  # of a picture's longer side, in pixels
CAPTION_HEIGHT = 36


def draw_comparison(record: Record, found: Count) -> np.ndarray:
    """The labelled heads beside the predicted ones, each under its count."""
    pixels = read_image(record.path)
    true = draw_points(pixels, record.heads, f"{record.path.name}: {len(record.heads)} labelled", TRUE_COLOUR)
    predicted = draw_points(pixels, found.points, f"{found.count:.0f} predicted")
    return np.hstack([np.asarray(true), np.zeros((true.height, 6, 3), np.uint8), np.asarray(predicted)])


def draw_density(pixels: np.ndarray, density: np.ndarray) -> np.ndarray:
    """A photo beside its density map, which is brightest where the people are densest."""
    brightness = np.sqrt(density / max(density.max(), 1e-6))  # sparse regions would otherwise stay black
    heat = Image.fromarray(colormaps["magma"](brightness, bytes=True)[..., :3]).resize(pixels.shape[1::-1])
    panels = {"": pixels, f"density, summing to {density.sum():.0f}": np.asarray(heat)}
    return np.hstack([np.asarray(draw_points(rgb, np.empty((0, 2)), text)) for text, rgb in panels.items()])


def draw_points(
    pixels: np.ndarray, points: np.ndarray, caption: str, colour: str = PREDICTED_COLOUR
) -> Image.Image:
    """A photo with a dot on each point, at a size that is easy to look at."""
    photo = Image.fromarray(pixels)
    side = int(np.clip(max(photo.size), *SIDE_LIMITS))
    zoom = side / max(photo.size)
    width, height = (max(1, round(length * zoom)) for length in photo.size)
    picture = Image.new("RGB", (width, height + CAPTION_HEIGHT))
    picture.paste(photo.resize((width, height), Image.Resampling.BICUBIC), (0, CAPTION_HEIGHT))
    pen = ImageDraw.Draw(picture)
    radius = round(side / 900 * (4 if len(points) < 300 else 3 if len(points) < 1500 else 2))
    for x, y in points * zoom:
        pen.circle((x, y + CAPTION_HEIGHT), radius, fill=colour, outline="black")
    pen.text((8, CAPTION_HEIGHT / 2), caption, colour, ImageFont.load_default(22), anchor="lm")
    return picture
