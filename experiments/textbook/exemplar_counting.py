"""Counting with no training, after CountingDINO (Pacini et al., 2025).

It runs once, at the size at which crowdkit's counter sees the image. The paper's 16 tiles of 840 px would
take a hundred times as long.
"""

import numpy as np
import torch
from torch.nn import functional as F

from crowdkit.core.predictor import stack_images
from crowdkit.core.resizing import resize_to
from crowdkit.objects.scale import in_whole_cells, typical_side, working_zoom


@torch.inference_mode()
def count_without_training(counter, pixels, boxes):
    size, cell = pixels.shape[1::-1], counter.network.cell
    scaled = in_whole_cells(
        size, working_zoom(size, typical_side(boxes), counter.resize, counter.exemplar_side), cell
    )
    features = counter.network.backbone(stack_images([resize_to(pixels, scaled)]))[-1]
    corners = boxes.reshape(-1, 2, 2) * np.divide(scaled, size) / cell
    starts, ends = np.floor(corners[:, 0]).astype(int), np.ceil(corners[:, 1] - 1e-6).astype(int)
    windows = [np.s_[..., y1:y2, x1:x2] for (x1, y1), (x2, y2) in zip(starts, ends, strict=True)]
    ellipses = [inscribed_ellipse(*features[window].shape[2:]) for window in windows]

    responses = [F.conv2d(features, features[w] * e) for w, e in zip(windows, ellipses, strict=True)]
    response = sum(F.interpolate(r, features.shape[2:], mode="bilinear") for r in responses)
    response = (response - response.min()) / (response.max() - response.min() + 1e-12)
    one_object = np.mean([(response[w] * e).sum() for w, e in zip(windows, ellipses, strict=True)])
    density = response / max(one_object, 1e-12)
    return density[density >= 1 / max(ellipse.numel() for ellipse in ellipses)].sum().item()


def inscribed_ellipse(height, width, samples=8):
    """The share of each cell that lies inside."""
    y, x = ((torch.arange(samples * side) + 0.5) / (samples * side) * 2 - 1 for side in (height, width))
    return F.avg_pool2d((y[:, None] ** 2 + x**2 <= 1).float()[None], samples)[0]
