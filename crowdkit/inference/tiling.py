"""Running a network over an image of any size in bounded memory."""

import math
from collections.abc import Callable
from itertools import pairwise
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional as F

from crowdkit.networks.base import SIDE_MULTIPLE, CountingNetwork

CONTEXT = 160  # pixels around each tile; more than VGG's and ResNet-18's receptive fields reach


class Span(NamedTuple):
    """Along one axis, a tile answers for the pixels from `start` to `stop`, and sees `first` to `last`."""

    first: int
    start: int
    stop: int
    last: int

    @property
    def seen(self) -> slice:
        return slice(self.first, self.last)

    def own_cells(self, stride: int) -> slice:
        return slice((self.start - self.first) // stride, math.ceil((self.stop - self.first) / stride))


def cut_side(length: int, tile: int, *, multiple: int, context: int) -> list[Span]:
    """The fewest near-equal spans, each beginning where one of the network's cells does."""
    step = multiple * math.ceil(length / math.ceil(length / tile) / multiple)
    return [
        Span(max(0, start - context), start, stop, min(length, stop + context))
        for start, stop in pairwise([*range(0, length, step), length])
    ]


def stitch(run: Callable[[Span, Span], Tensor], rows: list[Span], columns: list[Span], stride: int) -> Tensor:
    """Join the maps, [1, C, H, W], that `run` gives for what each tile sees."""
    strips = [
        torch.cat(
            [run(row, column)[..., row.own_cells(stride), column.own_cells(stride)] for column in columns],
            dim=-1,
        )
        for row in rows
    ]
    return torch.cat(strips, dim=-2)


def tiled_maps(network: CountingNetwork, image: Tensor, tile: int) -> Tensor:
    """The network's maps, [1, C, ceil(H / stride), ceil(W / stride)], for an image of [1, 3, H, W]."""

    def run(row: Span, column: Span) -> Tensor:
        return network(_pad(image[..., row.seen, column.seen], network.backbone.mean))

    rows, columns = (
        cut_side(side, tile, multiple=SIDE_MULTIPLE, context=CONTEXT) for side in image.shape[2:]
    )
    return stitch(run, rows, columns, network.stride)


def _pad(window: Tensor, colour: Tensor) -> Tensor:
    height, width = window.shape[-2:]
    padded = (
        F.pad(window.to(colour.device) - colour, (0, -width % SIDE_MULTIPLE, 0, -height % SIDE_MULTIPLE))
        + colour
    )
    return padded.contiguous(memory_format=torch.channels_last)
