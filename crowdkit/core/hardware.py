"""Which device to use, and how to compute fastest on it."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch
from torch import nn

from crowdkit.core.fast_conv import use_fast_convolutions
from crowdkit.errors import check_choice


def best_device() -> torch.device:
    return torch.accelerator.current_accelerator(check_available=True) or torch.device("cpu")


def choose_precision(requested: str, device: torch.device) -> str:
    """Resolve "auto" to bfloat16 where the hardware has instructions for it; emulated, it is slower."""
    check_choice("precision", requested, ("auto", "float32", "bfloat16"))
    if requested != "auto":
        return requested
    if device.type == "cuda":
        native = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        native = device.type == "cpu" and torch.cpu._is_avx512_bf16_supported()
    return "bfloat16" if native else "float32"


def autocast(precision: str, device: torch.device) -> torch.autocast:
    return torch.autocast(device.type, torch.bfloat16, enabled=precision == "bfloat16")


@contextmanager
def without_tensor_float() -> Iterator[None]:
    """cuDNN otherwise rounds the inputs of float32 convolutions to 10 bits, and scores depend on the GPU."""
    allowed = torch.backends.cudnn.allow_tf32
    torch.backends.cudnn.allow_tf32 = False
    try:
        yield
    finally:
        torch.backends.cudnn.allow_tf32 = allowed


def tune(network: nn.Module) -> None:
    """Switch a network, in place, to the fastest memory layout and convolutions."""
    network.to(memory_format=torch.channels_last)
    use_fast_convolutions(network)


def round_weights(network: nn.Module) -> None:
    """Keep in bfloat16 the weights that autocast would otherwise convert for every image."""
    for layer in network.modules():
        if isinstance(layer, nn.Conv2d | nn.Linear):
            layer.bfloat16()
