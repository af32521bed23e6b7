"""The predictors again, in tensor operations alone, so that PyTorch can export them."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from crowdkit.inference.counters import Counter, PointCounter
from crowdkit.inference.embedder import Embedder
from crowdkit.networks.base import SIDE_MULTIPLE, CountingNetwork


class PointGraph(nn.Module):
    def __init__(self, counter: PointCounter) -> None:
        super().__init__()
        self.network, self.threshold = counter.network, counter.threshold

    def forward(self, pixels: Tensor, size: Tensor) -> tuple[Tensor, ...]:
        maps = _maps(self.network, pixels)
        proposals = self.network.decode(maps)
        resized = torch.tensor([pixels.shape[3], pixels.shape[2]])
        points, scores = (
            (proposals.points[0] * (size / resized)).clamp(min=0).minimum(size),
            proposals.scores[0],
        )
        if self.threshold is None:
            count = self.network.density(maps).sum().round().clamp(max=scores.shape[0])
        else:
            count = (scores > self.threshold).sum().float()
        surest = scores.argsort(descending=True)[torch.arange(scores.shape[0]) < count]
        return count, points[surest], scores[surest], torch.cat([points, scores[:, None]], dim=1)


class DensityGraph(nn.Module):
    def __init__(self, counter: Counter) -> None:
        super().__init__()
        self.network = counter.network

    def forward(self, pixels: Tensor) -> tuple[Tensor, ...]:
        density = _maps(self.network, pixels)[0, 0]
        return density.sum(), density


class EmbeddingGraph(nn.Module):
    def __init__(self, embedder: Embedder) -> None:
        super().__init__()
        self.network, self.mirror = embedder.network, embedder.mirror

    def forward(self, pixels: Tensor) -> Tensor:
        views = [pixels, pixels.flip(-1)] if self.mirror else [pixels]
        vectors = self.network(torch.cat(views).float()).descriptor
        return vectors.unflatten(0, (len(views), -1)).mean(0)


def _maps(network: CountingNetwork, pixels: Tensor) -> Tensor:
    """As `tiled_maps` with a single tile, in arithmetic that the exporter can reason about."""
    height, width = pixels.shape[2:]
    below, right = (SIDE_MULTIPLE * _cells(side, SIDE_MULTIPLE) - side for side in (height, width))
    colour = network.backbone.mean
    maps = network(F.pad(pixels.float() - colour, (0, right, 0, below)) + colour)
    return maps[..., : _cells(height, network.stride), : _cells(width, network.stride)]


def _cells(length: int, cell: int) -> int:
    return (length + cell - 1) // cell
