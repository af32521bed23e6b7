"""The size at which a model sees an image."""

from dataclasses import dataclass

import numpy as np
from PIL import Image

from crowdkit.errors import InputError
from crowdkit.io.images import size_of

MOST_ENLARGEMENT = 4  # for the sake of a short side; a thin strip would otherwise grow without bound


@dataclass(frozen=True)
class Resize:
    """Scale by `factor`, then keep the sides within the limits. The aspect ratio stays; upper limits win."""

    factor: float = 1.0
    min_short_side: int | None = None
    max_short_side: int | None = None
    max_long_side: int | None = None

    def __post_init__(self) -> None:
        if any(value is not None and value <= 0 for value in vars(self).values()):
            raise InputError(f"A resize needs positive numbers, not {self}.")

    def zoom(self, width: int, height: int) -> float:
        short, long = sorted((width, height))
        scale = max(self.factor, min((self.min_short_side or 0) / short, MOST_ENLARGEMENT))
        return min(scale, (self.max_short_side or np.inf) / short, (self.max_long_side or np.inf) / long)

    def size(self, width: int, height: int) -> tuple[int, int]:
        scale = self.zoom(width, height)
        return max(1, round(width * scale)), max(1, round(height * scale))

    def __call__(self, image: np.ndarray) -> np.ndarray:
        return resize_to(image, self.size(*size_of(image)))

    def __str__(self) -> str:
        limits = [f"{name} {value}" for name, value in vars(self).items() if value not in (None, 1)]
        return ", ".join(limits).replace("_", " ") or "native size"


def resize_to(image: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    """Stretch [H, W, 3] pixels to that width and height."""
    if size == size_of(image):
        return image
    return np.array(Image.fromarray(image).resize(size, Image.Resampling.BICUBIC))
