"""Networks whose maps shrink stage by stage, such as ResNet, ConvNeXt, Swin and HRNet, as backbones."""

from collections.abc import Iterable, Iterator, Sequence
from copy import deepcopy
from functools import partial
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from crowdkit import core
from crowdkit.core import resnet18
from crowdkit.core.backbone import FeatureSource, crop_to_image, pad_to_multiple


class Link(NamedTuple):
    """A block in a chain of blocks."""

    block: nn.Module
    stride: int  # of its output
    example: Tensor  # an input that it takes


class StagedBackbone(FeatureSource):
    """Layers after the last of its maps are not built.

    Args:
        name: A timm name, with or without a weight tag.
        pretrained: Download the weights that the name stands for.
        legacy: A last stride of 1 only removes strides, even where the map then loses a row and a column.
    """

    def __init__(self, name: str, strides: Sequence[int], *, pretrained: bool, legacy: bool = False) -> None:
        layers: Any  # timm has several kinds of feature extractor
        if resnet18.is_named(name):
            layers, side_multiple = resnet18.ResNet18(strides), 1
            channels = [resnet18.CHANNELS[stride] for stride in strides]
            if pretrained:
                layers.load_state_dict(core.zoo.create_model(name, True).state_dict(), strict=False)
        else:
            layers = core.zoo.feature_extractor(name, strides, pretrained)
            channels, side_multiple = layers.feature_info.channels(), core.zoo.side_multiple(name, strides)
        config = layers.pretrained_cfg
        super().__init__(strides, channels, mean=config["mean"], std=config["std"])
        self.layers, self.side_multiple, self.legacy = layers, side_multiple, legacy
        self.has_tokens = getattr(layers, "output_fmt", None) == "NHWC"
        self.output = TokensToMap() if self.has_tokens else nn.Identity()

    def forward(self, images: Tensor) -> list[Tensor]:
        padded = pad_to_multiple(self.normalise(images), self.side_multiple)
        maps = [self.output(level) for level in self.layers(padded)]
        if self.side_multiple == 1:
            return maps
        return [
            crop_to_image(level, images.shape[2:], stride)
            for level, stride in zip(maps, self.strides, strict=True)
        ]

    def freeze(self, up_to_stride: int) -> None:
        """Stop training the blocks up to that stride, which spares their backward pass."""
        if up_to_stride and (chain := self.chain()):
            for link in chain:
                if link.stride <= up_to_stride:
                    link.block.requires_grad_(False)
        else:
            super().freeze(up_to_stride)

    def chain(self) -> list[Link]:
        """The layers as blocks that each feed the next. It is empty if they do not, as in HRNet."""
        side = 64
        features, chain = self.mean.new_zeros(1, 3, side, side), []
        with torch.no_grad(), self.evaluating():
            for block in _unnest(self.layers.children()):
                try:
                    output = block(features)
                    _, _, cells, _ = output.shape  # a side, wherever the channels are
                except Exception:  # a block that is not meant to be called like this can raise anything
                    return []
                chain.append(Link(block, round(side / cells), features))
                features = output
        return chain

    def without_downsampling(self, link: Link) -> nn.Module:
        """A copy of a block that halves its input, changed to keep the size. It is not dilated."""
        block = deepcopy(link.block)
        _remove_strides(block)
        if self.legacy or _keeps_size(block, link.example):
            return block
        block = deepcopy(link.block)
        block.register_forward_pre_hook(partial(_overlap_patches, has_tokens=self.has_tokens))
        return block

    def stop_last_downsampling(self, chain: list[Link]) -> None:
        """Give the map of the last stage at stride 16 instead of 32."""
        link = next(link for link in chain if link.stride == 32)
        name = next(name for name, layer in self.layers.named_modules() if layer is link.block)
        self.layers.set_submodule(name, self.without_downsampling(link))
        self.strides = [16]


class TokensToMap(nn.Module):
    """[B, H, W, C] to [B, C, H, W]. A stage of Swin leaves it to the next to normalise its tokens."""

    def forward(self, tokens: Tensor) -> Tensor:
        return F.layer_norm(tokens, tokens.shape[3:]).permute(0, 3, 1, 2)


def overlaps_patches(backbone: nn.Module) -> bool:
    """Whether removing its strides was not enough for `without_downsampling`."""
    hooks = (hook for layer in backbone.modules() for hook in layer._forward_pre_hooks.values())
    return any(isinstance(hook, partial) and hook.func is _overlap_patches for hook in hooks)


def _remove_strides(block: nn.Module) -> None:
    for layer in block.modules():
        if isinstance(layer, nn.Conv2d):
            layer.stride = (1, 1)
        elif isinstance(layer, nn.AvgPool2d | nn.MaxPool2d) and layer.stride in (2, (2, 2)):
            layer.kernel_size, layer.stride, layer.padding = (1, 1), (1, 1), (0, 0)


def _keeps_size(block: nn.Module, example: Tensor) -> bool:
    was_training = block.training
    try:
        with torch.no_grad():
            return block.eval()(example).shape[2] == example.shape[2]
    except RuntimeError:  # its paths now disagree about the size
        return False
    finally:
        block.train(was_training)


def _overlap_patches(block: nn.Module, inputs: tuple[Tensor], *, has_tokens: bool) -> Tensor:
    """Cells a, b, c become a, b, b, c, c, c along each side.

    A block that merges patches of 2 x 2 cells, as ConvNeXt's and Swin's do, then meets one at every cell.
    """
    maps = inputs[0].permute(0, 3, 1, 2) if has_tokens else inputs[0]
    doubled = F.pad(F.interpolate(maps, scale_factor=2)[:, :, 1:, 1:], (0, 1, 0, 1), mode="replicate")
    return doubled.permute(0, 2, 3, 1) if has_tokens else doubled


def _unnest(modules: Iterable[nn.Module]) -> Iterator[nn.Module]:
    for module in modules:
        if type(module) is nn.Sequential:
            yield from _unnest(module)
        else:
            yield module
