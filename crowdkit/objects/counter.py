"""Photo and example boxes in, count and object positions out."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor

from crowdkit.core.predictor import Predictor, check_finite, stack_images
from crowdkit.core.resizing import Resize, resize_to
from crowdkit.core.tiling import Span, cut_side, stitch
from crowdkit.errors import InputError
from crowdkit.io.images import ImageSource, read_image
from crowdkit.objects.scale import checked_boxes, in_whole_cells, typical_side, working_zoom
from crowdkit.ops.peaks import points_from_density
from crowdkit.structures import Count

if TYPE_CHECKING:
    from crowdkit.objects.network import Example, ExemplarNetwork

CONTEXT_CELLS = 3  # around each tile
MOST_COVER = 0.4  # of its photo, by an example that is used in other photos
MOST_PIXELS = 200_000_000  # at the working size


class Exemplar(NamedTuple):
    """What to count, as marked in one photo."""

    examples: list[Example]
    short_side: float  # of that photo at its working size; other photos are taken to be framed alike


@dataclass(kw_only=True)
class ExemplarCounter(Predictor):
    """Call it with a path, a PIL image or an RGB array, and either `boxes` in that image or an `exemplar`.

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

    def __call__(
        self, source: ImageSource, boxes: ArrayLike | None = None, *, exemplar: Exemplar | None = None
    ) -> Count:
        pixels = read_image(source)
        density = self.density(pixels, boxes, exemplar=exemplar)
        points, scores = points_from_density(density, 1)
        order = np.argsort(-scores, kind="stable")
        cell_size = np.divide(pixels.shape[1::-1], density.shape[::-1], dtype=np.float32)
        return Count(density.sum().item(), points[order] * cell_size, scores[order])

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
        size = pixels.shape[1], pixels.shape[0]
        boxes = checked_boxes(given, *size)
        short_side = min(size) * working_zoom(size, typical_side(boxes), self.resize, self.exemplar_side)
        tiles = self._tiles(pixels, short_side)
        scaled = boxes * np.tile(np.divide(tiles.image.shape[:1:-1], size), 2)
        return Exemplar([tiles.describe(box) for box in scaled], short_side), tiles

    def _tiles(self, pixels: np.ndarray, short_side: float) -> _Tiles:
        size = pixels.shape[1], pixels.shape[0]
        width, height = in_whole_cells(size, short_side / min(size), self.network.cell)
        if width * height > MOST_PIXELS:
            raise InputError(
                f"For such small objects, this image of {size[0]}x{size[1]} px would be seen at "
                f"{width * height // 10**6} megapixels; the limit is {MOST_PIXELS // 10**6}. "
                "Count it in parts."
            )
        return _Tiles(self.network, stack_images([resize_to(pixels, (width, height))]), self.tile)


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
        column, row = (
            next(span for span in spans if span.stop >= middle)
            for spans, middle in zip((self.columns, self.rows), (box[:2] + box[2:]) / 2, strict=True)
        )
        self.kept[row, column] = features = self._features(row, column)
        return self.network.describe(features, tuple((box - (column.first, row.first) * 2).tolist()))

    def density(self, examples: list[Example]) -> Tensor:
        def run(row: Span, column: Span) -> Tensor:
            return self.network(self._window(row, column), self._features(row, column), [examples])

        return stitch(run, self.rows, self.columns, self.network.stride)[0, 0]

    def _features(self, row: Span, column: Span) -> list[Tensor]:
        return self.kept.get((row, column)) or self.network.backbone(self._window(row, column))

    def _window(self, row: Span, column: Span) -> Tensor:
        window = self.image[..., row.seen, column.seen].contiguous(memory_format=torch.channels_last)
        return window.to(self.network.device)
