"""LaoNet (Lin, Hong and Wang, 2021): an image's tokens attend to those under an example box."""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from torch.nn.utils.rnn import pad_sequence

from crowdkit.core.backbone_factory import Options, build_backbone, is_transformer, refuse_options
from crowdkit.core.layers import hidden_layers
from crowdkit.core.registry import register
from crowdkit.core.transformer import FrozenTransformer, attention_for_any_shape
from crowdkit.errors import InputError, check_choice
from crowdkit.objects.network import Example, ExemplarNetwork
from crowdkit.ops.resampling import average_pool
from crowdkit.ops.upload import upload

HEADS = 4
ROUNDS = 2
LARGEST_EXAMPLE = 16  # cells along a side; a larger box is pooled down
FIRST_DENSITY = 0.01  # a positive start keeps the last ReLU alive


@register("laonet")
class LaoNet(ExemplarNetwork):
    """The defaults are the paper's network.

    Args:
        from_hub: For a transformer as backbone, which stays frozen: see `FrozenTransformer`.
        width: Channels of a token. Features of another width are projected to it.
        image_attention, exemplar_attention: Self-attention within each set of tokens.
        scale_aggregation: Take an example's tokens from the last two feature maps, not from the last alone.
        image_positions: Add a position code to the image's tokens too.
        activation: "relu" or "softplus": what makes the output non-negative.
    """

    def __init__(
        self,
        *,
        backbone: str = "vgg16.tv_in1k",
        pretrained: bool = False,
        backbone_options: Options = None,
        from_hub: bool = False,
        width: int = 512,
        dropout: float = 0.1,
        image_attention: bool = True,
        exemplar_attention: bool = True,
        scale_aggregation: bool = True,
        image_positions: bool = True,
        activation: str = "relu",
    ) -> None:
        super().__init__()
        check_choice("activation", activation, ("relu", "softplus"))
        if width < 8 or width % 8:
            raise InputError(f"width must be a multiple of 8, such as 512, not {width}.")
        levels = 2 if scale_aggregation else 1
        if is_transformer(backbone):
            refuse_options(backbone, backbone_options)
            self.backbone = FrozenTransformer(backbone, levels, pretrained=pretrained, from_hub=from_hub)
        else:
            strides = (8, 16) if scale_aggregation else (16,)
            self.backbone = build_backbone(backbone, strides, pretrained=pretrained, options=backbone_options)
        self.image_positions = image_positions
        self.projections = nn.ModuleList(
            nn.Identity() if channels == width else nn.Linear(channels, width)
            for channels in self.backbone.channels
        )
        self.rounds = nn.ModuleList(
            Correlation(width, dropout, image_attention, exemplar_attention) for _ in range(ROUNDS)
        )
        output = nn.Conv2d(width // 4, 1, 1)
        assert output.bias is not None
        nn.init.normal_(output.weight, std=1e-3)
        nn.init.constant_(output.bias, FIRST_DENSITY if activation == "relu" else math.log(FIRST_DENSITY))
        self.regressor = hidden_layers(width, width // 2, width // 4).append(output)
        self.activation = getattr(F, activation)

    def describe(self, features: list[Tensor], box: tuple[float, ...]) -> Example:
        levels = []
        for level, stride, project in zip(features, self.backbone.strides, self.projections, strict=True):
            rows = _cells_under(box[1], box[3], stride, level.shape[2])
            cells = level[0, :, rows, _cells_under(box[0], box[2], stride, level.shape[3])]
            height, width = (min(side, LARGEST_EXAMPLE) for side in cells.shape[1:])
            levels.append(project(average_pool(cells, height, width).flatten(1).T))
        tokens = torch.cat(levels)
        return Example(tokens + position_code(tokens), upload([box[2] - box[0], box[3] - box[1]], tokens))

    def forward(self, images: Tensor, features: list[Tensor], examples: list[list[Example]]) -> Tensor:
        image = self.projections[-1](features[-1].flatten(2).mT)
        if self.image_positions:
            image = image + position_code(image[0])
        joined = [torch.cat([example.tokens for example in given]) for given in examples]
        exemplar = pad_sequence(joined, batch_first=True)
        is_real = pad_sequence([torch.ones_like(t[:, 0], dtype=torch.bool) for t in joined], batch_first=True)
        for correlate in self.rounds:
            image, exemplar = correlate(image, exemplar, is_real[:, None, None])
        maps = F.interpolate(image.mT.unflatten(2, features[-1].shape[2:]), scale_factor=2, mode="bilinear")
        return self.activation(self.regressor(maps).float())


class Correlation(nn.Module):
    """Self-attention in each set of tokens, attention from image to exemplar, and a feed-forward."""

    def __init__(self, width: int, dropout: float, image_attention: bool, exemplar_attention: bool) -> None:
        super().__init__()
        self.within_image = Attention(width, dropout) if image_attention else None
        self.within_exemplar = Attention(width, dropout) if exemplar_attention else None
        self.across = Attention(width, dropout)
        self.feed_forward = nn.Sequential(
            nn.Linear(width, 4 * width),
            nn.ReLU(),
            nn.Dropout(dropout),
            nn.Linear(4 * width, width),
            nn.Dropout(dropout),
        )
        self.norm = nn.LayerNorm(width)

    def forward(self, image: Tensor, exemplar: Tensor, is_real: Tensor) -> tuple[Tensor, Tensor]:
        if self.within_image:
            image = self.within_image(image, image)
        if self.within_exemplar:
            exemplar = self.within_exemplar(exemplar, exemplar, is_real)
        image = self.across(image, exemplar, is_real)
        return self.norm(image + self.feed_forward(image)), exemplar


class Attention(nn.Module):
    """LayerNorm(tokens + what they gather from `source`), on torch's fused attention."""

    def __init__(self, width: int, dropout: float) -> None:
        super().__init__()
        self.query, self.key, self.value, self.output = (nn.Linear(width, width) for _ in range(4))
        self.dropout = nn.Dropout(dropout)
        self.norm = nn.LayerNorm(width)

    def forward(self, tokens: Tensor, source: Tensor, is_real: Tensor | None = None) -> Tensor:
        query, key, value = (
            projected.unflatten(-1, (HEADS, -1)).transpose(1, 2)
            for projected in (self.query(tokens), self.key(source), self.value(source))
        )
        with attention_for_any_shape():
            gathered = F.scaled_dot_product_attention(query, key, value, is_real).transpose(1, 2).flatten(2)
        return self.norm(tokens + self.dropout(self.output(gathered)))


def position_code(tokens: Tensor) -> Tensor:
    """For [T, D] tokens: channels 2i and 2i + 1 are the sine and cosine of place / 10000^(2i / D)."""
    count, width = tokens.shape
    rates = 10_000 ** -(torch.arange(0, width, 2, device=tokens.device) / width)
    angles = torch.arange(count, device=tokens.device)[:, None] * rates
    return torch.stack([angles.sin(), angles.cos()], dim=-1).flatten(1)


def _cells_under(start: float, end: float, stride: int, length: int) -> slice:
    first = min(max(0, math.floor(start / stride)), length - 1)
    return slice(first, max(first + 1, math.ceil(end / stride)))
