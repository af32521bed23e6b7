"""A crowd network's maps for an image of any size."""

import math
from typing import TYPE_CHECKING

import torch
from torch import Tensor
from torch.nn import functional as F

from crowdkit.core.tiling import Span, cut_side, stitch

if TYPE_CHECKING:
    from crowdkit.crowd.network import CountingNetwork

SIDE_MULTIPLE = 16  # the coarsest feature map's stride
CONTEXT = 160  # pixels around each tile; more than VGG's and ResNet-18's receptive fields reach


def tiled_maps(network: "CountingNetwork", image: Tensor, tile: int) -> Tensor:
    """The network's maps, [1, C, ceil(H / stride), ceil(W / stride)], for an image of [1, 3, H, W]."""

    def run(row: Span, column: Span) -> Tensor:
        return network(_pad(image[..., row.seen, column.seen], network.padding_colour))

    # What a tile sees begins and ends where the backbone's windows would in the whole image.
    backbone = network.feature_source
    multiple = SIDE_MULTIPLE if backbone is None else math.lcm(SIDE_MULTIPLE, backbone.side_multiple)
    context = multiple * math.ceil(CONTEXT / multiple)
    rows, columns = (cut_side(side, tile, multiple=multiple, context=context) for side in image.shape[2:])
    return stitch(run, rows, columns, network.stride)


def _pad(window: Tensor, colour: Tensor) -> Tensor:
    height, width = window.shape[-2:]
    padded = (
        F.pad(window.to(colour.device) - colour, (0, -width % SIDE_MULTIPLE, 0, -height % SIDE_MULTIPLE))
        + colour
    )
    return padded.contiguous(memory_format=torch.channels_last)
