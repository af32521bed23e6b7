"""P2PNet's one-to-one assignment of proposals to heads (Song et al., ICCV 2021)."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np
import torch
from scipy.optimize import linear_sum_assignment
from scipy.sparse import csr_array
from scipy.sparse.csgraph import min_weight_full_bipartite_matching
from scipy.spatial.distance import cdist
from torch import Tensor

from crowdkit.ops.neighbours import build_tree
from crowdkit.ops.upload import upload

Pairs = tuple[np.ndarray, np.ndarray]  # proposal indices and head indices

# These affect the time only, never the total cost.
SMALL_PROBLEM = 100_000  # heads x proposals below which pruning takes longer than it saves
FIRST_CANDIDATES = 24  # per head
GROWTH = 3


def match_points(
    proposals: Tensor, scores: Tensor, targets: Sequence[Tensor], *, distance_weight: float = 0.05
) -> list[tuple[Tensor, Tensor]]:
    """Give each head its own proposal, at the least total of `distance_weight * distance - score`.

    The result is exact, although a large crop offers each head only a few candidates:

    1. Adding the highest score to all costs leaves the optimum in place and makes a cost d + z, where
       d is the weighted distance and z >= 0 is how far the proposal's score falls short of the highest.
    2. Lift each proposal to the height z above the image. Its distance from a head is now
       sqrt(d^2 + z^2) <= d + z. So if a head's k nearest lifted proposals lie within b, any other proposal
       costs it at least b.
    3. Offer each head those of the k that cost at most b, and a stand-in of its own that costs b. Any real
       assignment maps to one of this smaller problem that costs no more, by putting stand-ins in place of
       the omitted pairs. An optimum that uses no stand-in is therefore an optimum of the real problem.
       Otherwise the heads that took one get a larger k, and in the end all proposals.

    Args:
        proposals: Predicted positions [B,M,2], in pixels.
        scores: Their probabilities of being a head, [B,M].
        targets: Heads [N,2] for each crop. Where they outnumber the proposals, some stay unmatched.
        distance_weight: Cost per pixel.

    Returns:
        For each crop `(proposal_index, target_index)`, both int64 [min(M,N)] on the proposals' device.

    Raises:
        ValueError: The shapes disagree, an input is not finite or the weight is negative.
    """
    if not 0 <= distance_weight < np.inf:
        raise ValueError(f"distance_weight must be finite and at least 0, not {distance_weight}.")
    return match_each_crop(partial(_assign, distance_weight=distance_weight), proposals, scores, targets)


def match_each_crop(
    match: Callable[[np.ndarray, np.ndarray, np.ndarray], Pairs],
    proposals: Tensor,
    scores: Tensor,
    targets: Sequence[Tensor],
) -> list[tuple[Tensor, Tensor]]:
    """Run `match(proposals, scores, heads)` on each non-empty crop in float64, with one copy each way."""
    if proposals.shape != (*scores.shape, 2) or scores.shape[:-1] != (len(targets),):
        raise ValueError(
            f"Expected proposals [B,M,2], scores [B,M] and B targets, not {list(proposals.shape)}, "
            f"{list(scores.shape)} and {len(targets)}."
        )
    if any(heads.numel() and heads.shape[1:] != (2,) for heads in targets):
        raise ValueError(
            f"Targets must have the shape [N,2], not {[list(heads.shape) for heads in targets]}."
        )
    if not targets:
        return []

    inputs = {"proposals": proposals, "scores": scores, "targets": torch.cat([t.flatten() for t in targets])}
    packed = torch.cat([tensor.detach().flatten().to(proposals.device) for tensor in inputs.values()])
    parts = packed.cpu().double().split([tensor.numel() for tensor in inputs.values()])
    all_points, all_scores, all_heads = arrays = [part.numpy() for part in parts]
    for name, array in zip(inputs, arrays, strict=True):
        if not np.isfinite(array).all():
            raise ValueError(f"Cannot match: the {name} hold NaN or infinity.")

    indices: list[np.ndarray] = []
    for points, confidence, heads in zip(
        all_points.reshape(proposals.shape),
        all_scores.reshape(scores.shape),
        np.split(all_heads.reshape(-1, 2), np.cumsum([len(heads) for heads in targets[:-1]], dtype=int)),
        strict=True,
    ):
        indices += match(points, confidence, heads) if len(points) and len(heads) else [np.empty(0, int)] * 2
    uploaded = upload(np.concatenate(indices), proposals, torch.int64)
    pieces = uploaded.split([len(index) for index in indices])
    return list(zip(pieces[::2], pieces[1::2], strict=True))


def _assign(points: np.ndarray, scores: np.ndarray, heads: np.ndarray, distance_weight: float) -> Pairs:
    points, heads, shortfall = distance_weight * points, distance_weight * heads, scores.max() - scores
    # With few proposals to spare, heads must reach far and there is little to prune.
    worth_pruning = len(heads) * len(points) > SMALL_PROBLEM and 2 * len(heads) < len(points)
    if worth_pruning and (proposal := _assign_pruned(points, shortfall, heads)) is not None:
        return proposal, np.arange(len(heads))
    cost = cdist(heads, points)
    cost += shortfall
    head, proposal = linear_sum_assignment(cost)
    return proposal, head


def _assign_pruned(points: np.ndarray, shortfall: np.ndarray, heads: np.ndarray) -> np.ndarray | None:
    """Find each head's proposal [N] by steps 2 and 3 of `match_points`, or None if a head needs them all."""
    tree = build_tree(np.column_stack([points, shortfall]))
    bound = np.empty(len(heads))
    head, proposal, cost = np.empty(0, int), np.empty(0, int), np.empty(0)
    waiting, k = np.ones(len(heads), bool), FIRST_CANDIDATES
    while k < len(points):
        asking = np.flatnonzero(waiting)
        lifted_distance, near = tree.query(np.column_stack([heads[asking], np.zeros(len(asking))]), k)
        bound[asking] = lifted_distance[:, -1]
        offset = points.take(near, axis=0) - heads[asking, None]
        near_cost = np.sqrt(offset[..., 0] ** 2 + offset[..., 1] ** 2) + shortfall[near]
        kept, offered = ~waiting[head], near_cost <= bound[asking, None]
        head = np.concatenate([head[kept], asking.repeat(offered.sum(axis=1))])
        proposal = np.concatenate([proposal[kept], near[offered]])
        cost = np.concatenate([cost[kept], near_cost[offered]])

        chosen = _solve_with_stand_ins(head, proposal, cost, bound)
        waiting, k = chosen < 0, k * GROWTH
        if not waiting.any():
            return chosen
        # Their rivals ask too: displaced one after another, they would each take a round.
        waiting[head[np.isin(proposal, proposal[waiting[head]])]] = True
    return None


def _solve_with_stand_ins(
    head: np.ndarray, proposal: np.ndarray, cost: np.ndarray, bound: np.ndarray
) -> np.ndarray:
    """Choose one of the listed pairs for each head. A negative result is a stand-in, costing `bound`."""
    # A proposal that is offered to one head alone is always free for it, so that head never pays more.
    uncontested, ceiling = np.bincount(proposal)[proposal] == 1, bound.copy()
    np.minimum.at(ceiling, head[uncontested], cost[uncontested])
    useful = cost <= ceiling[head]

    everyone = np.arange(len(bound))
    row = np.concatenate([head[useful], everyone])
    options, column = np.unique(np.concatenate([proposal[useful], ~everyone]), return_inverse=True)
    weight = np.concatenate([cost[useful], bound]) + 1  # SciPy takes a zero for a missing pair
    return options[min_weight_full_bipartite_matching(csr_array((weight, (row, column))))[1]]
