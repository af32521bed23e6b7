"""Sending small values to a device without waiting for it."""

from typing import Any

import torch
from torch import Tensor


def upload(values: Any, like: Tensor, dtype: torch.dtype | None = None) -> Tensor:
    """`like.new_tensor(values)`, which on a GPU would first wait for all the work that is queued."""
    tensor = torch.as_tensor(values, dtype=dtype or like.dtype)
    if like.is_cuda:
        tensor = tensor.pin_memory()
    # MPS could read the source after it is freed: https://github.com/pytorch/pytorch/issues/189690
    return tensor.to(like.device, non_blocking=not like.is_mps)
