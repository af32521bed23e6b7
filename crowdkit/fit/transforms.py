"""Colour, blur and noise. The only module that touches albumentations, and it never moves a pixel."""

import os

import numpy as np

from crowdkit.errors import InputError


class Photometry:
    """Each argument is the probability of that change."""

    def __init__(self, *, colour: float = 0, grey: float = 0, blur: float = 0, noise: float = 0) -> None:
        chances = (colour, grey, blur, noise)
        if not all(0 <= chance <= 1 for chance in chances):
            raise InputError("The settings under data.photometry are probabilities, between 0 and 1.")
        self.changes = None
        if any(chances):
            os.environ["NO_ALBUMENTATIONS_UPDATE"] = "1"  # or its import asks the internet for news
            import albumentations as A

            self.changes = A.Compose(
                [
                    A.ColorJitter((0.75, 1.25), (0.75, 1.25), (0.75, 1.25), (-0.03, 0.03), p=colour),
                    A.ToGray(p=grey),
                    A.GaussianBlur(sigma_limit=(0.3, 1.0), p=blur),
                    A.GaussNoise(std_range=(0.01, 0.04), p=noise),
                ]
            )

    def __call__(self, image: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        if self.changes is None:
            return image
        # Left to its own generator, every loader worker would repeat the same draws.
        self.changes.set_random_seed(int(rng.integers(2**31)))
        return self.changes(image=image)["image"]
