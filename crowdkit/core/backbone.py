"""What a network may assume of its backbone."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import ClassVar

import torch
from torch import Tensor, nn
from torch.nn import functional as F

IMAGENET_MEAN = (0.485, 0.456, 0.406)
IMAGENET_STD = (0.229, 0.224, 0.225)


class FeatureSource(nn.Module):
    """The base of all backbones.

    `forward` takes RGB images in 0-255, [B, 3, H, W] of any dtype. It returns a list with a feature map,
    [B, channels, H / stride, W / stride], for each of `strides`.

    Args:
        strides: Pixels per cell of each map, from the finest to the coarsest.
        channels: The channels of each map.
        mean, std: What `normalise` subtracts and divides by, for colours in 0-1.

    Attributes:
        side_multiple: The side in pixels of the squares that it cuts an image into, such as attention
            windows. The tiles of a large photo begin at their corners.
    """

    role: ClassVar[str] = "backbone"
    side_multiple: int = 1
    mean: Tensor
    std: Tensor

    def __init__(
        self,
        strides: Sequence[int],
        channels: Sequence[int],
        *,
        mean: Sequence[float] = IMAGENET_MEAN,
        std: Sequence[float] = IMAGENET_STD,
    ) -> None:
        super().__init__()
        self.strides, self.channels = list(strides), list(channels)
        self.normalisation = {"mean": mean, "std": std}
        for name, values in self.normalisation.items():
            self.register_buffer(name, 255 * torch.tensor(values).view(1, 3, 1, 1))

    def normalise(self, images: Tensor) -> Tensor:
        return (images - self.mean) / self.std

    def freeze(self, up_to_stride: int) -> None:
        """Stop training the layers that run before the first convolution with a coarser output."""
        if not up_to_stride:
            return
        side, finished = 128, []
        with torch.no_grad(), self.evaluating():
            hooks = [
                layer.register_forward_hook(lambda layer, _, output: finished.append((layer, output)))
                for layer in self.modules()
            ]
            self(self.mean.new_zeros(1, 3, side, side))
            for hook in hooks:
                hook.remove()
        for layer, output in finished:
            # A map of one cell is a pooled one, as in squeeze-and-excitation.
            if isinstance(layer, nn.Conv2d) and 1 < output.shape[2] < side / up_to_stride:
                break
            layer.requires_grad_(False)

    @contextmanager
    def evaluating(self) -> Iterator[None]:
        """For trial runs, which must move no BatchNorm statistics and draw no random numbers."""
        training = [layer for layer in self.modules() if layer.training]
        self.eval()
        try:
            yield
        finally:
            for layer in training:
                layer.training = True


def cell_count(length: int, stride: int) -> int:
    """Rounded up, in arithmetic that the ONNX exporter can follow."""
    return (length + stride - 1) // stride


def pad_to_multiple(images: Tensor, multiple: int) -> Tensor:
    """Add zeros to the right of [B, C, H, W] images, and below them."""
    if multiple == 1:
        return images
    below, right = (multiple * cell_count(side, multiple) - side for side in images.shape[2:])
    return F.pad(images, (0, right, 0, below))


def crop_to_image(maps: Tensor, image_size: Sequence[int], stride: int) -> Tensor:
    """Drop the cells that lie wholly in the padding of an image of that height and width."""
    rows, columns = (cell_count(side, stride) for side in image_size)
    return maps[:, :, :rows, :columns]
