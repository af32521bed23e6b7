"""BatchNorm over the batch of all ranks."""

from collections.abc import Callable
from functools import partial
from typing import Any

import torch
from lightning.pytorch.plugins import LayerSync
from torch import Tensor, nn
from torch.distributed.nn import all_reduce
from torch.nn import functional as F
from torch.nn.modules.batchnorm import _BatchNorm
from torch.overrides import TorchFunctionMode


class BatchNormSync(LayerSync):
    """A plugin for the Trainer. Unlike Lightning's, it runs on CPUs, and keeps what timm's layers add."""

    def apply(self, model: nn.Module) -> nn.Module:
        if next(model.parameters()).is_cuda:
            from timm.layers import convert_sync_batchnorm

            return convert_sync_batchnorm(model)
        for layer in model.modules():
            if isinstance(layer, _BatchNorm):
                vars(layer)["forward"] = partial(_synchronised, layer.forward)
        return model

    def revert(self, model: nn.Module) -> nn.Module:
        """A GPU's layers stay: outside training they compute as plain ones, under the same names."""
        for layer in model.modules():
            if isinstance(layer, _BatchNorm):
                vars(layer).pop("forward", None)
        return model


def _synchronised(forward: Callable[[Tensor], Tensor], features: Tensor) -> Tensor:
    with _OverAllRanks():
        return forward(features)


class _OverAllRanks(TorchFunctionMode):
    def __torch_function__(self, function: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        is_replaced = function is F.batch_norm and kwargs["training"]
        return (_batch_norm if is_replaced else function)(*args, **(kwargs or {}))


def _batch_norm(
    features: Tensor,
    running_mean: Tensor | None,
    running_var: Tensor | None,
    *,
    weight: Tensor | None,
    bias: Tensor | None,
    training: bool,
    momentum: float,
    eps: float,
) -> Tensor:
    """`F.batch_norm`, for ranks with equal shares of the batch."""
    values = features.float().movedim(1, -1)
    rows = values.flatten(0, -2)
    count = len(rows) * torch.distributed.get_world_size()
    mean = all_reduce(rows.sum(0)) / count
    variance = all_reduce((rows - mean).square().sum(0)) / count
    if running_mean is not None and running_var is not None:
        running_mean.lerp_(mean.detach(), momentum)
        running_var.lerp_(variance.detach() * count / (count - 1), momentum)
    values = (values - mean) * (variance + eps).rsqrt()
    if weight is not None:
        values = values * weight
    if bias is not None:
        values = values + bias
    return values.movedim(-1, 1).to(features.dtype)
