"""Laying sprites over each other, and finding what stays visible of each."""

from typing import NamedTuple

import cv2
import numpy as np
from scipy import ndimage

COUNTED_FROM = 0.25  # the visible share of an object from which it gets a dot
EXEMPLAR_FROM = 0.75  # and a box


class Labels(NamedTuple):
    points: np.ndarray  # [N, 2]
    boxes: np.ndarray  # [K, 4]


class Canvas:
    """`shadow` is the darkness of the shadow that each sprite casts."""

    def __init__(self, pixels: np.ndarray, shadow: float) -> None:
        self.pixels, self.shadow = pixels, shadow
        self.owners = np.zeros(pixels.shape[:2], np.int32)  # the sprite on top, counting from 1
        self.areas: list[float] = []
        self.categories: list[int | None] = []

    def paste(
        self, sprite: np.ndarray, centre: np.ndarray, stretch: np.ndarray, angle: float, category: int | None
    ) -> None:
        """`stretch` scales the sprite's x and y, or mirrors it if negative, before it is turned."""
        size = np.array(sprite.shape[1::-1])
        matrix = cv2.getRotationMatrix2D((0, 0), angle, 1)[:, :2] * stretch
        blur = 0.1 * np.sqrt(abs(size * stretch).prod())
        reach = abs(matrix) @ size / 2 + 2.5 * blur
        left, top = corner = np.maximum(centre - reach, 0).astype(int)
        right, bottom = np.minimum(centre + reach, self.owners.shape[::-1]).astype(int)
        if right <= left or bottom <= top:
            return
        shift = centre - corner - 0.5 - matrix @ (size - 1) / 2
        opaque = np.dstack([sprite[..., :3] * sprite[..., 3:], sprite[..., 3]])
        layer = cv2.warpAffine(opaque, np.column_stack([matrix, shift]), (right - left, bottom - top))
        opacity, window = layer[..., 3], np.s_[top:bottom, left:right]
        shade = cv2.blur(opacity, (int(3 * blur) + 1,) * 2, anchor=(int(1.5 * blur), int(2.5 * blur)))
        self.pixels[window] *= ((1 - opacity) * (1 - self.shadow * shade))[..., None]
        self.pixels[window] += layer[..., :3]
        self.areas.append(sprite[..., 3].sum() * abs(stretch.prod()))
        self.categories.append(category)
        self.owners[window][opacity > 0.5] = len(self.areas)

    def labels(self) -> dict[int, Labels]:
        """By category: a dot in the middle of each object's visible part, and boxes for the clearest."""
        found: dict[int, tuple[list, list]] = {c: ([], []) for c in self.categories if c is not None}
        for index, window in enumerate(ndimage.find_objects(self.owners)):
            if window is None or (category := self.categories[index]) is None:
                continue
            (rows, columns), (points, boxes) = window, found[category]
            y, x = np.nonzero(self.owners[window] == index + 1)
            if len(x) >= COUNTED_FROM * self.areas[index]:
                points.append((columns.start + x.mean() + 0.5, rows.start + y.mean() + 0.5))
            if len(x) >= EXEMPLAR_FROM * self.areas[index] and min(np.ptp(x), np.ptp(y)) >= 3:
                boxes.append((columns.start, rows.start, columns.stop, rows.stop))
        return {
            category: Labels(
                np.array(points, np.float32).reshape(-1, 2), np.array(boxes, np.float32).reshape(-1, 4)
            )
            for category, (points, boxes) in found.items()
        }
