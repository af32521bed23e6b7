"""A view is an image as one training sample shows it: scaled, cropped and perhaps mirrored."""

from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image

from crowdkit.io.images import read_image


class Pair(NamedTuple):
    """Unlike a plain tuple, it is still hashable after a loader has pinned its batch."""

    x: int
    y: int


class View(NamedTuple):
    """Equal views have equal pixels, so what a frozen backbone makes of one can be kept."""

    path: Path
    original: Pair  # width and height
    scaled: Pair
    corner: Pair  # of the crop, in the scaled image
    size: Pair  # of the crop
    mirrored: bool

    def pixels(self) -> np.ndarray:
        return _crop(self)[:, ::-1] if self.mirrored else _crop(self)

    def points(self, points: np.ndarray) -> np.ndarray:
        """Those of the image's [N, 2] points that the view shows, in its pixels."""
        moved = self._move(points)
        return moved[self._shows(moved)]

    def boxes(self, boxes: np.ndarray) -> np.ndarray:
        """Those of the image's [K, 4] boxes whose centre the view shows, cut to it."""
        corners = np.sort(self._move(boxes.reshape(-1, 2, 2)), axis=1)
        return corners[self._shows(corners.mean(1))].clip(0, self.size).reshape(-1, 4)

    def _move(self, points: np.ndarray) -> np.ndarray:
        moved = points.astype(float) * self.scaled / self.original - self.corner
        return moved * (-1, 1) + (self.size[0], 0) if self.mirrored else moved

    def _shows(self, points: np.ndarray) -> np.ndarray:
        return np.logical_and.reduce((points >= 0) & (points <= self.size), axis=1)


@lru_cache(maxsize=512)
def _crop(view: View) -> np.ndarray:
    """Only the crop is scaled: the whole image, enlarged for tiny objects, might not fit in memory."""
    window = np.array([view.corner, np.add(view.corner, view.size)]) * view.original / view.scaled
    return np.array(_image(view.path).resize(view.size, Image.Resampling.BICUBIC, tuple(window.ravel())))


@lru_cache(maxsize=8)
def _image(path: Path) -> Image.Image:
    return Image.fromarray(read_image(path))
