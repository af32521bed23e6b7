"""Plain vision transformers, such as DINOv2, as backbones: one that is trained, and one that stays frozen."""

import math
from collections.abc import Sequence
from contextlib import AbstractContextManager
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from torch.nn.attention import SDPBackend, sdpa_kernel

from crowdkit import core
from crowdkit.core.backbone import FeatureSource, cell_count, crop_to_image, pad_to_multiple
from crowdkit.errors import InputError
from crowdkit.ops.resampling import resize_bicubic

PATCH = 16  # pixels
THIRDS = {4: 1, 8: 2, 16: 3, 32: 3}  # by stride, the thirds of the blocks that come before that map
MOST_PLAIN_CELLS = 4096  # attention that is not fused takes quadratic memory


class Transformer(FeatureSource):
    """Its thirds stand for a convolutional network's stages of strides 4, 8 and 16.

    Patches of another size are resampled to 16 px. A learned layer spreads each token over a finer map.

    Args:
        depth: Use only this many blocks.
        window: Attend within squares of this side in pixels, so that time grows only with the image's area.
            With None, attend across the whole image.
        class_token: Join the class token to every cell, if there is one.
    """

    def __init__(
        self,
        name: str,
        strides: Sequence[int],
        *,
        pretrained: bool,
        depth: int | None = None,
        window: int | None = 128,
        class_token: bool = False,
    ) -> None:
        if window is not None and (not isinstance(window, int) or window < PATCH or window % PATCH):
            raise InputError(f"A transformer's window must be a multiple of {PATCH} px, not {window}.")
        layers = _create_transformer(name, pretrained)
        depth = len(layers.blocks) if depth is None else depth
        if not isinstance(depth, int) or not 1 <= depth <= len(layers.blocks):
            raise InputError(f"The depth of {name} must be from 1 to {len(layers.blocks)}, not {depth}.")
        layers.prune_intermediate_layers([depth - 1])
        layers.attn_pool = None
        if isinstance(layers.norm, nn.Identity):  # some normalise only after pooling
            layers.norm = nn.LayerNorm(layers.embed_dim)

        self.joins_class_token = class_token and layers.has_class_token
        width = layers.embed_dim * (2 if self.joins_class_token else 1)
        factors = [max(1, PATCH // stride) for stride in strides]
        config = layers.pretrained_cfg
        channels = [width // factor for factor in factors]
        super().__init__(strides, channels, mean=config["mean"], std=config["std"])
        self.layers, self.window, self.side_multiple = layers, window, window or PATCH
        self.depths = {stride: math.ceil(thirds * depth / 3) for stride, thirds in THIRDS.items()}
        self.position_grid = layers.patch_embed.grid_size
        layers.patch_embed.set_input_size(patch_size=PATCH)
        self.spread = nn.ModuleList(
            nn.ConvTranspose2d(width, width // factor, factor, factor) if factor > 1 else nn.Identity()
            for factor in factors
        )

    def forward(self, images: Tensor) -> list[Tensor]:
        tokens, maps, done = self.embed(images), [], 0
        for stride, spread in zip(self.strides, self.spread, strict=True):
            tokens = run_blocks(self.layers.blocks[done : self.depths[stride]], tokens)
            done = self.depths[stride]
            level = spread(self.as_map(self.layers.norm(tokens), images))
            maps.append(F.avg_pool2d(level, 2, ceil_mode=True) if stride == 32 else level)
        return maps

    def embed(self, images: Tensor) -> Tensor:
        """[B * windows, tokens, C]: the class and register tokens of each window, and then its patches."""
        layers = self.layers
        patches = layers.patch_embed(pad_to_multiple(self.normalise(images), self.side_multiple))
        if self.window:
            side = self.window // PATCH
            patches = patches.unflatten(2, (-1, side)).unflatten(1, (-1, side)).transpose(2, 3).flatten(0, 2)

        leading = layers.pos_embed.shape[1] - math.prod(self.position_grid)
        positions = layers.pos_embed[0, leading:].T.unflatten(1, self.position_grid)
        positions = resize_bicubic(positions, *patches.shape[1:3]).permute(1, 2, 0)
        tokens = (patches + positions).flatten(1, 2)
        learned = [getattr(layers, name, None) for name in ("cls_token", "dist_token", "reg_token")]
        if layers.num_prefix_tokens:
            prefix = torch.cat([token for token in learned if token is not None], dim=1)
            prefix = prefix + layers.pos_embed[:, :leading] if leading else prefix
            tokens = torch.cat([prefix.expand(tokens.shape[0], -1, -1), tokens], dim=1)
        return layers.norm_pre(tokens)

    def as_map(self, tokens: Tensor, images: Tensor) -> Tensor:
        """From the layout of `embed` to [B, C, H / 16, W / 16]."""
        cells = tokens[:, self.layers.num_prefix_tokens :]
        if self.joins_class_token:
            cells = torch.cat([tokens[:, :1].expand_as(cells), cells], dim=2)
        rows, columns = (cell_count(side, self.side_multiple) for side in images.shape[2:])
        side = self.side_multiple // PATCH
        cells = cells.reshape(images.shape[0], rows, columns, side, side, cells.shape[2]).transpose(2, 3)
        maps = cells.flatten(3, 4).flatten(1, 2).permute(0, 3, 1, 2)
        return crop_to_image(maps, images.shape[2:], PATCH)

    def freeze(self, up_to_stride: int) -> None:
        """Stride 2 is the embedding of the patches. The layers that spread the tokens are always trained."""
        if up_to_stride >= PATCH:
            self.layers.requires_grad_(False)
        elif up_to_stride >= 2:
            frozen = max(
                (depth for stride, depth in self.depths.items() if stride <= up_to_stride), default=0
            )
            self.layers.blocks[:frozen].requires_grad_(False)
            for name, parameter in self.layers.named_parameters():
                if not name.startswith(("blocks.", "norm.")):
                    parameter.requires_grad_(False)


class FrozenTransformer(FeatureSource):
    """Returns the patch tokens of `levels` evenly spaced blocks, the last block among them.

    Args:
        pretrained: Download the weights that the name stands for. Otherwise they are random.
        from_hub: Download them whenever the network is built, and leave them out of every file that is saved.
    """

    def __init__(self, name: str, levels: int, *, pretrained: bool, from_hub: bool) -> None:
        if not core.zoo.is_transformer(name):
            raise InputError(
                f"This network needs a vision transformer, not {name}. Try backbone=dinov2_small."
            )
        layers = _create_transformer(name, pretrained or from_hub)
        patch, config = layers.patch_embed.patch_size[0], layers.pretrained_cfg
        super().__init__(
            [patch] * levels, [layers.embed_dim] * levels, mean=config["mean"], std=config["std"]
        )
        self.layers = layers.requires_grad_(False)
        self.indices = [len(layers.blocks) * (level + 1) // levels - 1 for level in range(levels)]
        if len(layers.blocks) < levels:
            raise InputError(f"This network needs a transformer of at least {levels} blocks, not {name}.")
        if from_hub:
            self.register_state_dict_post_hook(_leave_out_layers)
            self.register_load_state_dict_pre_hook(_keep_layers)

    def forward(self, images: Tensor) -> list[Tensor]:
        cells = [side // self.strides[0] for side in images.shape[2:]]
        _choose_attention(self.layers.blocks, math.prod(cells), images.is_cpu)
        with attention_for_any_shape():
            levels = self.layers.forward_intermediates(
                self.normalise(images), self.indices, norm=True, output_fmt="NLC", intermediates_only=True
            )
        return [tokens.unflatten(1, cells).permute(0, 3, 1, 2) for tokens in levels]

    def freeze(self, up_to_stride: int) -> None:
        """All of it is frozen already."""


def run_blocks(blocks: nn.Module, tokens: Tensor) -> Tensor:
    _choose_attention(blocks, tokens.shape[1], tokens.is_cpu)
    return blocks(tokens)


def attention_for_any_shape() -> AbstractContextManager[Any]:
    """Leave out cuDNN's attention, which builds a plan for every new number of tokens."""
    return sdpa_kernel(
        [SDPBackend.FLASH_ATTENTION, SDPBackend.EFFICIENT_ATTENTION, SDPBackend.MATH, SDPBackend.OVERRIDEABLE]
    )


def _create_transformer(name: str, pretrained: bool) -> Any:
    initialisation = "skip" if pretrained else ""
    return core.zoo.create_model(
        name, pretrained, num_classes=0, dynamic_img_size=True, weight_init=initialisation
    )


def _choose_attention(blocks: nn.Module, token_count: int, is_cpu: bool) -> None:
    """In bfloat16 on a CPU, plain products are twice as fast as the fused attention."""
    is_plain = is_cpu and torch.is_autocast_enabled("cpu") and token_count <= MOST_PLAIN_CELLS
    for layer in blocks.modules():
        if hasattr(layer, "fused_attn"):
            vars(layer)["fused_attn"] = not is_plain


def _leave_out_layers(backbone: nn.Module, state: dict[str, Tensor], prefix: str, *_: Any) -> None:
    for name in [name for name in state if name.startswith(f"{prefix}layers.")]:
        del state[name]


def _keep_layers(backbone: FrozenTransformer, state: dict[str, Tensor], prefix: str, *_: Any) -> None:
    state.update(backbone.layers.state_dict(prefix=f"{prefix}layers."))
