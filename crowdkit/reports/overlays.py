"""Points drawn over photos."""

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from crowdkit.io.images import read_image
from crowdkit.io.records import Record
from crowdkit.io.results import Count

TRUE_COLOUR = (0, 230, 255)
PREDICTED_COLOUR = (255, 214, 0)
PANEL_SIDE = 900  # pixels, along the longer side
CAPTION_HEIGHT = 36


def draw_comparison(record: Record, found: Count) -> np.ndarray:
    """The labelled heads beside the predicted ones, each under its count."""
    zoom = PANEL_SIDE / max(record.size)
    width, height = (max(1, round(side * zoom)) for side in record.size)
    photo = Image.fromarray(read_image(record.path)).resize((width, height), Image.Resampling.BICUBIC)
    panels = [
        _panel(photo, record.heads * zoom, TRUE_COLOUR, f"{record.path.name}: {len(record.heads)} labelled"),
        _panel(photo, found.points * zoom, PREDICTED_COLOUR, f"{found.count:.0f} predicted"),
    ]
    return np.hstack([panels[0], np.zeros_like(panels[0][:, :6]), panels[1]])


def _panel(photo: Image.Image, points: np.ndarray, colour: tuple[int, int, int], caption: str) -> np.ndarray:
    panel = Image.new("RGB", (photo.width, photo.height + CAPTION_HEIGHT))
    panel.paste(photo, (0, CAPTION_HEIGHT))
    pen = ImageDraw.Draw(panel)
    radius = 4 if len(points) < 300 else 3 if len(points) < 1500 else 2
    for x, y in points:
        pen.circle((x, y + CAPTION_HEIGHT), radius, fill=colour, outline="black")
    pen.text((8, CAPTION_HEIGHT / 2), caption, colour, ImageFont.load_default(22), anchor="lm")
    return np.asarray(panel)
