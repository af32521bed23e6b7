"""One-to-one matching the way that the official P2PNet does it."""

import torch
from scipy.optimize import linear_sum_assignment


def match_whole_batch(proposals, scores, targets, *, distance_weight=0.05):
    """Cost every proposal against every head of the batch, then solve each crop's block of that matrix."""
    cost = distance_weight * torch.cdist(proposals.flatten(0, 1), torch.cat(list(targets)))
    cost = (cost - scores.flatten()[:, None]).unflatten(0, scores.shape).cpu()
    blocks = cost.split([len(heads) for heads in targets], dim=-1)
    return [
        tuple(torch.as_tensor(index, device=proposals.device) for index in linear_sum_assignment(block[crop]))
        for crop, block in enumerate(blocks)
    ]
