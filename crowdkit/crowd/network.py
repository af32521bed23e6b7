"""The bases of crowd counters' networks: those that give a density, and those that propose points."""

from abc import ABC, abstractmethod
from typing import NamedTuple

from torch import Tensor

from crowdkit.core.network import Network
from crowdkit.crowd.counter import DensityCounter, PointCounter


class Proposals(NamedTuple):
    """Ordered by cell row, then cell column, then reference point."""

    points: Tensor  # [B, M, 2], in pixels
    logits: Tensor  # [B, M, 2]: background, person

    @property
    def scores(self) -> Tensor:
        return (self.logits[..., 1] - self.logits[..., 0]).sigmoid()  # a softmax over two classes


class CountingNetwork(Network, ABC):
    """Fully convolutional, so the maps of neighbouring tiles can be joined before they are decoded.

    Attributes:
        stride: Pixels per cell of its maps: 1, 2, 4, 8 or 16.
    """

    stride: int

    @abstractmethod
    def forward(self, images: Tensor) -> Tensor:
        """RGB images in 0-255, [B, 3, H, W], to float32 maps, [B, C, H / stride, W / stride].

        H and W are multiples of 16.
        """

    def output_sizes(self) -> dict[str, int]:
        return {"stride": self.stride}


class DensityNetwork(CountingNetwork, ABC):
    """Its one map holds the number of people in each cell, and is never negative."""

    predictor_class = DensityCounter
    task_name = "density"


class PointNetwork(CountingNetwork, ABC):
    """Its maps hold proposals: candidate points, each with a score."""

    predictor_class = PointCounter
    task_name = "p2pnet"

    @abstractmethod
    def decode(self, maps: Tensor) -> Proposals: ...

    @property
    def has_count_head(self) -> bool:
        """Whether `density` says how many proposals to keep, in the place of a threshold."""
        return False

    def density(self, maps: Tensor) -> Tensor:
        """The count head's people per cell, [B, 1, H, W]."""
        raise NotImplementedError(f"{type(self).__name__} has no count head.")
