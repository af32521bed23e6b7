"""Keeping what a frozen backbone makes of each view, as it costs far more than the head that is trained."""

from collections.abc import Hashable

import torch
from torch import Tensor, nn


class FeatureCache:
    """Holds features in main memory, in half precision, until `gigabytes` are full."""

    def __init__(self, gigabytes: float) -> None:
        self.room = gigabytes * 2**30
        self.kept: dict[Hashable, list[Tensor]] = {}

    def features(self, backbone: nn.Module, key: Hashable, image: Tensor) -> list[Tensor]:
        """The same values whether they were kept or not, so a resumed run is the same run."""
        if key not in self.kept:
            with torch.no_grad():
                levels = [level.half() for level in backbone(image)]
            if (size := sum(level.nbytes for level in levels)) > self.room:
                return [level.float() for level in levels]
            self.room -= size
            self.kept[key] = [level.cpu() for level in levels]
        return [level.to(image.device).float() for level in self.kept[key]]
