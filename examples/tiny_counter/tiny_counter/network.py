from torch import nn

import crowdkit
from crowdkit.core import build_backbone
from crowdkit.crowd import DensityNetwork


@crowdkit.register("tiny")
class TinyNet(DensityNetwork):
    stride = 4

    def __init__(self, backbone="resnet18", pretrained=False):
        super().__init__()
        self.backbone = build_backbone(backbone, [self.stride], pretrained=pretrained)
        self.head = nn.Sequential(nn.Conv2d(self.backbone.channels[0], 1, 3, padding=1), nn.Softplus())

    def forward(self, images):
        return self.head(self.backbone(images)[0]).float() / 100
