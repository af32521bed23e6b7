"""The Multiple Granularity Network (Wang et al., ACM Multimedia 2018)."""

from copy import deepcopy

import torch
from torch import Tensor, nn

from crowdkit.core.backbone import Backbone, stop_downsampling
from crowdkit.core.registry import register
from crowdkit.errors import check_choice
from crowdkit.reid.network import Classifier, ReidNetwork, ReidOutput
from crowdkit.reid.parts import each_part, pool_stripes, reduction

BRANCHES = 3
VECTORS = 8  # each branch's whole map, the second's halves and the third's thirds


class BranchedBackbone(Backbone):
    """Shared up to the first block of stride 16 (ResNet's layer3.0), then in three copies.

    The first ends at stride 32, the others at 16.
    """

    def __init__(self, name: str, *, pretrained: bool) -> None:
        super().__init__(name, (32,), pretrained=pretrained)
        blocks, strides = zip(*self.blocks(), strict=True)
        fork, last_reduction = strides.index(16) + 1, strides.index(32)
        self.layers = nn.Sequential(*blocks[:fork])
        branches = [deepcopy(nn.Sequential(*blocks[fork:])) for _ in range(BRANCHES)]
        for branch in branches[1:]:
            stop_downsampling(branch[last_reduction - fork])
        self.branches = nn.ModuleList(branches)

    def forward(self, images: Tensor) -> list[Tensor]:
        trunk = self.layers(self.normalise(images))
        # A branch may begin with an activation that works in place.
        return [branch(trunk.clone()) for branch in self.branches]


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
        self.backbone = BranchedBackbone(backbone, pretrained=pretrained)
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
