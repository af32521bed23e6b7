"""A vision transformer, such as DINOv2, as a frozen source of feature maps."""

import math
from typing import Any

import torch
from torch import Tensor, nn

from crowdkit import core
from crowdkit.core.backbone import FeatureSource
from crowdkit.errors import InputError

MOST_PLAIN_CELLS = 4096  # attention that is not fused takes quadratic memory


class FrozenTransformer(FeatureSource):
    """Returns the patch tokens of `levels` evenly spaced blocks, the last block among them.

    Args:
        from_hub: Download the weights that the name stands for. They never change, so they are left out of
            every file that is saved. Otherwise the weights are random, and saved.
    """

    def __init__(self, name: str, levels: int, *, from_hub: bool) -> None:
        if not core.zoo.is_transformer(name):
            raise InputError(
                f"This network needs a vision transformer, not {name}. Try backbone=dinov2_small."
            )
        initialisation = "skip" if from_hub else ""
        layers = core.zoo.create_model(
            name, from_hub, num_classes=0, dynamic_img_size=True, weight_init=initialisation
        )
        super().__init__(name, layers.requires_grad_(False), [layers.patch_embed.patch_size[0]] * levels)
        self.channels = [layers.embed_dim] * levels
        self.indices = [len(layers.blocks) * (level + 1) // levels - 1 for level in range(levels)]
        if from_hub:
            self.register_state_dict_post_hook(_leave_out_layers)
            self.register_load_state_dict_pre_hook(_keep_layers)

    def forward(self, images: Tensor) -> list[Tensor]:
        cells = [side // self.strides[0] for side in images.shape[2:]]
        # In bfloat16 on a CPU, plain products are twice as fast as the fused attention.
        is_plain = images.is_cpu and torch.is_autocast_enabled("cpu") and math.prod(cells) <= MOST_PLAIN_CELLS
        for block in self.layers.blocks:
            block.attn.fused_attn = not is_plain
        levels = self.layers.forward_intermediates(
            self.normalise(images), self.indices, norm=True, output_fmt="NLC", intermediates_only=True
        )
        return [tokens.unflatten(1, cells).permute(0, 3, 1, 2) for tokens in levels]


def _leave_out_layers(backbone: nn.Module, state: dict[str, Tensor], prefix: str, *_: Any) -> None:
    for name in [name for name in state if name.startswith(f"{prefix}layers.")]:
        del state[name]


def _keep_layers(backbone: FrozenTransformer, state: dict[str, Tensor], prefix: str, *_: Any) -> None:
    state.update(backbone.layers.state_dict(prefix=f"{prefix}layers."))
