"""Generated stand-ins for photos, video frames and person crops."""

import numpy as np
from PIL import Image, ImageDraw


def scene(seed, size=(320, 240)):
    """Smooth patches of colour, different for each seed."""
    patches = np.random.default_rng(seed).integers(40, 216, (9, 9, 3), dtype=np.uint8)
    return Image.fromarray(patches).resize(size, Image.Resampling.BICUBIC)


def frame(crowd, time=0):
    """A fixed camera's view of one of many crowds, whose people walk two pixels a frame."""
    image, rng = scene(0), np.random.default_rng(crowd)
    for x, y, direction, shade in zip(*rng.random((4, 12)), strict=True):
        left, top = 60 + 200 * x + (2 if direction > 0.5 else -2) * time, 210 * y
        ImageDraw.Draw(image).ellipse((left, top, left + 14, top + 28), "black" if shade > 0.5 else "white")
    return image


def save(image, path, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    image.save(path, **options)
    return path
