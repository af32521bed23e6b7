"""Keeping what a frozen backbone makes of each view, as it costs far more than the head that is trained."""

from collections.abc import Hashable

import torch
from torch import Tensor, nn

from crowdkit.ops.upload import upload


class FeatureCache:
    """Holds features in main memory, in half precision, until `gigabytes` are full."""

    def __init__(self, gigabytes: float) -> None:
        self.room = gigabytes * 2**30
        self.kept: dict[Hashable, list[Tensor]] = {}

    def features(self, backbone: nn.Module, key: Hashable, image: Tensor) -> list[Tensor]:
        """The same values whether they were kept or not, so a resumed run is the same run."""
        if key in self.kept:
            return [upload(level, image, level.dtype).float() for level in self.kept[key]]
        with torch.no_grad():
            levels = [level.half() for level in backbone(image)]
        if (size := sum(map(_bytes_when_kept, levels))) <= self.room:
            self.room -= size
            # Only the device reads these copies, and it does so after it has written them.
            self.kept[key] = [level.to("cpu", non_blocking=not level.is_mps) for level in levels]
        return [level.float() for level in levels]


def _bytes_when_kept(level: Tensor) -> int:
    """A copy from CUDA lies in pinned memory, which torch hands out in powers of two."""
    return 2 ** (level.nbytes - 1).bit_length() if level.is_cuda else level.nbytes
