"""What the rest of the suite may assume of a network that counts by example."""

from abc import ABC, abstractmethod
from typing import NamedTuple

from torch import Tensor

from crowdkit.core.network import Network
from crowdkit.objects.counter import ExemplarCounter


class Example(NamedTuple):
    """What a network keeps of one box."""

    tokens: Tensor
    size: Tensor  # [2]: width and height in pixels


class ExemplarNetwork(Network, ABC):
    """Three steps, so that an example can serve other images, and features other examples.

    `backbone(images)` gives features, `describe` turns those under a box into an example, and `forward`
    turns features and examples into a density. An image's sides are multiples of `cell`.
    """

    predictor_class = ExemplarCounter
    task_name = "objects"

    @property
    def cell(self) -> int:
        """Pixels per cell of the coarsest features."""
        return self.backbone.strides[-1]

    @property
    def stride(self) -> int:
        """Pixels per cell of the density."""
        return self.cell // 2

    def output_sizes(self) -> dict[str, int]:
        return {"stride": self.stride}

    @abstractmethod
    def describe(self, features: list[Tensor], box: tuple[float, ...]) -> Example:
        """`features` are those of one image, each [1, C, H, W]; `box` is (x1, y1, x2, y2) in its pixels."""

    @abstractmethod
    def forward(self, images: Tensor, features: list[Tensor], examples: list[list[Example]]) -> Tensor:
        """Objects per cell, [B, 1, H / stride, W / stride] float32, given some examples for each image."""
