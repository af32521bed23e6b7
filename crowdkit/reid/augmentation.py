"""Mirroring, shifting and random erasing (Zhong et al., AAAI 2020) of a person crop."""

from dataclasses import dataclass

import numpy as np

from crowdkit.core.network import MEAN_COLOUR
from crowdkit.errors import InputError, check_non_negative

ERASED_AREA = (0.02, 0.4)
ERASED_ASPECT = (0.3, 1 / 0.3)
ERASING_TRIES = 100


@dataclass(frozen=True, kw_only=True)
class PersonAugmentation:
    """Mirrors half the crops.

    Attributes:
        shift: Move the crop by up to this many pixels each way, over black.
        erasing: The probability that a random box is painted over.
    """

    shift: int
    erasing: float

    def __post_init__(self) -> None:
        check_non_negative(shift=self.shift)
        if not 0 <= self.erasing <= 1:
            raise InputError(f"data.erasing is a probability, between 0 and 1, not {self.erasing}.")

    def __call__(self, image: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        height, width = image.shape[:2]
        padded = np.zeros((height + 2 * self.shift, width + 2 * self.shift, 3), np.uint8)
        inside = np.s_[self.shift : self.shift + height, self.shift : self.shift + width]
        padded[inside] = image[:, ::-1] if rng.random() < 0.5 else image
        top, left = rng.integers(2 * self.shift, size=2, endpoint=True)
        image = padded[top : top + height, left : left + width]
        if rng.random() < self.erasing:
            _erase(image, rng)
        return image


def _erase(image: np.ndarray, rng: np.random.Generator) -> None:
    height, width = image.shape[:2]
    for _ in range(ERASING_TRIES):
        area, aspect = height * width * rng.uniform(*ERASED_AREA), rng.uniform(*ERASED_ASPECT)
        rows, columns = round((area * aspect) ** 0.5), round((area / aspect) ** 0.5)
        if rows < height and columns < width:
            top, left = rng.integers((height - rows, width - columns), endpoint=True)
            image[top : top + rows, left : left + columns] = MEAN_COLOUR
            return
