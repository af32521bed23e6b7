"""Photo and example boxes in, count and object positions out."""

from __future__ import annotations

import logging
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NamedTuple, cast, overload

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor

from crowdkit.core.predictor import Predictor, check_finite, stack_images
from crowdkit.core.resizing import Resize, resize_to
from crowdkit.core.tiling import Span, cut_side, stitch
from crowdkit.errors import InputError
from crowdkit.io.images import ImageSource, read_image, several_images, size_of
from crowdkit.objects.scale import (
    checked_boxes,
    in_whole_cells,
    refuse_tiny_examples,
    typical_side,
    working_zoom,
)
from crowdkit.ops.peaks import points_from_density
from crowdkit.structures import Count

if TYPE_CHECKING:
    from crowdkit.objects.network import Example, ExemplarNetwork

CONTEXT_CELLS = 3  # around each tile
MOST_COVER = 0.4  # of its photo, by an example that is used in other photos
MOST_PIXELS = 200_000_000  # at the working size
SLOW_PIXELS = 4_000_000  # an image that is enlarged past this takes long enough to need a word

log = logging.getLogger(__name__)


class Exemplar(NamedTuple):
    """What to count, as marked in one photo."""

    examples: list[Example]
    short_side: float  # of that photo at its working size; other photos are taken to be framed alike


@dataclass(kw_only=True)
class ExemplarCounter(Predictor):
    """Call it with an image and either `boxes` in that image or an `exemplar`.

    An image is a path, a file's bytes, a PIL image or an RGB array. A list of images takes an `exemplar`, or
    a list of boxes for each image.

    Attributes:
        exemplar_side: After `resize`, an image is scaled until its examples' side, in pixels, lies in this
            range. With None the boxes play no part in the scale.
        tile: An image with a longer side, after scaling, is processed in tiles of at most this side.
    """

    kind = "objects"
    prompts = ("boxes",)

    network: ExemplarNetwork = field(repr=False)
    resize: Resize = field(default_factory=Resize)
    exemplar_side: list[float] | None = None
    tile: int = 2048

    @overload
    def __call__(  # type: ignore[overload-overlap]
        self, source: ImageSource, boxes: ArrayLike | None = None, *, exemplar: Exemplar | None = None
    ) -> Count: ...
    @overload
    def __call__(
        self,
        source: Iterable[ImageSource],
        boxes: ArrayLike | None = None,
        *,
        exemplar: Exemplar | None = None,
    ) -> list[Count]: ...
    def __call__(
        self,
        source: ImageSource | Iterable[ImageSource],
        boxes: ArrayLike | None = None,
        *,
        exemplar: Exemplar | None = None,
    ) -> Count | list[Count]:
        if (several := several_images(source)) is None:
            return self._count(cast(ImageSource, source), boxes, exemplar)
        images = list(several)
        pairs = zip(images, _boxes_by_image(boxes, len(images)), strict=True)
        return [self._count(image, its_boxes, exemplar) for image, its_boxes in pairs]

    def _count(self, image: ImageSource, boxes: ArrayLike | None, exemplar: Exemplar | None) -> Count:
        pixels = read_image(image)
        size = size_of(pixels)
        density = self.density(pixels, boxes, exemplar=exemplar)
        points, scores = points_from_density(density, 1)
        order = np.argsort(-scores, kind="stable")
        rows, columns = density.shape
        points = points[order] * np.divide(size, (columns, rows), dtype=np.float32)
        examples = np.empty((0, 4)) if boxes is None else checked_boxes(boxes, *size)
        found = Count(
            density.sum().item(), points, scores[order], noun="objects", size=size, examples=examples
        )
        return found.found_in(image)

    def mark(self, source: ImageSource, boxes: ArrayLike) -> Exemplar:
        """Keep what these (x1, y1, x2, y2) boxes show, to count it in other photos."""
        pixels = read_image(source)
        height, width = pixels.shape[:2]
        if typical_side(checked_boxes(boxes, width, height)) ** 2 > MOST_COVER * width * height:
            raise InputError(
                "The example fills most of its photo, which then says nothing of the objects' size in other "
                "photos. Mark it in a whole photo, framed like those, instead of in a crop."
            )
        with self.computing():
            return self._mark(pixels, boxes)[0]

    def density(
        self, pixels: np.ndarray, boxes: ArrayLike | None = None, *, exemplar: Exemplar | None = None
    ) -> Tensor:
        """Objects per cell of a grid, [H, W], that covers the image."""
        if (boxes is None) == (exemplar is None):
            raise InputError(
                "Say what to count, with either boxes=[(x1, y1, x2, y2)] or an exemplar from mark()."
            )
        with self.computing():
            if exemplar is None:
                exemplar, tiles = self._mark(pixels, boxes)
            else:
                tiles = self._tiles(pixels, exemplar.short_side)
            return check_finite(tiles.density(exemplar.examples))

    def _mark(self, pixels: np.ndarray, given: Any) -> tuple[Exemplar, _Tiles]:
        size = size_of(pixels)
        boxes = checked_boxes(given, *size)
        if not self.trusts_prompts:
            refuse_tiny_examples(boxes)
        short_side = min(size) * working_zoom(size, typical_side(boxes), self.resize, self.exemplar_side)
        tiles = self._tiles(pixels, short_side)
        height, width = tiles.image.shape[2:]
        scaled = boxes * np.tile(np.divide((width, height), size), 2)
        return Exemplar([tiles.describe(box) for box in scaled], short_side), tiles

    def _tiles(self, pixels: np.ndarray, short_side: float) -> _Tiles:
        size = size_of(pixels)
        width, height = in_whole_cells(size, short_side / min(size), self.network.cell)
        if width * height > MOST_PIXELS:
            raise InputError(
                f"For such small objects, this image of {size[0]}x{size[1]} px would be seen at "
                f"{width * height // 10**6} megapixels; the limit is {MOST_PIXELS // 10**6}. "
                "Count it in parts."
            )
        if width * height > max(SLOW_PIXELS, size[0] * size[1]):
            log.warning(
                "The examples are so small that this image of %dx%d px is enlarged to %.0f megapixels. "
                "That can take minutes on a CPU.",
                *size,
                width * height / 1e6,
            )
        return _Tiles(self.network, stack_images([resize_to(pixels, (width, height))]), self.tile)


def _boxes_by_image(boxes: Any, images: int) -> list[Any]:
    if boxes is None:
        return [None] * images
    if (
        isinstance(boxes, list | tuple | np.ndarray)
        and len(boxes) == images
        and all(np.ndim(each) == 2 for each in boxes)
    ):
        return list(boxes)
    if images > 1:
        raise InputError(
            f"There are {images} images, and boxes refer to one. Use exemplar=counter.mark(image, boxes), "
            "or give a list of boxes for each image."
        )
    return [boxes] * images


class _Tiles:
    """An image at its working size. The features of a tile that holds an example are computed only once."""

    def __init__(self, network: ExemplarNetwork, image: Tensor, tile: int) -> None:
        self.network, self.image = network, image
        self.rows, self.columns = (
            cut_side(side, tile, multiple=network.cell, context=CONTEXT_CELLS * network.cell)
            for side in image.shape[2:]
        )
        self.kept: dict[tuple[Span, Span], list[Tensor]] = {}

    def describe(self, box: np.ndarray) -> Example:
        x, y = (box[:2] + box[2:]) / 2
        column = next(span for span in self.columns if span.stop >= x)
        row = next(span for span in self.rows if span.stop >= y)
        self.kept[row, column] = features = self._features(row, column)
        in_tile = box - (column.first, row.first, column.first, row.first)
        return self.network.describe(features, tuple(in_tile.tolist()))

    def density(self, examples: list[Example]) -> Tensor:
        def run(row: Span, column: Span) -> Tensor:
            return self.network(self._window(row, column), self._features(row, column), [examples])

        return stitch(run, self.rows, self.columns, self.network.stride)[0, 0]

    def _features(self, row: Span, column: Span) -> list[Tensor]:
        return self.kept.get((row, column)) or self.network.backbone(self._window(row, column))

    def _window(self, row: Span, column: Span) -> Tensor:
        window = self.image[..., row.seen, column.seen].contiguous(memory_format=torch.channels_last)
        return window.to(self.network.device)
