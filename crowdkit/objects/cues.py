"""Maps of cosine similarities. They say how features relate, not what they show, so they suit any class.

Features here are unit vectors, [B, H, W, C].
"""

import torch
from torch import Tensor
from torch.nn import functional as F

from crowdkit.ops.resampling import sample_within
from crowdkit.ops.upload import upload

# Where an example is sampled, in box sides from its centre: 3 x 3 places inside, then 8 around it.
_GRID = [(x, y) for y in (-1, 0, 1) for x in (-1, 0, 1)]
PLACES = [(0.3 * x, 0.3 * y) for x, y in _GRID] + [(0.7 * x, 0.7 * y) for x, y in _GRID if x or y]
INSIDE, CENTRE = 9, 4
EXAMPLE_CUES = 11
NEIGHBOURS = ((0, 1), (1, 0), (1, 1), (1, -1))  # rows down, columns across
_VOTE_SHARPNESS = 15


def example_cues(features: Tensor, samples: Tensor, offsets: Tensor) -> Tensor:
    """How each cell compares with each example, [B, K, H, W, EXAMPLE_CUES].

    Args:
        samples: [B, K, P, C] unit vectors at the `PLACES` of K examples.
        offsets: [B, K, INSIDE, 2]: the inner places, in cells from the centre.
    """
    batch, height, width, _ = features.shape
    inner, outer = samples[:, :, :INSIDE].mean(2), samples[:, :, INSIDE:].mean(2)
    whole = F.normalize(inner, dim=-1)
    probes = torch.cat([samples, whole[:, :, None]], dim=2)
    cosines = (probes.flatten(1, 2) @ features.flatten(1, 2).mT).view(
        batch, -1, probes.shape[2], height, width
    )
    inside, around = cosines[:, :, :INSIDE], cosines[:, :, INSIDE:-1]
    votes = torch.einsum("bkphw,bkpa->abkhw", (_VOTE_SHARPNESS * inside).softmax(2), offsets)
    coherence, camouflage = inner.norm(dim=-1), F.cosine_similarity(inner, outer, dim=-1)
    maps = [
        cosines[:, :, -1],
        inside[:, :, CENTRE],
        inside.amax(2),
        inside.amin(2),
        around.mean(2),
        around.amax(2),
        _template_match(inside, offsets),
        *(0.5 + votes / 2),
        coherence[..., None, None],
        camouflage[..., None, None],
    ]
    return torch.stack(torch.broadcast_tensors(*maps), dim=-1)


def neighbour_cues(features: Tensor) -> Tensor:
    """How each cell compares with its `NEIGHBOURS`, [B, H, W, 4]; low across an object's edge."""
    height, width = features.shape[1:3]
    padded = F.pad(features, (0, 0, 1, 1, 0, 1))
    shifted = (
        padded[:, down : down + height, 1 + across : 1 + across + width] for down, across in NEIGHBOURS
    )
    return torch.stack([torch.linalg.vecdot(features, other) for other in shifted], dim=-1)


def region_cues(features: Tensor, regions: Tensor) -> Tensor:
    """How each cell compares with the mean of each soft region ([B, H, W, R]), in the same shape."""
    cells = features.flatten(1, 2)
    means = F.normalize(regions.flatten(1, 2).mT @ cells, dim=-1)
    return (cells @ means.mT).view(regions.shape)


def _template_match(inside: Tensor, offsets: Tensor) -> Tensor:
    """The mean similarity of the example's parts to the cells that they would cover if centred here."""
    height, width = inside.shape[-2:]
    shifts = 2 * offsets.flatten(0, 2) / upload([width, height], offsets)
    matrices = torch.cat(
        [torch.eye(2, device=shifts.device).expand(len(shifts), 2, 2), shifts[..., None]], dim=2
    )
    maps = inside.reshape(-1, 1, height, width)
    grid = F.affine_grid(matrices, list(maps.shape), align_corners=False)
    return sample_within(maps, grid).view(inside.shape).mean(2)
