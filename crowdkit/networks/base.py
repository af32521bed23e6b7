"""What the rest of the suite may assume of a network."""

from abc import ABC, abstractmethod
from typing import Any

from torch import Tensor, nn

from crowdkit.networks.backbone import FeatureSource

SIDE_MULTIPLE = 16  # the coarsest feature map's stride


class Network(nn.Module):
    backbone: FeatureSource
    description: dict[str, Any]  # its name and arguments, from which `build_network` makes it again

    def output_sizes(self) -> dict[str, int]:
        """What its losses must know about the outputs."""
        return {}

    def per_dataset_tensors(self) -> list[str]:
        """The names of the tensors that mean nothing on another dataset."""
        return []


class CountingNetwork(Network, ABC):
    """Fully convolutional, so the maps of neighbouring tiles can be joined before they are decoded."""

    stride: int

    @abstractmethod
    def forward(self, images: Tensor) -> Tensor:
        """RGB images in 0-255, [B, 3, H, W], to float32 maps, [B, C, H / stride, W / stride].

        H and W are multiples of `SIDE_MULTIPLE`.
        """
