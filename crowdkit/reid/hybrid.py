"""The strong baseline's global feature joined with refined parts. It has no paper."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from crowdkit.core.backbone_factory import Options, last_map_backbone
from crowdkit.core.registry import register
from crowdkit.errors import InputError
from crowdkit.reid.baseline import NeckedClassifier
from crowdkit.reid.network import ReidNetwork, ReidOutput
from crowdkit.reid.parts import PartPooling, each_part, join_parts, pool_stripes


@register("reid_hybrid")
class Hybrid(ReidNetwork):
    """Every part is reduced and then treated as the global feature is, with a BNNeck of its own.

    Args:
        global_share: The global feature's share of the cosine similarity of two descriptors.
        refine: Add RPP's part classifier; without it the parts stay stripes.
    """

    def __init__(
        self,
        *,
        backbone: str = "resnet50.tv_in1k",
        identities: int = 751,
        pretrained: bool = False,
        backbone_options: Options = None,
        parts: int = 6,
        width: int = 256,
        global_share: float = 0.5,
        refine: bool = True,
    ) -> None:
        super().__init__()
        if not 0 <= global_share <= 1:
            raise InputError(f"global_share must be from 0 to 1, not {global_share}.")
        self.global_share = global_share
        self.backbone = last_map_backbone(
            backbone, pretrained=pretrained, last_stride=1, options=backbone_options
        )
        channels = self.backbone.channels[0]
        self.identities, self.feature_size = identities, channels
        self.head = NeckedClassifier(channels, identities)
        self.pooling = PartPooling(channels, parts, refinable=refine)
        self.reductions = nn.ModuleList(nn.Linear(channels, width, bias=False) for _ in range(parts))
        self.part_heads = nn.ModuleList(NeckedClassifier(width, identities) for _ in range(parts))

    def forward(self, images: Tensor) -> ReidOutput:
        maps = self.backbone(images)[0].float()
        f_t, parts = pool_stripes(maps, 1)[:, 0], each_part(self.reductions, self.pooling(maps))
        f_i, logits = self.head(f_t)
        outputs = [head(part) for head, part in zip(self.part_heads, parts.unbind(1), strict=True)]
        necked_parts, part_logits = (torch.stack(output, dim=1) for output in zip(*outputs, strict=True))

        whole = self.global_share**0.5 * F.normalize(f_i.float())
        local = (1 - self.global_share) ** 0.5 * join_parts(necked_parts)
        features = [f_t[:, None], parts.flatten(1)[:, None]]
        return ReidOutput(torch.cat([whole, local], dim=1), [logits[:, None], part_logits], features)
