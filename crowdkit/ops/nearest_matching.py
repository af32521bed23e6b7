"""The two nearest-neighbour rules that the P2PNet paper compares with one-to-one matching."""

from collections.abc import Sequence

import torch
from torch import Tensor


def match_nearest_proposal(
    proposals: Tensor,
    scores: Tensor,
    targets: Sequence[Tensor],
    *,
    radius: float,
    distance_weight: float = 0.05,
) -> list[tuple[Tensor, Tensor]]:
    matches = []
    for points, heads in zip(proposals.detach().float(), targets, strict=True):
        distance, proposal = torch.cdist(heads, points).min(1)
        owner = torch.full((len(points),), -1, device=points.device)
        owner[proposal[distance <= radius]] = torch.where(distance <= radius)[0]
        matches.append((torch.where(owner >= 0)[0], owner[owner >= 0]))
    return matches


def match_nearest_head(
    proposals: Tensor,
    scores: Tensor,
    targets: Sequence[Tensor],
    *,
    radius: float,
    distance_weight: float = 0.05,
) -> list[tuple[Tensor, Tensor]]:
    matches = []
    for points, heads in zip(proposals.detach().float(), targets, strict=True):
        distance, head = torch.nn.functional.pad(torch.cdist(points, heads), (0, 1), value=torch.inf).min(1)
        matches.append((torch.where(distance <= radius)[0], head[distance <= radius]))
    return matches
