"""ResNet-18 (He et al., CVPR 2016), with timm's names for its tensors.

The bundled crowd counter is built on it, and importing timm takes longer than counting ten photos.
"""

from collections.abc import Sequence
from typing import ClassVar

from torch import Tensor, nn

from crowdkit.core.backbone import IMAGENET_MEAN, IMAGENET_STD

CHANNELS = {2: 64, 4: 64, 8: 128, 16: 256, 32: 512}  # by stride
_LAST_LAYER = {2: "act1", 4: "layer1", 8: "layer2", 16: "layer3", 32: "layer4"}


def is_named(name: str) -> bool:
    """Whether a backbone's name, with or without a weight tag, stands for this network."""
    return name.partition(".")[0] == "resnet18"


class ResNet18(nn.Module):
    """Returns its maps at `strides`, and has no layers after the last of them."""

    pretrained_cfg: ClassVar = {"mean": IMAGENET_MEAN, "std": IMAGENET_STD}

    def __init__(self, strides: Sequence[int]) -> None:
        super().__init__()
        self.returned = [_LAST_LAYER[stride] for stride in strides]
        self.conv1, self.bn1 = _convolution(3, CHANNELS[2], 7, stride=2)
        self.act1 = nn.ReLU(inplace=True)
        self.maxpool = nn.MaxPool2d(3, 2, padding=1)
        for stride in (stride for stride in CHANNELS if 2 < stride <= max(strides)):
            before, after = CHANNELS[stride // 2], CHANNELS[stride]
            self.add_module(_LAST_LAYER[stride], nn.Sequential(Block(before, after), Block(after, after)))

    def forward(self, features: Tensor) -> list[Tensor]:
        maps = []
        for name, layer in self.named_children():
            features = layer(features)
            if name in self.returned:
                maps.append(features)
        return maps


class Block(nn.Module):
    """Halves the map if it widens it."""

    def __init__(self, before: int, after: int) -> None:
        super().__init__()
        self.conv1, self.bn1 = _convolution(before, after, 3, stride=after // before)
        self.conv2, self.bn2 = _convolution(after, after, 3)
        self.downsample = nn.Sequential(*(_convolution(before, after, 1, stride=2) if after > before else ()))
        nn.init.zeros_(self.bn2.weight)  # an untrained block passes its input on

    def forward(self, features: Tensor) -> Tensor:
        hidden = self.bn1(self.conv1(features)).relu_()
        return self.bn2(self.conv2(hidden)).add_(self.downsample(features)).relu_()


def _convolution(before: int, after: int, side: int, stride: int = 1) -> tuple[nn.Conv2d, nn.BatchNorm2d]:
    convolution = nn.Conv2d(before, after, side, stride, padding=side // 2, bias=False)
    nn.init.kaiming_normal_(convolution.weight, mode="fan_out", nonlinearity="relu")
    return convolution, nn.BatchNorm2d(after)
