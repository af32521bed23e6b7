"""Points on a photo's pixels as they are stored, before its EXIF orientation turns them for display."""

from pathlib import Path

import numpy as np
from PIL import ExifTags
from PIL.JpegImagePlugin import JpegImageFile

from crowdkit.io.images import image_size

# An orientation first swaps x and y, or not, and then mirrors along the displayed axes.
_SWAPS = {5, 6, 7, 8}
_MIRRORS = {
    2: (True, False),
    3: (True, True),
    4: (False, True),
    6: (True, False),
    7: (True, True),
    8: (False, True),
}


def exif_orientation(path: Path) -> int:
    """From 1, for upright, to 8. Only a JPEG is looked at; damage is left for the decoder to report."""
    try:
        with JpegImageFile(path) as image:
            orientation = image.getexif().get(ExifTags.Base.Orientation, 1)
    except (SyntaxError, OSError):
        return 1
    return orientation if orientation in range(1, 9) else 1


def to_displayed(points: np.ndarray, image: Path) -> np.ndarray:
    """Where points [N, 2] on the stored pixels lie in the image as it is displayed."""
    orientation = exif_orientation(image)
    return _mirrored(_swapped(points, orientation), orientation, image)


def to_stored(points: np.ndarray, image: Path) -> np.ndarray:
    """The inverse of `to_displayed`."""
    orientation = exif_orientation(image)
    return _swapped(_mirrored(points, orientation, image), orientation)


def _swapped(points: np.ndarray, orientation: int) -> np.ndarray:
    return points[:, [1, 0]] if orientation in _SWAPS else points


def _mirrored(points: np.ndarray, orientation: int, image: Path) -> np.ndarray:
    if orientation not in _MIRRORS:
        return points
    return np.where(_MIRRORS[orientation], np.array(image_size(image), points.dtype) - points, points)
