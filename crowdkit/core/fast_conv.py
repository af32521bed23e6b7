"""Faster 3x3 convolutions for any model, on CPUs that compute in float32."""

import torch
from torch import Tensor, nn

from crowdkit.ops.winograd import conv3x3

# Below these sizes the transforms cost more than the multiplications that they save.
MIN_CHANNELS = 64
MIN_SIDE = 4
MIN_BATCH_PIXELS = 1024


class FastConv2d(nn.Conv2d):
    """A 3x3 convolution that takes Winograd's path where that is faster.

    The choice follows from shapes, never from timing, so that runs repeat bit for bit.
    """

    def forward(self, input: Tensor) -> Tensor:
        if _is_eager_cpu_float32(input) and _is_large(input):
            return conv3x3(input, self.weight, self.bias)
        return super().forward(input)


def use_fast_convolutions(module: nn.Module) -> None:
    """Turn the wide, plain 3x3 convolutions of ``module`` into `FastConv2d`, in place.

    Parameters, hooks and state-dict keys stay as they are. Results differ by float32 rounding and
    come out channels-last. The fast path has no second derivative.
    """
    for layer in module.modules():
        # Subclasses are left alone: they have a forward of their own.
        if type(layer) is nn.Conv2d and _is_eligible(layer):
            layer.__class__ = FastConv2d


def _is_eligible(layer: nn.Conv2d) -> bool:
    return (
        layer.kernel_size == (3, 3)
        and layer.stride == layer.dilation == (1, 1)
        and layer.padding in ((1, 1), "same")
        and layer.padding_mode == "zeros"
        and layer.groups == 1
        and min(layer.in_channels, layer.out_channels) >= MIN_CHANNELS
    )


def _is_eager_cpu_float32(input: Tensor) -> bool:
    return (
        not (torch.compiler.is_compiling() or torch.jit.is_tracing() or isinstance(input, torch.fx.Proxy))
        and input.is_cpu
        and input.dtype == torch.float32
        and not torch.is_autocast_enabled("cpu")
    )


def _is_large(input: Tensor) -> bool:
    return input.ndim == 4 and min(input.shape[2:]) >= MIN_SIDE and input[:, 0].numel() >= MIN_BATCH_PIXELS
