"""The Part-based Convolutional Baseline, with or without refined part pooling (Sun et al., ECCV 2018)."""

from torch import Tensor, nn

from crowdkit.core.backbone_factory import Options, last_map_backbone
from crowdkit.core.registry import register
from crowdkit.errors import check_choice
from crowdkit.reid.network import Classifier, ReidNetwork, ReidOutput
from crowdkit.reid.parts import PartPooling, each_part, join_parts, reduction


@register("pcb")
class PCB(ReidNetwork):
    """One vector and one classifier per part.

    Args:
        shared_reduction: Reduce all parts with one layer, as the official code does, or each with its own.
        descriptor: "G", the pooled parts, or "H", the reduced ones.
        refine: Add RPP's part classifier.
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
        shared_reduction: bool = True,
        descriptor: str = "G",
        dropout: float = 0.5,
        refine: bool = False,
    ) -> None:
        super().__init__()
        check_choice("descriptor", descriptor, ("G", "H"))
        self.descriptor = descriptor
        self.identities, self.feature_size = identities, parts * width
        self.backbone = last_map_backbone(
            backbone, pretrained=pretrained, last_stride=1, options=backbone_options
        )
        channels = self.backbone.channels[0]
        self.pooling = PartPooling(channels, parts, refinable=refine)
        self.dropout = nn.Dropout(dropout)
        self.reductions = nn.ModuleList(
            reduction(channels, width) for _ in range(1 if shared_reduction else parts)
        )
        self.classifiers = nn.ModuleList(Classifier(width, identities, bias=True) for _ in range(parts))

    def forward(self, images: Tensor) -> ReidOutput:
        g = self.pooling(self.backbone(images)[0].float())
        by_reduction = self.dropout(g).reshape(-1, len(self.reductions), g.shape[2])
        h = each_part(self.reductions, by_reduction).view(*g.shape[:2], -1)
        logits = each_part(self.classifiers, h).split(1, dim=1)  # a group each: the paper sums their losses
        return ReidOutput(
            join_parts(g if self.descriptor == "G" else h), list(logits), [h.flatten(1)[:, None]]
        )
