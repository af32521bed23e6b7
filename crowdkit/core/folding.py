"""Merging BatchNorm into the convolution before it, for a network that will only predict."""

from itertools import pairwise

from torch import nn
from torch.nn.utils import fuse_conv_bn_weights


def fold_batch_norms(network: nn.Module) -> None:
    """In place. Afterwards the network can be neither trained nor saved as weights of its kind."""
    for parent in list(network.modules()):
        is_chain = isinstance(parent, nn.Sequential | nn.ModuleDict)  # timm's extractors are the latter
        for (conv_name, conv), (norm_name, norm) in pairwise(list(parent.named_children())):
            is_pair = is_chain or norm_name == conv_name.replace("conv", "bn")
            # Subclasses of BatchNorm2d hold an activation too.
            if is_pair and isinstance(conv, nn.Conv2d) and type(norm) is nn.BatchNorm2d:
                assert norm.running_mean is not None
                assert norm.running_var is not None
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
