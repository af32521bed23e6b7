"""From a backbone's name to a backbone that is known to give the maps that a network needs."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from crowdkit import core
from crowdkit.core import resnet18
from crowdkit.core.arguments import check_arguments, those_taken_by
from crowdkit.core.backbone import FeatureSource, crop_to_image, pad_to_multiple
from crowdkit.core.registry import registered_classes
from crowdkit.core.staged_backbone import StagedBackbone
from crowdkit.core.transformer import Transformer
from crowdkit.errors import InputError, check_choice

Options = dict[str, Any] | None

# Heights and widths of trial images. A counter's are multiples of 16, but not always of 32.
COUNTER_TRIAL = (48, 80)
PERSON_TRIAL = (128, 96)
# The options of a backbone that is built as in the first release: timm's feature maps, without a trial.
LEGACY = {"legacy": True}


def build_backbone(
    name: str, strides: Sequence[int], *, pretrained: bool, options: Options = None
) -> FeatureSource:
    """A backbone for images of any size, whose maps line up with their pixels.

    Args:
        name: That of a registered `FeatureSource`, or of a model of timm.
        options: Further arguments of the registered class, or of `Transformer`.
    """
    source = _construct(name, strides, pretrained, options or {}, transformer_defaults={})
    # Our ResNet-18 needs no trial, and the bundled counter must load fast.
    if not resnet18.is_named(name) and options != LEGACY:
        _try_out(source, name, COUNTER_TRIAL, exact_sizes=True)
    return source


def last_map_backbone(name: str, *, pretrained: bool, last_stride: int, options: Options) -> FeatureSource:
    """A backbone for crops of people, with one map: at stride 32, or at 16 if `last_stride` is 1."""
    check_choice("last_stride", last_stride, (1, 2))

    def construct(stride: int) -> FeatureSource:
        whole_crop = {"window": None, "class_token": True}
        return _construct(name, [stride], pretrained, options or {}, transformer_defaults=whole_crop)

    source = construct(32 if is_staged(name) else 16 * last_stride)
    if isinstance(source, StagedBackbone) and last_stride == 1:
        chain = source.chain()
        if any(link.stride == 32 for link in chain):
            source.stop_last_downsampling(chain)
        else:
            source = construct(16)
    if not resnet18.is_named(name) and options != LEGACY:
        _try_out(source, name, PERSON_TRIAL, exact_sizes=False)  # pooling takes a map of any size
    return source


def is_staged(name: str) -> bool:
    return _class_of(name) is StagedBackbone


def is_transformer(name: str) -> bool:
    return _class_of(name) is Transformer


class RegisteredBackbone(FeatureSource):
    """Those maps of a user's backbone that a network needs.

    Args:
        can_be_pretrained: If not, nothing is frozen, as random weights are not worth keeping.
    """

    def __init__(self, source: FeatureSource, strides: Sequence[int], *, can_be_pretrained: bool) -> None:
        self.indices = [source.strides.index(stride) for stride in strides]
        super().__init__(strides, [source.channels[index] for index in self.indices], **source.normalisation)
        self.source, self.can_be_pretrained = source, can_be_pretrained
        self.side_multiple = max(source.strides)

    def forward(self, images: Tensor) -> list[Tensor]:
        padded = pad_to_multiple(images - self.mean, self.side_multiple) + self.mean
        maps = self.source(padded)
        return [
            crop_to_image(maps[index], images.shape[2:], stride)
            for index, stride in zip(self.indices, self.strides, strict=True)
        ]

    def freeze(self, up_to_stride: int) -> None:
        if self.can_be_pretrained:
            self.source.freeze(up_to_stride)


def _class_of(name: str) -> type:
    is_ours = resnet18.is_named(name)  # the bundled counter loads without plugins and without timm
    if registered := registered_classes("backbone", plugins=not is_ours).get(name):
        return registered
    return Transformer if not is_ours and core.zoo.is_transformer(name) else StagedBackbone


def _construct(
    name: str,
    strides: Sequence[int],
    pretrained: bool,
    options: dict[str, Any],
    transformer_defaults: dict[str, Any],
) -> FeatureSource:
    if options == LEGACY:
        return StagedBackbone(name, strides, pretrained=pretrained, legacy=True)
    cls = _class_of(name)
    if cls is StagedBackbone:
        refuse_options(name, options)
        return StagedBackbone(name, strides, pretrained=pretrained)
    check_arguments(cls, options)
    if cls is Transformer:
        return Transformer(name, strides, pretrained=pretrained, **transformer_defaults | options)
    taken = those_taken_by(cls, {"strides": list(strides), "pretrained": pretrained})
    source = cls(**taken | options)
    if not set(strides) <= set(source.strides):
        raise InputError(
            f"The backbone {name} has feature maps at strides {source.strides}, "
            f"but this network needs {list(strides)}."
        )
    with torch.no_grad():
        _checked_maps(source, name, (2 * max(source.strides), 3 * max(source.strides)), exact_sizes=True)
    return RegisteredBackbone(source, strides, can_be_pretrained="pretrained" in taken)


def refuse_options(name: str, options: Options) -> None:
    if options:
        raise InputError(
            f"In this network, the backbone {name} takes no options. Remove {', '.join(options)}."
        )


def _try_out(source: FeatureSource, name: str, size: tuple[int, int], *, exact_sizes: bool) -> None:
    """Check its maps, and freeze the parameters that they do not depend on, as DDP would wait for those."""
    # A backbone that ends with its last map uses all its layers, so the backward pass can be spared.
    chain = source.chain() if isinstance(source, StagedBackbone) else []
    uses_all = isinstance(source, Transformer) or (bool(chain) and chain[-1].stride == source.strides[-1])
    with torch.set_grad_enabled(not uses_all):
        maps = _checked_maps(source, name, size, exact_sizes=exact_sizes)
        total = torch.stack([level.sum() for level in maps]).sum()
    if total.requires_grad:
        total.backward()
        for parameter in source.parameters():
            parameter.requires_grad_(parameter.grad is not None)
        source.zero_grad()


def _checked_maps(
    source: FeatureSource, name: str, size: tuple[int, int], *, exact_sizes: bool
) -> list[Tensor]:
    height, width = size
    try:
        with source.evaluating():
            maps = source(source.mean.new_zeros(1, 3, height, width))
    except Exception as error:  # the code is timm's or a user's, and can raise anything
        reason = str(error).strip().partition("\n")[0]
        raise InputError(
            f"The backbone {name} must take images of any size, but fails at {width}x{height} px: {reason}\n"
            "Try backbone=resnet18."
        ) from error

    axes = 4 if exact_sizes else 2
    found = [list(level.shape[:axes]) for level in maps]
    expected = [
        [1, channels, height // stride, width // stride][:axes]
        for channels, stride in zip(source.channels, source.strides, strict=True)
    ]
    if found != expected:
        raise InputError(
            f"At {width}x{height} px, the backbone {name} must give a list of maps of the shapes {expected}, "
            f"for the strides {source.strides}. It gives {found}. Try backbone=resnet18."
        )
    return maps
