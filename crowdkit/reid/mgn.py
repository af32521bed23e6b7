"""The Multiple Granularity Network (Wang et al., ACM Multimedia 2018)."""

import torch
from torch import Tensor, nn

from crowdkit.core.backbone_factory import Options
from crowdkit.core.registry import register
from crowdkit.errors import check_choice
from crowdkit.reid.branches import BRANCHES, branched_backbone
from crowdkit.reid.network import Classifier, ReidNetwork, ReidOutput
from crowdkit.reid.parts import each_part, pool_stripes, reduction

VECTORS = 8  # each branch's whole map, the second's halves and the third's thirds


@register("mgn")
class MGN(ReidNetwork):
    """Three global vectors and five of parts, each with its own reduction and classifier.

    Args:
        pooling: "max" or "average".
        triplet_on: The three "globals", as in the paper, or "all" eight vectors.
    """

    def __init__(
        self,
        *,
        backbone: str = "resnet50.tv_in1k",
        identities: int = 751,
        pretrained: bool = False,
        backbone_options: Options = None,
        width: int = 256,
        pooling: str = "max",
        triplet_on: str = "globals",
    ) -> None:
        super().__init__()
        check_choice("pooling", pooling, ("max", "average"))
        check_choice("triplet_on", triplet_on, ("globals", "all"))
        self.maximum = pooling == "max"
        self.compared = BRANCHES if triplet_on == "globals" else VECTORS
        self.identities, self.feature_size = identities, self.compared * width
        self.backbone = branched_backbone(backbone, pretrained=pretrained, options=backbone_options)
        self.reductions = nn.ModuleList(reduction(self.backbone.channels[0], width) for _ in range(VECTORS))
        self.classifiers = nn.ModuleList(Classifier(width, identities, bias=True) for _ in range(VECTORS))

    def forward(self, images: Tensor) -> ReidOutput:
        first, second, third = (maps.float() for maps in self.backbone(images))
        cuts = [(first, 1), (second, 1), (third, 1), (second, 2), (third, 3)]
        pooled = [pool_stripes(maps, stripes, maximum=self.maximum) for maps, stripes in cuts]
        reduced = each_part(self.reductions, torch.cat(pooled, dim=1))
        return ReidOutput(
            reduced.flatten(1), [each_part(self.classifiers, reduced)], [reduced[:, : self.compared]]
        )
