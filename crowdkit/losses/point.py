"""P2PNet's loss: match proposals to heads, then classify every proposal and move the matched ones."""

from functools import partial

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from crowdkit.errors import check_choice
from crowdkit.ops.matching import match_points
from crowdkit.ops.nearest_matching import match_nearest_head, match_nearest_proposal
from crowdkit.ops.ranks import rank_count, sum_over_ranks


class PointLoss(nn.Module):
    """The defaults are the paper's.

    Args:
        matching: "one_to_one", or one of the ablations "nearest_proposal" and "nearest_head".
        distance_weight: One-to-one matching's cost per pixel, against a score between 0 and 1.
        radius: The distance in pixels beyond which the two ablations leave a proposal negative.
        background_weight: Weight of an unmatched proposal in the cross-entropy; a matched one has 1.
        point_weight: Weight of the point term. At 0 the offsets are not trained, as in the official code.
        point_error: "squared" or "absolute" coordinate errors.
    """

    def __init__(
        self,
        *,
        matching: str = "one_to_one",
        distance_weight: float = 0.05,
        radius: float = 8.0,
        background_weight: float = 0.5,
        point_weight: float = 2e-4,
        point_error: str = "squared",
    ) -> None:
        super().__init__()
        matchers = {
            "one_to_one": partial(match_points, distance_weight=distance_weight),
            "nearest_proposal": partial(match_nearest_proposal, radius=radius),
            "nearest_head": partial(match_nearest_head, radius=radius),
        }
        errors = {"squared": F.mse_loss, "absolute": F.l1_loss}
        check_choice("matching", matching, matchers)
        check_choice("point_error", point_error, errors)
        self.match = matchers[matching]
        self.point_error = errors[point_error]
        self.background_weight = background_weight
        self.point_weight = point_weight

    def forward(self, points: Tensor, logits: Tensor, targets: list[Tensor]) -> dict[str, Tensor]:
        """Score proposals ([B, M, 2] pixels; [B, M, 2] background and person) against lists of [N, 2]."""
        points, margins = points.float(), logits[..., 1].float() - logits[..., 0].float()
        # A diverged network should show as a non-finite loss, not as a failure to match.
        finite_points = points.detach().nan_to_num(nan=0, posinf=0, neginf=0)
        pairs = self.match(finite_points, margins.detach().nan_to_num().sigmoid(), targets)
        matched = torch.cat([chosen + crop * points.shape[1] for crop, (chosen, _) in enumerate(pairs)])
        heads = torch.cat([heads[chosen] for heads, (_, chosen) in zip(targets, pairs, strict=True)])

        is_person = torch.zeros_like(margins).flatten().index_fill_(0, matched, 1)
        weights = self.background_weight + (1 - self.background_weight) * is_person
        entropy = F.binary_cross_entropy_with_logits(margins.flatten(), is_person, weights, reduction="sum")
        error = self.point_error(points.flatten(0, 1)[matched], heads.float(), reduction="sum")

        # With the ranks' mean as divisor, their averaged gradient is that of the whole batch.
        totals = sum_over_ranks(torch.stack([weights.sum(), is_person.sum()]))
        total_weight, pair_count = totals.clamp(min=1) / rank_count()
        classification, point = entropy / total_weight, error / pair_count
        total = classification + self.point_weight * point
        return {"total": total, "classification": classification, "point": point}
