"""A view is an image as one training sample shows it: scaled, cropped and perhaps mirrored."""

from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from crowdkit.inference.resizing import resize_to
from crowdkit.io.images import read_image


class View(NamedTuple):
    """Equal views have equal pixels, so what a frozen backbone makes of one can be kept."""

    path: Path
    original: tuple[int, int]  # width and height
    scaled: tuple[int, int]
    corner: tuple[int, int]  # of the crop, in the scaled image
    size: tuple[int, int]  # of the crop
    mirrored: bool

    def pixels(self) -> np.ndarray:
        (left, top), (width, height) = self.corner, self.size
        crop = _scaled_image(self.path, self.scaled)[top : top + height, left : left + width]
        return crop[:, ::-1] if self.mirrored else crop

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


@lru_cache(maxsize=64)
def _scaled_image(path: Path, size: tuple[int, int]) -> np.ndarray:
    return resize_to(read_image(path), size)
