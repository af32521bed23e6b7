"""The density counter of the Generalized Loss (Wan et al., CVPR 2021)."""

import math

from torch import Tensor, nn
from torch.nn import functional as F

from crowdkit.core.backbone_factory import Options, build_backbone
from crowdkit.core.layers import Neck, hidden_layers
from crowdkit.core.registry import register
from crowdkit.crowd.network import DensityNetwork
from crowdkit.errors import check_choice

TYPICAL_DENSITY = 0.05  # people per cell; where a smooth output starts


@register("density")
class DensityNet(DensityNetwork):
    """Predicts the number of people in each 8x8 cell. The defaults are the paper's network.

    Args:
        width: Channels of the first of the two hidden convolutions; the second has half as many.
        neck: Merge in the stride-8 features, as P2PNet does, instead of only upsampling those of stride 16.
        activation: "abs", "exp" or "softplus": what makes the output non-negative.
    """

    stride = 8

    def __init__(
        self,
        *,
        backbone: str = "vgg16.tv_in1k",
        pretrained: bool = False,
        backbone_options: Options = None,
        width: int = 256,
        neck: bool = False,
        activation: str = "abs",
    ) -> None:
        super().__init__()
        check_choice("activation", activation, ("abs", "exp", "softplus"))
        self.activation = activation
        strides = (8, 16) if neck else (16,)
        self.backbone = build_backbone(backbone, strides, pretrained=pretrained, options=backbone_options)
        self.neck = Neck(self.backbone.channels, width) if neck else None
        self.head = hidden_layers(width if neck else self.backbone.channels[0], width, width // 2)
        self.head.append(nn.Conv2d(width // 2, 1, 1))
        for name, parameter in self.head.named_parameters():
            nn.init.normal_(parameter, std=0.01 if name.endswith("weight") else 0)

    def forward(self, images: Tensor) -> Tensor:
        levels = self.backbone(images)
        features = self.neck(levels) if self.neck else F.interpolate(levels[0], scale_factor=2)
        output = self.head(features).float()
        if self.activation == "abs":
            return output.abs()
        output = output + math.log(TYPICAL_DENSITY)
        return output.exp() if self.activation == "exp" else F.softplus(output)
