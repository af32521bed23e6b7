"""Any timm network as a source of feature maps, picked by stride."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import torch
from torch import Tensor, nn

from crowdkit import core
from crowdkit.core import resnet18
from crowdkit.errors import InputError


class FeatureSource(nn.Module):
    """Takes RGB images in 0-255, of any dtype, and returns a feature map for each of `strides`."""

    layers: Any  # timm has several kinds of feature extractor
    channels: list[int]
    mean: Tensor
    std: Tensor

    def __init__(self, name: str, layers: Any, strides: Sequence[int]) -> None:
        super().__init__()
        self.name, self.layers, self.strides = name, layers, list(strides)
        for statistic in ("mean", "std"):
            values = 255 * torch.tensor(layers.pretrained_cfg[statistic])
            self.register_buffer(statistic, values.view(1, 3, 1, 1))

    def normalise(self, images: Tensor) -> Tensor:
        return (images - self.mean) / self.std

    def freeze(self, up_to_stride: int) -> None:
        """Stop training the blocks up to that stride, which spares their backward pass."""


class Backbone(FeatureSource):
    """A convolutional network. Layers after the last of its maps are not built.

    Args:
        name: A timm name, with or without a weight tag.
        pretrained: Download the weights that the name stands for.
    """

    def __init__(self, name: str, strides: Sequence[int], *, pretrained: bool) -> None:
        if name.partition(".")[0] == "resnet18":
            super().__init__(name, resnet18.ResNet18(strides), strides)
            self.channels = [resnet18.CHANNELS[stride] for stride in strides]
            if pretrained:
                self.layers.load_state_dict(core.zoo.create_model(name, True).state_dict(), strict=False)
        else:
            super().__init__(name, core.zoo.feature_extractor(name, strides, pretrained), strides)
            self.channels = self.layers.feature_info.channels()

    def forward(self, images: Tensor) -> list[Tensor]:
        return self.layers(self.normalise(images))

    def freeze(self, up_to_stride: int) -> None:
        if up_to_stride:
            for block, stride in self.blocks():
                if stride <= up_to_stride:
                    block.requires_grad_(False)

    def blocks(self) -> list[tuple[nn.Module, int]]:
        """The layers as a chain of blocks, each with the stride of its output."""
        side, was_training = 64, self.training
        features, chain = self.mean.new_zeros(1, 3, side, side), []
        self.eval()
        for block in _unnest(self.layers.children()):
            try:
                with torch.no_grad():
                    features = block(features)
                chain.append((block, round(side / features.shape[-1])))
            except (RuntimeError, TypeError, AttributeError) as error:
                raise InputError(
                    f"The backbone {self.name} is not a plain chain of blocks, as freezing and "
                    "re-identification need. Try backbone=resnet18, or optim.freeze_stride=0."
                ) from error
        self.train(was_training)
        return chain


def stop_downsampling(block: nn.Module) -> None:
    """Make a block keep the size of its input, without dilating it."""
    for layer in block.modules():
        if isinstance(layer, nn.Conv2d):
            layer.stride = (1, 1)
        elif isinstance(layer, nn.AvgPool2d | nn.MaxPool2d) and layer.stride in (2, (2, 2)):
            layer.kernel_size, layer.stride, layer.padding = 1, 1, 0


def _unnest(modules: Iterable[nn.Module]) -> Iterator[nn.Module]:
    for module in modules:
        if type(module) is nn.Sequential:
            yield from _unnest(module)
        else:
            yield module
