"""What the generated datasets draw with."""

from pathlib import Path

import cv2
import numpy as np
from numpy.typing import ArrayLike
from PIL import Image

from crowdkit.io.files import replacing
from crowdkit.io.images import read_image

SKIN = np.array([(244, 208, 177), (224, 172, 125), (180, 128, 86), (128, 84, 56)])
HAIR = np.array([(25, 20, 20), (70, 45, 25), (150, 110, 50), (175, 175, 175)])


def draw_ground(rng: np.random.Generator, width: int, height: int) -> np.ndarray:
    """A grey background with soft patches of colour."""
    patches = (rng.uniform(90, 170) + rng.normal(0, 10, (4, 5, 3))).astype(np.uint8)
    return cv2.resize(patches, (width, height), interpolation=cv2.INTER_CUBIC)


def draw_ellipse(image: np.ndarray, centre: ArrayLike, radii: ArrayLike, colour: np.ndarray) -> None:
    box = (
        np.subtract(centre, 0.5).tolist(),
        np.multiply(radii, 2).tolist(),
        0.0,
    )  # OpenCV counts from centres
    cv2.ellipse(image, box, colour.tolist(), cv2.FILLED, cv2.LINE_AA)


def save_if_changed(image: np.ndarray, path: Path) -> None:
    """A file that is rewritten would be cached anew by every run."""
    if not path.exists() or not np.array_equal(read_image(path), image):
        with replacing(path) as file:
            Image.fromarray(image).save(file, "PNG", compress_level=1)
