"""Photo in, count and head positions out."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import partial
from typing import TYPE_CHECKING, cast, overload

import numpy as np
import torch
from torch import Tensor

from crowdkit.core.predictor import Predictor, check_finite
from crowdkit.core.resizing import Resize
from crowdkit.crowd.scale_search import search_scales
from crowdkit.crowd.tiling import tiled_maps
from crowdkit.io.images import ImageSource, read_image, several_images, size_of
from crowdkit.ops.peaks import points_from_density
from crowdkit.structures import Count

if TYPE_CHECKING:
    from crowdkit.crowd.network import CountingNetwork, PointNetwork

LOWEST_SCORE = 0.01  # proposals at or below it are neither ranked nor counted
PAPER_THRESHOLD = 0.5


@dataclass(kw_only=True)
class Counter(Predictor, ABC):
    """Call it with a path, a file's bytes, a PIL image or an RGB array, or with a list of those.

    Attributes:
        tile: An image with a longer side, after the resize, is processed in tiles of at most this side.
        search_scales: Try smaller copies of the image too, and answer from the one that suits its heads.
    """

    kind = "crowd"
    exporter = "crowdkit.crowd.export"

    network: "CountingNetwork" = field(repr=False)
    resize: Resize = field(default_factory=Resize)
    tile: int = 1536
    search_scales: bool = False

    @overload
    def __call__(self, source: ImageSource) -> Count: ...  # type: ignore[overload-overlap]
    @overload
    def __call__(self, source: Iterable[ImageSource]) -> list[Count]: ...
    def __call__(self, source: ImageSource | Iterable[ImageSource]) -> Count | list[Count]:
        images = several_images(source)
        return self._count(cast(ImageSource, source)) if images is None else list(map(self._count, images))

    def _count(self, image: ImageSource) -> Count:
        return self.select(self.propose(image)).found_in(image)

    @torch.inference_mode()
    def propose(self, source: ImageSource) -> Count:
        """Every candidate point, before any threshold."""
        original = read_image(source)
        image = self._prepare(original)
        propose = partial(self._propose_in, original_size=size_of(original))
        return search_scales(image, propose) if self.search_scales else propose(image)

    def maps(self, pixels: np.ndarray) -> Tensor:
        """The network's output, [1, C, H / stride, W / stride], for [H, W, 3] pixels after the resize."""
        return self._maps(self._prepare(pixels))

    def select(self, candidates: Count) -> Count:
        """The candidates that count as people."""
        return candidates

    def _prepare(self, pixels: np.ndarray) -> Tensor:
        shared = np.require(self.resize(pixels), requirements=["C", "W"])  # spares a large copy
        return torch.from_numpy(shared)[None].permute(0, 3, 1, 2)

    def _maps(self, image: Tensor) -> Tensor:
        with self.computing():
            return check_finite(tiled_maps(self.network, image, self.tile))

    def _propose_in(self, image: Tensor, original_size: tuple[int, int]) -> Count:
        found = self._decode(self._maps(image))
        height, width = image.shape[2:]
        points = (found.points * np.divide(original_size, (width, height))).clip(0, original_size)
        order = np.argsort(-found.scores, kind="stable")
        return Count(found.count, points[order].astype(np.float32), found.scores[order], size=original_size)

    @abstractmethod
    def _decode(self, maps: Tensor) -> Count: ...


@dataclass(kw_only=True)
class PointCounter(Counter):
    """Counts the proposals that score above `threshold`. With None, a count head says how many to keep."""

    network: "PointNetwork" = field(repr=False)
    threshold: float | None = None

    def __post_init__(self) -> None:
        if self.threshold is None and not self.network.has_count_head:
            self.threshold = PAPER_THRESHOLD

    def select(self, candidates: Count) -> Count:
        return candidates.surest() if self.threshold is None else candidates.above(self.threshold)

    def _decode(self, maps: Tensor) -> Count:
        proposals = self.network.decode(maps)
        points, scores = proposals.points[0].cpu().numpy(), proposals.scores[0].cpu().numpy()
        if not self.network.has_count_head:
            return Count(len(scores), points, scores).above(LOWEST_SCORE)
        count = min(round(self.network.density(maps).sum().item()), len(scores))
        kept = scores > LOWEST_SCORE
        if kept.sum() < count:
            kept[np.argpartition(-scores, count - 1)[:count]] = True
        return Count(count, points[kept], scores[kept])


@dataclass(kw_only=True)
class DensityCounter(Counter):
    """Sums a density map.

    Attributes:
        cell_offset: Where, in fractions of a cell, the loss placed each cell's mass during training.
    """

    cell_offset: float = 0.5

    def _decode(self, maps: Tensor) -> Count:
        points, scores = points_from_density(maps[0, 0], self.network.stride)
        return Count(maps.sum().item(), points + (self.cell_offset - 0.5) * self.network.stride, scores)
