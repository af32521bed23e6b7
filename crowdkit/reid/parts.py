"""Pooling a feature map into parts of the body (Sun et al., ECCV 2018)."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from crowdkit.errors import check_positive
from crowdkit.ops.resampling import pooling_spans


class PartPooling(nn.Module):
    """[B, C, H, W] to [B, parts, C], by horizontal stripes or by refined part pooling (RPP).

    Attributes:
        part_classifier: With `refinable`, it shares each column of the map among the parts.
        refined: Whether it has taken over from the stripes. It is saved with the weights.
    """

    refined: Tensor

    def __init__(self, channels: int, parts: int, *, refinable: bool) -> None:
        super().__init__()
        check_positive(parts=parts)
        self.parts = parts
        self.part_classifier = nn.Conv2d(channels, parts, 1) if refinable else None
        self.register_buffer("refined", torch.tensor(False))

    def forward(self, maps: Tensor) -> Tensor:
        stripes = pool_stripes(maps, self.parts)
        if self.part_classifier is None:
            return stripes
        shares = self.part_classifier(maps).float().softmax(1).flatten(2)
        # Times the number of parts, a part of average size has the scale of a stripe.
        pooled = shares @ maps.flatten(2).mT * (self.parts / shares.shape[-1])
        return torch.where(self.refined, pooled, stripes)

    def assignments(self, maps: Tensor) -> dict[str, Tensor]:
        """The part of each column, [B, H, W]: its nearest stripe, and the part classifier's choice."""
        stripes = F.normalize(pool_stripes(maps, self.parts), dim=2)
        found = {"nearest stripe": torch.einsum("bpc,bchw->bphw", stripes, maps).argmax(1)}
        if self.part_classifier is not None and self.refined:
            found["refined"] = self.part_classifier(maps).argmax(1)
        return found


def pool_stripes(maps: Tensor, count: int, *, maximum: bool = False) -> Tensor:
    """[B, C, H, W] to [B, count, C]."""
    if maps.shape[2] % count:
        # MPS refuses adaptive pooling into uneven stripes, or gets it wrong.
        stripes = [maps[:, :, rows] for rows in pooling_spans(maps.shape[2], count)]
        return torch.cat([pool_stripes(stripe, 1, maximum=maximum) for stripe in stripes], dim=1)
    if maximum:
        return F.adaptive_max_pool2d(maps, (count, 1))[..., 0].mT
    # Three times as fast as adaptive pooling: the gradient stays channels-last, as the backbone's are.
    return maps.permute(0, 2, 3, 1).unflatten(1, (count, -1)).mean((2, 3))


def reduction(channels: int, width: int) -> nn.Sequential:
    """On pooled vectors, the papers' 1x1 convolution is a linear layer."""
    linear = nn.Linear(channels, width, bias=False)
    nn.init.kaiming_normal_(linear.weight, mode="fan_out")
    return nn.Sequential(linear, nn.BatchNorm1d(width), nn.ReLU())


def each_part(layers: nn.ModuleList, parts: Tensor) -> Tensor:
    """Put part i of [B, parts, C] through layer i."""
    return torch.stack([layer(part) for layer, part in zip(layers, parts.unbind(1), strict=True)], dim=1)


def join_parts(parts: Tensor) -> Tensor:
    """[B, parts, C] to a unit vector in which every part weighs the same."""
    return F.normalize(parts.float(), dim=2).flatten(1) / parts.shape[1] ** 0.5
