"""P2PNet (Song et al., ICCV 2021): a score and an offset for each of a grid of reference points."""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from crowdkit.core.backbone_factory import Options, build_backbone
from crowdkit.core.layers import Neck, hidden_layers
from crowdkit.core.registry import register
from crowdkit.crowd.network import PointNetwork, Proposals
from crowdkit.errors import InputError, check_choice

PYRAMID_STRIDES = (4, 8, 16)  # P3, P4, P5
FIRST_COUNT_LOGIT = -2.0  # about 0.1 people per cell


@register("p2pnet")
class P2PNet(PointNetwork):
    """The defaults are the paper's network.

    Args:
        stride: Pixels per cell.
        points_per_cell: Reference points in each cell.
        layout: "grid" spreads them evenly over the cell; "centre" stacks them at its centre.
        width: Channels of the neck and the heads.
        offset_scale: Pixels per unit of the regression head's output.
        person_prior: The score that every proposal starts with.
        count_head: Add a third head, which the paper has not, for the number of people in each cell.
    """

    within_cell: Tensor

    def __init__(
        self,
        *,
        backbone: str = "vgg16.tv_in1k",
        pretrained: bool = False,
        backbone_options: Options = None,
        stride: int = 8,
        points_per_cell: int = 4,
        layout: str = "grid",
        width: int = 256,
        offset_scale: float = 100.0,
        person_prior: float = 0.5,
        count_head: bool = False,
    ) -> None:
        super().__init__()
        check_choice("stride", stride, PYRAMID_STRIDES)
        check_choice("layout", layout, ("grid", "centre"))
        if points_per_cell < 1 or not 0 < person_prior < 1:
            raise InputError("points_per_cell must be at least 1, and person_prior between 0 and 1.")
        self.stride = stride
        self.offset_scale = offset_scale
        strides = PYRAMID_STRIDES[PYRAMID_STRIDES.index(stride) :]
        self.backbone = build_backbone(backbone, strides, pretrained=pretrained, options=backbone_options)
        self.neck = Neck(self.backbone.channels, width)

        offsets, logits = (nn.Conv2d(width, 2 * points_per_cell, 3, padding=1) for _ in range(2))
        assert logits.bias is not None
        logits.bias.data[1::2] += math.log(person_prior / (1 - person_prior))
        self.regression = hidden_layers(width, width, width).append(offsets)
        self.classification = hidden_layers(width, width, width).append(logits)
        self.counting = hidden_layers(width, width).append(nn.Conv2d(width, 1, 1)) if count_head else None
        self.register_buffer("within_cell", stride * _spread(points_per_cell, layout), persistent=False)

    def forward(self, images: Tensor) -> Tensor:
        features = self.neck(self.backbone(images))
        heads = [self.regression, self.classification]
        if self.counting is not None:
            heads.append(self.counting)
        return torch.cat([head(features) for head in heads], dim=1).float()

    @property
    def has_count_head(self) -> bool:
        return self.counting is not None

    def density(self, maps: Tensor) -> Tensor:
        return F.softplus(maps[:, -1:] + FIRST_COUNT_LOGIT)

    def decode(self, maps: Tensor) -> Proposals:
        rows, columns = maps.shape[-2:]
        proposed = maps[:, : 4 * len(self.within_cell)]
        offsets, logits = proposed.permute(0, 2, 3, 1).unflatten(-1, (2, -1, 2)).unbind(-3)
        corners = self.stride * _lattice(rows, columns, maps.device)
        points = corners[:, :, None] + self.within_cell + self.offset_scale * offsets
        return Proposals(points.flatten(1, 3), logits.flatten(1, 3))


def _spread(count: int, layout: str) -> Tensor:
    """[count, 2] positions in the unit cell; a grid is as square as `count` allows, and wider than tall."""
    if layout == "centre":
        return torch.full((count, 2), 0.5)
    rows = max(r for r in range(1, math.isqrt(count) + 1) if count % r == 0)
    columns = count // rows
    return (_lattice(rows, columns).flatten(0, 1) + 0.5) / torch.tensor([columns, rows])


def _lattice(rows: int, columns: int, device: torch.device | None = None) -> Tensor:
    """[rows, columns, 2], holding (column, row)."""
    x, y = (torch.arange(length, device=device) for length in (columns, rows))
    return torch.stack(torch.meshgrid(x, y, indexing="xy"), dim=-1)
