"""The bundled object counter: a small head on similarity maps of a frozen transformer."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from crowdkit.core.layers import hidden_layers
from crowdkit.core.registry import register
from crowdkit.core.transformer import FrozenTransformer
from crowdkit.objects import cues
from crowdkit.objects.network import Example, ExemplarNetwork
from crowdkit.ops.resampling import sample_within
from crowdkit.ops.upload import upload

LEVELS = 4
FIRST_LOGIT = -4.0  # about 0.02 objects per cell


@register("similarity")
class SimilarityNet(ExemplarNetwork):
    """Compares every cell with the examples, then with all that it found alike, and places the objects.

    Args:
        from_hub: See `FrozenTransformer`.
        width: Channels of the head.
        appearance: Channels through which the head sees the features themselves.
    """

    places: Tensor

    def __init__(
        self,
        *,
        backbone: str = "vit_small_patch14_dinov2.lvd142m",
        pretrained: bool = False,
        from_hub: bool = False,
        width: int = 96,
        appearance: int = 32,
        dropout: float = 0.1,
    ) -> None:
        super().__init__()
        self.backbone = FrozenTransformer(backbone, LEVELS, pretrained=pretrained, from_hub=from_hub)
        self.register_buffer("places", torch.tensor(cues.PLACES), persistent=False)
        half = width // 2
        self.compare = nn.Sequential(
            nn.Linear(LEVELS * cues.EXAMPLE_CUES + 2, width), nn.ReLU(), nn.Linear(width, half)
        )
        self.appearance = nn.ModuleList(
            nn.Linear(channels, appearance) for channels in self.backbone.channels
        )
        self.dropout = nn.Dropout(dropout)
        self.merge = nn.Linear(2 * half + LEVELS * len(cues.NEIGHBOURS) + appearance, width)
        self.find = nn.Sequential(Residual(width, 1), Residual(width, 2))
        self.found = nn.Linear(width, 1)
        self.reconsider = nn.Linear(2 * LEVELS + 1, width)
        self.separate = nn.Sequential(Residual(width, 1), Residual(width, 3), Residual(width, 1))
        self.upsample = nn.Sequential(nn.Conv2d(width, 4 * half, 1), nn.PixelShuffle(2))
        padding = self.stride // 2
        self.edges = nn.Sequential(
            nn.Conv2d(3, half, self.stride + 2 * padding, self.stride, padding),
            nn.ReLU(),
            nn.Conv2d(half, half, 1),
        )
        self.place = hidden_layers(half, half, half).append(nn.Conv2d(half, 1, 1))

    def describe(self, features: list[Tensor], box: tuple[float, ...]) -> Example:
        rows, columns = features[0].shape[2:]
        start, end, extent = upload([box[:2], box[2:], (self.cell * columns, self.cell * rows)], self.places)
        grid = 2 * ((start + end) / 2 + self.places * (end - start)) / extent - 1
        samples = [sample_within(level.float(), grid[None, None])[0, :, 0].T for level in features]
        return Example(F.normalize(torch.stack(samples), dim=-1), end - start)

    def forward(self, images: Tensor, features: list[Tensor], examples: list[list[Example]]) -> Tensor:
        with torch.autocast(images.device.type, enabled=False):  # cosines differ in their third digit
            levels = [level.permute(0, 2, 3, 1).float() for level in features]
            units = [F.normalize(level, dim=-1) for level in levels]
            seen = [
                self._compare(units, examples),
                *(_centred(cues.neighbour_cues(level)) for level in units),
            ]
            looks = [project(level) for project, level in zip(self.appearance, units, strict=True)]
            seen.append(self.dropout(4 * torch.stack(looks).sum(0)))
            hidden = self.find(self.merge(torch.cat(seen, dim=-1)).permute(0, 3, 1, 2))
            hidden = self.separate(hidden + self._reconsider(units, hidden))
        fine = self.upsample(hidden) + self.edges(self.backbone.normalise(images))
        return F.softplus(self.place(fine).float() + FIRST_LOGIT)

    def _compare(self, units: list[Tensor], examples: list[list[Example]]) -> Tensor:
        """The mean and the maximum over each image's examples, [B, H, W, width]."""
        most = max(map(len, examples))
        filled = [example for given in examples for example in given + given[:1] * (most - len(given))]
        samples, sizes = (torch.stack(parts).unflatten(0, (-1, most)) for parts in zip(*filled, strict=True))
        sizes = sizes / self.cell
        offsets = self.places[: cues.INSIDE] * sizes[:, :, None]
        maps = [
            _centred(cues.example_cues(level, samples[:, :, index], offsets))
            for index, level in enumerate(units)
        ]
        maps.append((sizes.log() - 1)[:, :, None, None].expand(*maps[0].shape[:-1], 2))
        compared = self.compare(torch.cat(maps, dim=-1))
        shares = upload([[(k < len(given)) / len(given) for k in range(most)] for given in examples], sizes)
        return torch.cat([(shares[..., None, None, None] * compared).sum(1), compared.amax(1)], dim=-1)

    def _reconsider(self, units: list[Tensor], hidden: Tensor) -> Tensor:
        """One box shows one individual; all the cells that resemble it describe its class better."""
        found = self.found(hidden.permute(0, 2, 3, 1)).sigmoid()
        regions = torch.cat([found, 1 - found], dim=-1)
        maps = [_centred(cues.region_cues(level, regions)) for level in units]
        return self.reconsider(torch.cat([*maps, found], dim=-1)).permute(0, 3, 1, 2)


class Residual(nn.Module):
    def __init__(self, width: int, dilation: int) -> None:
        super().__init__()
        self.spread = nn.Conv2d(width, width, 3, padding=dilation, dilation=dilation)
        self.mix = nn.Conv2d(width, width, 1)

    def forward(self, maps: Tensor) -> Tensor:
        return maps + self.mix(self.spread(maps).relu())


def _centred(cosines: Tensor) -> Tensor:
    return 4 * (cosines - 0.5)
