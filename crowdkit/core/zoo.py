"""Networks and pretrained weights from timm."""

import difflib
from collections.abc import Sequence
from typing import Any

import timm
import torch
from timm.models import EfficientNetFeatures, MobileNetV3Features

from crowdkit.errors import InputError


def create_model(name: str, pretrained: bool, **options: Any) -> Any:
    _check_name(name)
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


def feature_extractor(name: str, strides: Sequence[int], pretrained: bool) -> Any:
    """A convolutional network that returns its maps at `strides`, without the layers after the last."""
    available = _feature_strides(name)
    if not set(strides) <= set(available):
        raise InputError(
            f"The backbone {name} has feature maps at strides {sorted(set(available))}, "
            f"but this network needs {list(strides)}. Try backbone=resnet18."
        )
    last_at = {stride: index for index, stride in enumerate(available)}
    # timm would fill VGG's 120 million classifier weights with random numbers, and then drop them.
    narrow = {"mlp_ratio": 0.001} if _is_in(name, "vgg") and not pretrained else {}
    indices = [last_at[stride] for stride in strides]
    layers = create_model(name, pretrained, features_only=True, out_indices=indices, **narrow)
    if isinstance(layers, EfficientNetFeatures | MobileNetV3Features):  # timm prunes the others
        layers.blocks = layers.blocks[: layers.feature_info.get("stage")[-1]]
    return layers


def is_transformer(name: str) -> bool:
    return _is_in(name, "vision_transformer")


def _is_in(name: str, family: str) -> bool:
    _check_name(name)
    return timm.models.is_model_in_modules(name, [family])


def _check_name(name: str) -> None:
    architecture = name.partition(".")[0]
    if not timm.is_model(architecture):
        closest = difflib.get_close_matches(architecture, timm.list_models(), n=3) or ["resnet18"]
        raise InputError(f"timm has no backbone called {name!r}. Try {', '.join(closest)}.")
    tagged = timm.list_pretrained(f"{architecture}.*")
    if name != architecture and name not in tagged:
        raise InputError(f"timm has no weights called {name!r}. Try {', '.join(tagged or [architecture])}.")


def _feature_strides(name: str) -> list[int]:
    try:
        with torch.device("meta"):  # shapes only
            probe = create_model(name, False, features_only=True)
    except (RuntimeError, AssertionError) as error:
        raise InputError(f"The backbone {name} gives no feature maps. Try backbone=resnet18.") from error
    if getattr(probe, "output_fmt", "NCHW") != "NCHW":
        raise InputError(f"The backbone {name} does not take images of any size. Try backbone=resnet18.")
    return probe.feature_info.reduction()
