"""Any timm network as a source of feature maps, picked by stride."""

import difflib
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import timm
import torch
from timm.models import EfficientNetFeatures, MobileNetV3Features
from torch import Tensor, nn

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
        available = _feature_strides(name)
        if not set(strides) <= set(available):
            raise InputError(
                f"The backbone {name} has feature maps at strides {sorted(set(available))}, "
                f"but this network needs {list(strides)}. Try backbone=resnet18."
            )
        last_at = {stride: index for index, stride in enumerate(available)}
        indices = [last_at[stride] for stride in strides]
        super().__init__(
            name, create_model(name, pretrained, features_only=True, out_indices=indices), strides
        )
        if isinstance(self.layers, EfficientNetFeatures | MobileNetV3Features):  # timm prunes the others
            last_stage = self.layers.feature_info.get("stage")[-1]
            self.layers.blocks = self.layers.blocks[:last_stage]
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


def check_name(name: str) -> None:
    architecture = name.partition(".")[0]
    if not timm.is_model(architecture):
        closest = difflib.get_close_matches(architecture, timm.list_models(), n=3) or ["resnet18"]
        raise InputError(f"timm has no backbone called {name!r}. Try {', '.join(closest)}.")
    tagged = timm.list_pretrained(f"{architecture}.*")
    if name != architecture and name not in tagged:
        raise InputError(f"timm has no weights called {name!r}. Try {', '.join(tagged or [architecture])}.")


def _feature_strides(name: str) -> list[int]:
    check_name(name)
    try:
        with torch.device("meta"):  # shapes only
            probe: Any = timm.create_model(name, features_only=True)
    except (RuntimeError, AssertionError) as error:
        raise InputError(f"The backbone {name} gives no feature maps. Try backbone=resnet18.") from error
    if getattr(probe, "output_fmt", "NCHW") != "NCHW":
        raise InputError(f"The backbone {name} does not take images of any size. Try backbone=resnet18.")
    return probe.feature_info.reduction()


def create_model(name: str, pretrained: bool, **options: Any) -> Any:
    try:
        return timm.create_model(name, pretrained=pretrained, **options)
    except Exception as error:  # the hub's client and timm share no base class
        if not pretrained:
            raise
        reason = str(error).strip().partition("\n")[0]
        raise InputError(
            f"The weights of the backbone {name} could not be downloaded: {reason}\n"
            "Check the connection to huggingface.co, choose another such as backbone=resnet18, "
            "or start from random weights with backbone.pretrained=false."
        ) from error
