"""Example boxes, and the size at which they make a network see an image."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from crowdkit.core.resizing import Resize
from crowdkit.errors import InputError

SMALLEST_BOX = 2  # pixels along each side
SMALLEST_EXAMPLE = 4  # pixels along the longer side of a user's box; a benchmark's may be smaller
MOST_BOXES = 100


def checked_boxes(boxes: ArrayLike, width: int, height: int) -> np.ndarray:
    """[K, 4] boxes, their corners in order, cut to an image of that size."""
    try:
        given = np.atleast_2d(np.array(boxes, float))
    except (TypeError, ValueError):
        given = np.empty((0, 0))
    if given.shape[1:] != (4,) or not 1 <= len(given) <= MOST_BOXES or not np.isfinite(given).all():
        raise InputError(f"Give 1 to {MOST_BOXES} boxes of four numbers, as in boxes=[(x1, y1, x2, y2)].")
    corners = np.sort(given.reshape(-1, 2, 2), axis=1)
    inside = corners.clip(0, (width, height))
    for box, sides, seen in zip(given, np.ptp(corners, axis=1), np.ptp(inside, axis=1), strict=True):
        if sides.min() < SMALLEST_BOX:
            problem = f"is under {SMALLEST_BOX} px wide or high"
        elif seen.min() < SMALLEST_BOX or seen.prod() < sides.prod() / 2:
            problem = "lies outside the image, or mostly so"
        else:
            continue
        raise InputError(
            f"The box {','.join(f'{value:g}' for value in box)} {problem}. The image is {width}x{height} px, "
            "and a box is x1,y1,x2,y2 in its pixels, from the top left."
        )
    return inside.reshape(-1, 4)


def refuse_tiny_examples(boxes: np.ndarray) -> None:
    """Such a box shows too little to match, and would have the image enlarged to a hundred times its area."""
    for x1, y1, x2, y2 in boxes:
        if max(x2 - x1, y2 - y1) < SMALLEST_EXAMPLE:
            raise InputError(
                f"The box {x1:g},{y1:g},{x2:g},{y2:g} is under {SMALLEST_EXAMPLE} px, too small to show an "
                "object. Draw it around a whole object, in a photo that shows the objects larger."
            )


def typical_side(boxes: np.ndarray) -> float:
    """The geometric mean of the boxes' widths and heights."""
    return float(np.exp(np.log(boxes[:, 2:] - boxes[:, :2]).mean()))


def working_zoom(size: tuple[int, int], side: float, resize: Resize, sides: Sequence[float] | None) -> float:
    """The zoom of `resize`, changed as little as will bring objects of that side into the range `sides`."""
    zoom = resize.zoom(*size)
    return min(max(zoom, sides[0] / side), sides[1] / side) if sides else zoom


def in_whole_cells(size: tuple[int, int], zoom: float, cell: int) -> tuple[int, int]:
    """Stretching a little to whole cells spares padding, which attention would have to mask."""
    width, height = (cell * max(1, round(length * zoom / cell)) for length in size)
    return width, height
