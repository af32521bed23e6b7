"""IBN-a (Pan et al., "Two at Once", ECCV 2018): instance normalisation in a ResNet's early stages."""

import torch
from torch import Tensor, nn

STAGES = ("layer1", "layer2", "layer3")  # the paper's conv2_x to conv4_x


class InstanceBatchNorm(nn.Module):
    """Instance normalisation for the first half of the channels, and BatchNorm for the rest.

    Both halves start from the scales and shifts of the BatchNorm that it replaces.
    """

    def __init__(self, replaced: nn.BatchNorm2d) -> None:
        super().__init__()
        half = replaced.num_features // 2
        self.weight = nn.Parameter(replaced.weight[:half].detach().clone())
        self.bias = nn.Parameter(replaced.bias[:half].detach().clone())
        self.batch = nn.BatchNorm2d(replaced.num_features - half, eps=replaced.eps)
        state = replaced.state_dict()
        self.batch.load_state_dict({name: each[half:] if each.ndim else each for name, each in state.items()})

    def forward(self, maps: Tensor) -> Tensor:
        half = len(self.weight)
        # A group for each channel. Unlike instance_norm, it takes a map of a single cell.
        by_instance = torch.group_norm(maps[:, :half], half, self.weight, self.bias, self.batch.eps)
        return torch.cat([by_instance.to(maps.dtype), self.batch(maps[:, half:])], dim=1)


def add_instance_norms(resnet: nn.Module) -> None:
    """In place, after the first convolution of each residual block."""
    for name, stage in resnet.named_children():
        if name in STAGES:
            for block in stage.children():
                assert isinstance(block.bn1, nn.BatchNorm2d)
                block.bn1 = InstanceBatchNorm(block.bn1)
