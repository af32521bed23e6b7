"""Classes of objects: what their members share, and how much they differ."""

from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np
from numpy.random import Generator

from crowdkit.datasets.synthetic.scenes.sprites import draw_card, draw_solid, read_cutout
from crowdkit.datasets.synthetic.scenes.textures import noise, turn_hue

SIDES = (24, 60)  # the range of a class's typical side (the root of its box's area), in pixels
CARD_SHARE = 0.17  # of the classes that are not cut-outs


class ObjectClass:
    """Class `number` shows that picture of `artwork`; past the last picture, classes are drawn."""

    def __init__(self, number: int, artwork: Sequence[Path]) -> None:
        self.number, self.artwork = number, artwork
        rng = np.random.default_rng([0, number])
        self.side = np.exp(rng.uniform(*np.log(SIDES)))
        self.is_card = number >= len(artwork) and rng.random() < CARD_SHARE
        self.hue_spread = rng.choice([3, 12, 30, 180], p=[0.35, 0.25, 0.15, 0.25])  # degrees
        self.tumbles = rng.random() < (0.25 if self.is_card else 0.65)

    def members(self, rng: Generator, count: int) -> list[np.ndarray]:
        """Sprites of that many individuals."""
        cutout = read_cutout(self.artwork[self.number]) if self.number < len(self.artwork) else None
        sprites = [self._draw(rng) if cutout is None else _distort(cutout, rng) for _ in range(count)]
        for sprite in sprites:
            rgb = turn_hue(np.ascontiguousarray(sprite[..., :3]), rng.normal(0, self.hue_spread))
            sprite[..., :3] = rgb ** np.exp(rng.normal(0, 0.1 + self.hue_spread / 500))
        return sprites

    def _draw(self, rng: Generator) -> np.ndarray:
        kind = np.random.default_rng([1, self.number])
        if not self.is_card:
            return draw_solid(kind, rng)
        if self.artwork:
            return draw_card(kind, rng, read_cutout(self.artwork[int(rng.integers(len(self.artwork)))]))
        return draw_card(kind, rng, draw_solid(rng, rng))


def _distort(cutout: np.ndarray, rng: Generator) -> np.ndarray:
    """Bend and mottle a picture, as no two real objects are copies of each other."""
    height, width = cutout.shape[:2]
    rows, columns = np.mgrid[:height, :width].astype(np.float32)
    bend = rng.uniform(0, 0.04)
    x, y = (
        axis + bend * size * noise(rng, height, width, 3, 3)
        for axis, size in ((columns, width), (rows, height))
    )
    bent = cv2.remap(cutout, x, y, cv2.INTER_LINEAR)
    bent[..., :3] *= 1 + 0.08 * noise(rng, height, width, 4, 4)[..., None]
    return bent.clip(0, 1)
