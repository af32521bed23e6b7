"""Which device to use, and how to compute fastest on it."""

import logging
import re
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.modules.batchnorm import _BatchNorm

from crowdkit.core.fast_conv import use_fast_convolutions
from crowdkit.errors import InputError, check_choice

log = logging.getLogger(__name__)


def best_device() -> torch.device:
    """The accelerator, if there is one that can be relied on, or else the CPU.

    Apple's MPS must be asked for: its BatchNorm and adaptive pooling have given wrong values in silence
    (pytorch/pytorch#175189 and #190064).
    """
    device = torch.accelerator.current_accelerator(check_available=True)
    if device is None or device.type == "mps":
        return torch.device("cpu")
    try:
        check_kernels(device)
    except InputError as problem:
        log.warning("Using the CPU. %s", problem)
        return torch.device("cpu")
    return device


def choose_device(requested: str | torch.device | None) -> torch.device:
    """The device of that name, if it can be used, or with None the best one."""
    if not requested:
        return best_device()
    accelerator = torch.accelerator.current_accelerator(check_available=True)
    present = ["cpu"]
    if accelerator:
        numbered = [f"{accelerator.type}:{index}" for index in range(torch.accelerator.device_count())]
        present += [accelerator.type, *numbered]
    check_choice("device", str(requested), present)
    device = torch.device(requested)
    check_kernels(device)
    return device


def check_kernels(device: torch.device) -> None:
    """Raise InputError for an NVIDIA GPU that this build of torch has no code for, such as a V100."""
    if device.type != "cuda" or torch.version.hip:
        return
    capability, targets = torch.cuda.get_device_capability(device), torch.cuda.get_arch_list()
    if targets and not any(_runs_on(target, capability) for target in targets):
        raise InputError(
            f"torch {torch.__version__} cannot run on the {torch.cuda.get_device_name(device)}, whose "
            f"compute capability is {capability[0]}.{capability[1]}: it was built for {', '.join(targets)}. "
            "Install a build for this GPU from https://pytorch.org/get-started/locally/."
        )


def _runs_on(target: str, capability: tuple[int, int]) -> bool:
    """Machine code ("sm_80") runs on later GPUs of its generation; PTX ("compute_80") on all later ones."""
    built_for = divmod(int(re.sub(r"\D", "", target)), 10)
    return built_for <= capability and (target.startswith("compute") or built_for[0] == capability[0])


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
def without_tensor_float(device: torch.device) -> Iterator[None]:
    """cuDNN otherwise rounds the inputs of float32 convolutions to 10 bits, and scores depend on the GPU."""
    backends: Any = torch.backends  # its stubs lack these flags
    cudnn = backends.cudnn
    with ExitStack() as undo:
        # The convolutions' own flag cannot be put back to its default, so the one above it is tried first.
        for flags, inherited in [(cudnn, backends.fp32_precision), (cudnn.conv, "none")]:
            if device.type == "cuda" and cudnn.conv.fp32_precision == "tf32":
                before = flags.fp32_precision
                undo.callback(setattr, flags, "fp32_precision", "none" if before == inherited else before)
                flags.fp32_precision = "ieee"
        yield


def tune(network: nn.Module) -> None:
    """Switch a network, in place, to the fastest memory layout and convolutions. It may be moved later."""
    network.to(memory_format=torch.channels_last)
    use_fast_convolutions(network)
    if torch.backends.mps.is_available():
        for layer in network.modules():
            if isinstance(layer, _BatchNorm):
                layer.register_forward_pre_hook(_contiguous_on_mps)


def _contiguous_on_mps(layer: nn.Module, inputs: tuple[Tensor, ...]) -> tuple[Tensor, ...]:
    """There, BatchNorm has given wrong gradients for channels-last inputs."""
    return tuple(tensor.contiguous() if tensor.is_mps else tensor for tensor in inputs)


def round_weights(network: nn.Module) -> None:
    """Keep in bfloat16 the weights that autocast would otherwise convert for every image.

    Outside autocast, those layers still take and give float32.
    """
    for layer in network.modules():
        if isinstance(layer, nn.Conv2d | nn.Linear):
            layer.bfloat16()
            layer.register_forward_pre_hook(_round_inputs)
            layer.register_forward_hook(_widen_output)


def _round_inputs(layer: nn.Module, inputs: tuple[Tensor, ...]) -> tuple[Tensor, ...]:
    return tuple(tensor.to(layer.get_parameter("weight").dtype) for tensor in inputs)


def _widen_output(layer: nn.Module, inputs: tuple[Tensor, ...], output: Tensor) -> Tensor:
    return output if torch.is_autocast_enabled(output.device.type) else output.float()
