"""Ragged lists of heads as a few padded batches, for work on every pair of head and cell."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import torch
from torch import Tensor

from crowdkit.ops.kernel_products import head_multiple
from crowdkit.ops.upload import upload

# In pairs of head and cell. A group should stay in the processor's cache, and a crop joins one only
# while its padding costs less than the calls for a group of its own.
_MAX_PAIRS = 2**22
_MAX_PADDING = 2**16
# An accelerator pays for calls more than for arithmetic.
_ACCELERATOR_FACTOR = 64


@dataclass(frozen=True)
class HeadGroup:
    """Crops with similar numbers of heads.

    Padding repeats a real head, so it changes no minimum, maximum or bounding box.

    Attributes:
        crops: [G] positions in the batch.
        heads: [G, M] positions in the concatenation of the batch's heads.
        points: [G, M, 2] (x, y).
        present: [G, 1, M], 1 for a head and 0 for padding.
    """

    crops: Tensor
    heads: Tensor
    points: Tensor
    present: Tensor


def group_heads(points: Sequence[Tensor], cells: int) -> Iterator[HeadGroup]:
    """Yield each crop that has heads in exactly one group, given [N, 2] points and the cells in a crop."""
    all_points = torch.cat(list(points))
    device = all_points.device
    counts = [len(crop) for crop in points]
    sizes = upload(counts, all_points, torch.int64)
    starts = sizes.cumsum(0) - sizes
    for members in _partition(counts, cells, 1 if device.type == "cpu" else _ACCELERATOR_FACTOR):
        crops = upload(members, all_points, torch.int64)
        fullest = counts[members[0]]
        slots = torch.arange(fullest + -fullest % head_multiple(device), device=device)
        present = slots < sizes[crops, None]
        heads = starts[crops, None] + slots * present
        yield HeadGroup(crops, heads, all_points[heads], present[:, None].to(all_points.dtype))


def _partition(counts: list[int], cells: int, factor: int) -> list[list[int]]:
    """Split the non-empty crops into groups, each led by its fullest crop."""

    def fits(crop: int, group: list[int]) -> bool:
        width = counts[group[0]]
        pairs, padding = (len(group) + 1) * width * cells, (width - counts[crop]) * cells
        return pairs <= _MAX_PAIRS * factor and padding <= _MAX_PADDING * factor

    groups: list[list[int]] = []
    for crop in sorted((crop for crop, count in enumerate(counts) if count), key=lambda crop: -counts[crop]):
        if groups and fits(crop, groups[-1]):
            groups[-1].append(crop)
        else:
            groups.append([crop])
    return groups
