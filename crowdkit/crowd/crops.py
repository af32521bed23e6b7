"""Scaling, cropping and mirroring an image together with its points."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np

from crowdkit.core.network import MEAN_COLOUR
from crowdkit.errors import InputError

HEAD_SIDE_LIMITS = (4, 128)  # pixels


class Crop(NamedTuple):
    image: np.ndarray  # [S, S, 3] uint8
    points: np.ndarray  # [N, 2]
    shares: np.ndarray  # [N]: how much of each head lies inside


@dataclass(frozen=True, kw_only=True)
class RandomCrop:
    """A square crop at a random scale, mirrored half the time. An image that is too small is padded.

    Attributes:
        size: The crop's side in pixels.
        scale: The range of enlargements.
        min_overlap: Keep a head if this share of a square around it lies in the crop, even if its centre does
            not. With None, keep the heads whose centre is inside.
        even_coverage: Draw the crop's centre from the whole image and push the crop inside. Otherwise it is
            drawn among those that fit, which seldom show the borders.
    """

    size: int
    scale: Sequence[float] = (1.0, 1.0)
    min_overlap: float | None = None
    even_coverage: bool = False

    def __post_init__(self) -> None:
        if self.size < 16 or self.size % 16:
            raise InputError(f"data.crop_size must be a multiple of 16, such as 128, not {self.size}.")
        if len(self.scale) != 2 or not 0 < self.scale[0] <= self.scale[1]:
            raise InputError(
                f"data.scale must be a positive range such as [0.7,1.3], not {list(self.scale)}."
            )

    def __call__(
        self, image: np.ndarray, points: np.ndarray, spacing: np.ndarray, rng: np.random.Generator
    ) -> Crop:
        """`spacing`, [N], is each head's mean distance to its neighbours, which stands in for its size."""
        side = max(1, round(self.size / rng.uniform(self.scale[0], self.scale[1])))  # of the source window
        top, left = (self._start(max(0, length - side), side, rng) for length in image.shape[:2])
        window = image[top : top + side, left : left + side]
        window = cv2.copyMakeBorder(
            window,
            0,
            side - window.shape[0],
            0,
            side - window.shape[1],
            cv2.BORDER_CONSTANT,
            value=MEAN_COLOUR,
        )
        zoom = self.size / side
        pixels = cv2.resize(
            window, (self.size,) * 2, interpolation=cv2.INTER_AREA if zoom < 1 else cv2.INTER_CUBIC
        )
        points = (points - (left, top)) * zoom

        if self.min_overlap is None:
            shares = ((points >= 0) & (points <= self.size)).all(axis=1)
            kept = shares
        else:
            shares = self._overlap(points, np.clip(spacing * zoom, *HEAD_SIDE_LIMITS))
            kept = shares >= self.min_overlap
        points = points[kept]
        if rng.random() < 0.5:
            pixels, points[:, 0] = cv2.flip(pixels, 1), self.size - points[:, 0]
        return Crop(pixels, points.astype(np.float32), shares[kept].astype(np.float32))

    def _start(self, slack: int, side: int, rng: np.random.Generator) -> int:
        overhang = side // 2 if self.even_coverage else 0
        return min(max(0, int(rng.integers(-overhang, slack + overhang, endpoint=True))), slack)

    def _overlap(self, points: np.ndarray, sides: np.ndarray) -> np.ndarray:
        half = sides[:, None] / 2
        inside = (points + half).clip(0, self.size) - (points - half).clip(0, self.size)
        return inside.prod(axis=1) / sides**2
