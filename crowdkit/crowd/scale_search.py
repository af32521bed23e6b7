"""Finding the size at which a photo's heads are those that a counter knows."""

from collections.abc import Callable

from torch import Tensor
from torch.nn import functional as F

from crowdkit.structures import Count

USUAL_PIXELS = 1_500_000  # the next copy of a larger image has half its side; of any other, a third
SMALLEST_SIDE = 128
CROWD = 50  # the search ends once an image of usual size shows this many sure heads
SURE = 0.5  # the score from which a point is evidence of the right scale


def search_scales(image: Tensor, count: Callable[[Tensor], Count]) -> Count:
    """Count ever smaller copies of an image of [1, 3, H, W], and take the one with the most sure heads.

    Heads that are too small are missed, and so are those that are too large or, being enlarged, blurred.
    """
    best, most = None, -1
    while True:
        found = count(image)
        sure = int((found.surest().scores > SURE).sum())
        if best is None or sure > most:
            best, most = found, sure
        is_usual = image[0, 0].numel() <= USUAL_PIXELS
        size = [round(side / (3 if is_usual else 2)) for side in image.shape[2:]]
        if min(size) < SMALLEST_SIDE or (is_usual and sure >= CROWD):
            return best
        image = F.interpolate(image, size, mode="bilinear", antialias=True)
