"""Parts that the counting networks share."""

from collections.abc import Sequence
from itertools import pairwise

from torch import Tensor, nn
from torch.nn import functional as F


class Neck(nn.Module):
    """The top-down half of a feature pyramid, returning its finest level only."""

    def __init__(self, channels: Sequence[int], width: int) -> None:
        super().__init__()
        self.laterals = nn.ModuleList(nn.Conv2d(count, width, 1) for count in channels)
        self.output = nn.Conv2d(width, width, 3, padding=1)

    def forward(self, features: list[Tensor]) -> Tensor:
        *finer, merged = (lateral(level) for lateral, level in zip(self.laterals, features, strict=True))
        for level in reversed(finer):
            merged = level + F.interpolate(merged, scale_factor=2)
        return self.output(merged)


def hidden_layers(*channels: int) -> nn.Sequential:
    """3x3 convolutions from each channel count to the next, each followed by a ReLU."""
    layers = nn.Sequential()
    for before, after in pairwise(channels):
        layers.extend([nn.Conv2d(before, after, 3, padding=1), nn.ReLU(inplace=True)])
    return layers
