"""Photo in, count and head positions out."""

from abc import abstractmethod
from dataclasses import asdict, dataclass, field
from typing import Any

import numpy as np
import torch
from torch import Tensor

from crowdkit.inference.predictor import Predictor, check_finite, stack_images
from crowdkit.inference.resizing import Resize
from crowdkit.inference.tiling import tiled_maps
from crowdkit.io.images import ImageSource, read_image
from crowdkit.io.results import Count
from crowdkit.networks.base import CountingNetwork
from crowdkit.networks.p2pnet import P2PNet
from crowdkit.ops.peaks import points_from_density

LOWEST_SCORE = 0.01  # proposals at or below it are neither ranked nor counted


@dataclass(kw_only=True)
class Counter(Predictor):
    """Call it with a path, a PIL image or an RGB array.

    Attributes:
        tile: An image with a longer side, after the resize, is processed in tiles of at most this side.
    """

    network: CountingNetwork = field(repr=False)
    resize: Resize
    tile: int = 1536

    def __call__(self, source: ImageSource) -> Count:
        return self.select(self.propose(source))

    @torch.inference_mode()
    def propose(self, source: ImageSource) -> Count:
        """Every candidate point, before any threshold."""
        original = read_image(source)
        resized = self.resize(original)
        found = self._decode(self.maps(resized))

        size = np.array(original.shape[1::-1])
        points = (found.points * (size / resized.shape[1::-1])).clip(0, size).astype(np.float32)
        order = np.argsort(-found.scores, kind="stable")
        return Count(found.count, points[order], found.scores[order])

    def maps(self, resized: np.ndarray) -> Tensor:
        """The network's output, [1, C, H / stride, W / stride], for an image that is already resized."""
        with self.computing():
            return check_finite(tiled_maps(self.network, stack_images([resized]), self.tile))

    def select(self, candidates: Count) -> Count:
        """The candidates that count as people."""
        return candidates

    def settings(self) -> dict[str, Any]:
        return {"resize": asdict(self.resize), "tile": self.tile}

    @abstractmethod
    def _decode(self, maps: Tensor) -> Count: ...


@dataclass(kw_only=True)
class PointCounter(Counter):
    """Counts the proposals that score above `threshold`."""

    network: P2PNet
    threshold: float = 0.5

    def select(self, candidates: Count) -> Count:
        return candidates.above(self.threshold)

    def settings(self) -> dict[str, Any]:
        return super().settings() | {"threshold": self.threshold}

    def _decode(self, maps: Tensor) -> Count:
        proposals = self.network.decode(maps)
        points, scores = proposals.points[0].cpu().numpy(), proposals.scores[0].cpu().numpy()
        return Count(len(scores), points, scores).above(LOWEST_SCORE)


@dataclass(kw_only=True)
class DensityCounter(Counter):
    """Sums a density map.

    Attributes:
        cell_offset: Where, in fractions of a cell, the loss placed each cell's mass during training.
    """

    cell_offset: float = 0.5

    def settings(self) -> dict[str, Any]:
        return super().settings() | {"cell_offset": self.cell_offset}

    def _decode(self, maps: Tensor) -> Count:
        points, scores = points_from_density(maps[0, 0], self.network.stride)
        return Count(maps.sum().item(), points + (self.cell_offset - 0.5) * self.network.stride, scores)
