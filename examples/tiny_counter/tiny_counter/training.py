from pathlib import Path

import lightning as L
import numpy as np
from torch import nn

from crowdkit import Record, Splits


class CountLoss(nn.Module):
    def forward(self, density, points, shares):
        true = density.new_tensor([len(heads) for heads in points])
        return {"total": (density.sum((1, 2, 3)) - true).abs().mean()}


def read_folder(root):
    """Each NAME.jpg has its heads in NAME.npy."""
    photos = sorted(Path(root).glob("*.jpg"))
    return Splits(train=[Record(photo, np.load(photo.with_suffix(".npy"))) for photo in photos])


class LogHeadNorm(L.Callback):
    def on_validation_epoch_end(self, trainer, task):
        task.log("val/head_norm", task.network.head[0].weight.norm())
