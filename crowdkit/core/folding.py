"""Merging BatchNorm into the convolution before it, for a network that will only predict."""

from itertools import pairwise

from torch import nn
from torch.nn.utils import fuse_conv_bn_weights

from crowdkit.core.fast_conv import FastConv2d


def fold_batch_norms(network: nn.Module) -> None:
    """In place. Afterwards the network can be neither trained nor saved as weights of its kind."""
    for parent in list(network.modules()):
        # `named_children` would skip the second use of a layer, such as a shared ReLU.
        for (conv_name, conv), (norm_name, norm) in pairwise(list(parent._modules.items())):
            # Other subclasses may standardise their weights, or hold an activation too.
            is_plain = type(conv) in (nn.Conv2d, FastConv2d) and type(norm) is nn.BatchNorm2d
            if is_plain and _feeds(parent, conv_name, norm_name):
                assert isinstance(conv, nn.Conv2d)
                assert isinstance(norm, nn.BatchNorm2d)
                if norm.running_mean is None or norm.running_var is None:
                    continue
                conv.weight, conv.bias = fuse_conv_bn_weights(
                    conv.weight,
                    conv.bias,
                    norm.running_mean,
                    norm.running_var,
                    norm.eps,
                    norm.weight,
                    norm.bias,
                )
                setattr(parent, norm_name, nn.Identity())


def _feeds(parent: nn.Module, conv_name: str, norm_name: str) -> bool:
    """Whether the convolution's output is known to go to the BatchNorm, and nowhere else."""
    forward = type(parent).forward
    if forward is nn.Sequential.forward:
        return True
    # In a user's own `forward`, the names of the layers say nothing of their order.
    if not forward.__module__.startswith(("crowdkit.", "timm.", "torchvision.")):
        return False
    is_extractor = isinstance(parent, nn.ModuleDict)  # timm's, which run their layers in order
    return is_extractor or norm_name == conv_name.replace("conv", "bn")
