"""Any timm network as a source of feature maps, picked by stride."""

import difflib
from collections.abc import Sequence

import timm
import torch
from timm.models import EfficientNetFeatures, MobileNetV3Features
from torch import Tensor, nn

from crowdkit.errors import InputError


class Backbone(nn.Module):
    """Takes RGB images in 0-255, of any dtype, and returns one feature map per stride.

    Layers after the last of these maps are not built.

    Args:
        name: A timm name, with or without a weight tag.
        pretrained: Download the weights that the name stands for.
    """

    mean: Tensor
    std: Tensor

    def __init__(self, name: str, strides: Sequence[int], *, pretrained: bool) -> None:
        super().__init__()
        available = _feature_strides(name)
        if not set(strides) <= set(available):
            raise InputError(
                f"The backbone {name} has feature maps at strides {sorted(set(available))}, "
                f"but this network needs {list(strides)}. Try backbone=resnet18."
            )
        last_at = {stride: index for index, stride in enumerate(available)}
        self.layers = _create(name, pretrained, [last_at[stride] for stride in strides])
        if isinstance(self.layers, EfficientNetFeatures | MobileNetV3Features):  # timm prunes the others
            last_stage = self.layers.feature_info.get("stage")[-1]
            self.layers.blocks = self.layers.blocks[:last_stage]
        self.channels: list[int] = self.layers.feature_info.channels()
        for statistic in ("mean", "std"):
            values = 255 * torch.tensor(self.layers.pretrained_cfg[statistic])
            self.register_buffer(statistic, values.view(1, 3, 1, 1))

    def forward(self, images: Tensor) -> list[Tensor]:
        return self.layers((images - self.mean) / self.std)

    def freeze(self, up_to_stride: int) -> None:
        """Stop training the layers up to the last map of that stride, which spares their backward pass."""
        levels = [level for level in self.layers.feature_info.info if level["reduction"] <= up_to_stride]
        if not levels:
            return
        # timm may have flattened the module "features.8" into "features_8".
        last = f"{levels[-1]['module']}.".replace(".", "_")
        names, layers = zip(*self.layers.named_modules(), strict=True)
        end = max(index for index, name in enumerate(names) if f"{name}.".replace(".", "_").startswith(last))
        for layer in layers[: end + 1]:
            for parameter in layer.parameters(recurse=False):
                parameter.requires_grad_(False)


def _feature_strides(name: str) -> list[int]:
    architecture = name.partition(".")[0]
    if not timm.is_model(architecture):
        closest = difflib.get_close_matches(architecture, timm.list_models(), n=3) or ["resnet18"]
        raise InputError(f"timm has no backbone called {name!r}. Try {', '.join(closest)}.")
    tagged = timm.list_pretrained(f"{architecture}.*")
    if name != architecture and name not in tagged:
        raise InputError(f"timm has no weights called {name!r}. Try {', '.join(tagged or [architecture])}.")
    try:
        with torch.device("meta"):  # shapes only
            probe = timm.create_model(name, features_only=True)
    except (RuntimeError, AssertionError) as error:
        raise InputError(f"The backbone {name} gives no feature maps. Try backbone=resnet18.") from error
    if getattr(probe, "output_fmt", "NCHW") != "NCHW":
        raise InputError(f"The backbone {name} does not take images of any size. Try backbone=resnet18.")
    return probe.feature_info.reduction()


def _create(name: str, pretrained: bool, indices: list[int]) -> timm.models.FeatureListNet:
    try:
        return timm.create_model(name, pretrained=pretrained, features_only=True, out_indices=indices)
    except Exception as error:  # the hub's client and timm share no base class
        if not pretrained:
            raise
        reason = str(error).strip().partition("\n")[0]
        raise InputError(
            f"The weights of the backbone {name} could not be downloaded: {reason}\n"
            "Check the connection to huggingface.co, choose another such as backbone=resnet18, "
            "or start from random weights with backbone.pretrained=false."
        ) from error
