"""Running a convolutional network over an image of any size in bounded memory."""

import math
from collections.abc import Iterator
from itertools import pairwise

import torch
from torch import Tensor
from torch.nn import functional as F

from crowdkit.networks.base import SIDE_MULTIPLE, CountingNetwork

CONTEXT = 160  # pixels around each tile; more than VGG's and ResNet-18's receptive fields reach


def tiled_maps(network: CountingNetwork, image: Tensor, tile: int) -> Tensor:
    """The network's maps, [1, C, ceil(H / stride), ceil(W / stride)], for an image of [1, 3, H, W]."""
    stride = network.stride

    def run(top: int, bottom: int, left: int, right: int) -> Tensor:
        above, before = min(top, CONTEXT), min(left, CONTEXT)
        window = image[..., top - above : bottom + CONTEXT, left - before : right + CONTEXT]
        maps = network(_pad(window, network.backbone.mean))[..., above // stride :, before // stride :]
        return maps[..., : math.ceil((bottom - top) / stride), : math.ceil((right - left) / stride)]

    height, width = image.shape[-2:]
    strips = [
        torch.cat([run(*rows, *columns) for columns in _spans(width, tile)], dim=-1)
        for rows in _spans(height, tile)
    ]
    return torch.cat(strips, dim=-2)


def _spans(length: int, tile: int) -> Iterator[tuple[int, int]]:
    """Cut a side into the fewest near-equal spans, at positions where the network's cells begin."""
    step = SIDE_MULTIPLE * math.ceil(length / math.ceil(length / tile) / SIDE_MULTIPLE)
    return pairwise([*range(0, length, step), length])


def _pad(window: Tensor, colour: Tensor) -> Tensor:
    height, width = window.shape[-2:]
    padded = F.pad(window - colour, (0, -width % SIDE_MULTIPLE, 0, -height % SIDE_MULTIPLE)) + colour
    return padded.contiguous(memory_format=torch.channels_last)
