"""Networks and pretrained weights from timm."""

import difflib
from collections.abc import Sequence
from typing import Any

import timm
import torch
from huggingface_hub import try_to_load_from_cache
from timm.models import EfficientNetFeatures, MobileNetV3Features

from crowdkit.core.ibn import add_instance_norms
from crowdkit.core.registry import registered_classes
from crowdkit.errors import InputError

# The bundled object counter was trained on exactly these weights.
PINNED_COMMITS = {"timm/vit_small_patch14_dinov2.lvd142m": "4610ca143709d58a633b6397a74412c2c3842454"}
IBN_SUFFIX = "_ibn_a"
SWIN = ("swin_transformer", "swin_transformer_v2")
SWIN_WINDOW = 8  # cells. Unlike the usual 7, it divides the maps of crops of 128, 256 or 384 px.


def create_model(name: str, pretrained: bool, **options: Any) -> Any:
    _check_name(name)
    config = timm.get_pretrained_cfg(name) if pretrained else None
    if config and config.hf_hub_id in PINNED_COMMITS:
        options["pretrained_cfg_overlay"] = _pinned_source(config.hf_hub_id)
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
    """A network that returns its maps at `strides`, without the layers after the last."""
    if (plain := _without_ibn(name)) != name:
        if not _is_in(plain, "resnet"):
            raise InputError(f"IBN-a needs a ResNet, such as resnet50{IBN_SUFFIX}, not {plain}.")
        layers = feature_extractor(plain, strides, pretrained)
        add_instance_norms(layers)
        return layers

    available = _feature_strides(name)
    if not set(strides) <= set(available):
        raise InputError(
            f"The backbone {name} has feature maps at strides {sorted(set(available))}, "
            f"but this network needs {list(strides)}. Try backbone=resnet18."
        )
    last_at = {stride: index for index, stride in enumerate(available)}
    options: dict[str, Any] = {"out_indices": [last_at[stride] for stride in strides]}
    if _is_in(name, "vgg") and not pretrained:
        # timm would fill 120 million classifier weights with random numbers, and then drop them.
        options["mlp_ratio"] = 0.001
    if _is_in(name, *SWIN):
        options |= {"window_size": SWIN_WINDOW, "strict_img_size": False, "always_partition": True}
    layers = create_model(name, pretrained, features_only=True, **options)
    if isinstance(layers, EfficientNetFeatures | MobileNetV3Features):  # timm prunes the others
        layers.blocks = layers.blocks[: layers.feature_info.get("stage")[-1]]
    return layers


def side_multiple(name: str, strides: Sequence[int]) -> int:
    """What the sides of the feature extractor's input must be multiples of."""
    name = _without_ibn(name)
    if _is_in(name, *SWIN):
        # With a part of a window at the edge, timm lets opposite edges attend to each other. Crops of
        # people meet that in training too, but a counter would meet it only when it predicts.
        return 32 if 32 in strides else SWIN_WINDOW * max(strides)
    return 32 if _is_in(name, "hrnet") else 1


def is_transformer(name: str) -> bool:
    """Whether it is a plain vision transformer, with all its tokens at one stride."""
    return _without_ibn(name) == name and _is_in(name, "vision_transformer", "deit")


def _pinned_source(repository: str) -> dict[str, str]:
    """The cached file, if there is one. Asked for it, the hub's client would still go online."""
    commit = PINNED_COMMITS[repository]
    cached = try_to_load_from_cache(repository, "model.safetensors", revision=commit)
    return {"file": cached} if isinstance(cached, str) else {"hf_hub_id": f"{repository}@{commit}"}


def _without_ibn(name: str) -> str:
    architecture, dot, tag = name.partition(".")
    return name if timm.is_model(architecture) else architecture.removesuffix(IBN_SUFFIX) + dot + tag


def _is_in(name: str, *families: str) -> bool:
    _check_name(name)
    return timm.models.is_model_in_modules(name, list(families))


def _check_name(name: str) -> None:
    architecture = name.partition(".")[0]
    if not timm.is_model(architecture):
        known = [*registered_classes("backbone"), *timm.list_models()]  # a plugin may add to either
        if architecture not in known:
            closest = difflib.get_close_matches(architecture, known, n=3) or ["resnet18"]
            raise InputError(
                f"There is no backbone called {name!r}. Try {', '.join(closest)}. If it comes from another "
                "package, install that package, or name its module in CROWDKIT_PLUGINS."
            )
    tagged = timm.list_pretrained(f"{architecture}.*")
    if name != architecture and name not in tagged:
        raise InputError(f"timm has no weights called {name!r}. Try {', '.join(tagged or [architecture])}.")


def _feature_strides(name: str) -> list[int]:
    try:
        with torch.device("meta"):  # shapes only
            return create_model(name, False, features_only=True).feature_info.reduction()
    except (RuntimeError, AssertionError, TypeError, AttributeError) as error:
        raise InputError(f"The backbone {name} gives no feature maps. Try backbone=resnet18.") from error
