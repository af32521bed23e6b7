"""Finding the size at which a photo's heads are those that a counter knows."""

from collections.abc import Iterator

import numpy as np
from torch import Tensor
from torch.nn import functional as F

from crowdkit.io.results import Count

USUAL_PIXELS = 1_500_000  # a larger image is halved; a smaller one, seldom too close, is cut to a third
SMALLEST_SIDE = 128
SURE = 0.5  # the score from which a point is evidence of the right scale
ENOUGH = 0.8  # of the most evidence at any scale


def pyramid(image: Tensor) -> Iterator[Tensor]:
    """An image of [1, 3, H, W], and ever smaller copies of it."""
    while True:
        yield image
        step = 2 if image[0, 0].numel() > USUAL_PIXELS else 3
        size = [round(side / step) for side in image.shape[2:]]
        if min(size) < SMALLEST_SIDE:
            return
        image = F.interpolate(image, size, mode="bilinear", antialias=True)


def best_level(levels: list[Count]) -> Count:
    """The coarsest of a pyramid's results that is sure of nearly as many heads as any.

    Heads that are too small are missed. Heads that are too large are missed too, or split into unsure points.
    """
    evidence = [np.count_nonzero(level.scores > SURE) for level in levels]
    enough = ENOUGH * max(evidence)
    return next(level for level, sure in zip(levels[::-1], evidence[::-1], strict=True) if sure >= enough)
