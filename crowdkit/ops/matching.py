"""P2PNet's one-to-one assignment of proposals to heads."""

from collections.abc import Sequence

import torch
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist
from torch import Tensor


def match_points(
    proposals: Tensor, scores: Tensor, targets: Sequence[Tensor], *, distance_weight: float = 0.05
) -> list[tuple[Tensor, Tensor]]:
    """Give each head its own proposal, at the least total `distance_weight * distance - score`."""
    matches = []
    for points, score, heads in zip(
        proposals.detach().float().cpu(), scores.detach().float().cpu(), targets, strict=True
    ):
        cost = distance_weight * cdist(heads.cpu().numpy(), points.numpy()) - score.numpy()
        head, proposal = (torch.from_numpy(i).to(proposals.device) for i in linear_sum_assignment(cost))
        matches.append((proposal, head))
    return matches
