"""The strong baseline (Luo et al., "Bag of Tricks", CVPR Workshops 2019)."""

from typing import Any

from torch import Tensor, nn

from crowdkit.core.backbone_factory import Options, last_map_backbone
from crowdkit.core.registry import register
from crowdkit.errors import InputError, check_choice
from crowdkit.reid.network import Classifier, ReidNetwork, ReidOutput
from crowdkit.reid.parts import pool_stripes


class NeckedClassifier(nn.Module):
    """BNNeck: the triplet loss sees a feature before BatchNorm, the identity loss after it."""

    def __init__(self, features: int, identities: int, *, neck: bool = True) -> None:
        super().__init__()
        self.neck: nn.Module = nn.Identity()
        if neck:
            self.neck = nn.BatchNorm1d(features)
            self.neck.bias.requires_grad_(False)  # keeps the features centred on the origin
        self.classifier = Classifier(features, identities, bias=not neck)

    def forward(self, feature: Tensor) -> tuple[Tensor, Tensor]:
        """The feature after the neck, and the logits."""
        normalised = self.neck(feature)
        return normalised, self.classifier(normalised)


@register("reid_baseline")
class StrongBaseline(ReidNetwork):
    """One average-pooled vector per image.

    `descriptor` is "f_t", the feature before the neck, or "f_i", the one after it.
    The official ResNet lacks the ReLU after its first BatchNorm: its weights need `stem_relu=False`.
    """

    def __init__(
        self,
        *,
        backbone: str = "resnet50.tv_in1k",
        identities: int = 751,
        pretrained: bool = False,
        backbone_options: Options = None,
        last_stride: int = 1,
        neck: bool = True,
        descriptor: str = "f_i",
        stem_relu: bool = True,
    ) -> None:
        super().__init__()
        check_choice("descriptor", descriptor, ("f_t", "f_i"))
        self.descriptor = descriptor
        self.backbone = last_map_backbone(
            backbone, pretrained=pretrained, last_stride=last_stride, options=backbone_options
        )
        if not stem_relu:
            layers: Any = getattr(self.backbone, "layers", None)
            if not hasattr(layers, "act1"):
                raise InputError(f"stem_relu=false needs a ResNet, such as resnet50, not {backbone}.")
            layers.act1 = nn.Identity()
        self.identities, self.feature_size = identities, self.backbone.channels[0]
        self.head = NeckedClassifier(self.feature_size, identities, neck=neck)

    def forward(self, images: Tensor) -> ReidOutput:
        f_t = pool_stripes(self.backbone(images)[0].float(), 1)[:, 0]
        f_i, logits = self.head(f_t)
        return ReidOutput(f_i if self.descriptor == "f_i" else f_t, [logits[:, None]], [f_t[:, None]])
