"""Large scratch tensors that are cheap to touch for the first time."""

import math
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

# Below this size, the C allocator hands back memory that has been touched before.
_LARGE_BYTES = 2**24


def large_empty(shape: Sequence[int], like: Tensor) -> Tensor:
    """`like.new_empty(shape)`, in huge pages where that helps.

    NumPy asks Linux for huge pages and torch does not. With small pages, the faults on first touching a
    matrix cost as much as several passes over it.
    """
    size = math.prod(shape) * like.element_size()
    if like.device.type != "cpu" or size < _LARGE_BYTES:
        return like.new_empty(shape)
    return torch.from_numpy(np.empty(size, dtype=np.uint8)).view(like.dtype).view(*shape)
