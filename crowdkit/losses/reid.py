"""The identity, triplet and centre losses of re-identification, and their weighted sum."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from crowdkit.errors import check_choice, check_fraction, check_non_negative
from crowdkit.ops.ranks import join_ranks


class ReidLoss(nn.Module):
    """A term whose weight is 0 is not computed. The defaults are the strong baseline's.

    Args:
        identities, feature_size: The shape of the table of centres.
        smoothing: Label smoothing of the identity loss.
        mining: Each anchor takes its farthest positive and nearest negative ("batch_hard"), or "random" ones.
        margin: Of the triplet loss; None is the soft margin.
    """

    def __init__(
        self,
        *,
        identities: int,
        feature_size: int,
        smoothing: float = 0.1,
        triplet_weight: float = 1.0,
        mining: str = "batch_hard",
        margin: float | None = 0.3,
        centre_weight: float = 5e-4,
    ) -> None:
        super().__init__()
        check_choice("mining", mining, ("batch_hard", "random"))
        check_non_negative(triplet_weight=triplet_weight, centre_weight=centre_weight, margin=margin or 0)
        check_fraction(smoothing=smoothing)
        self.smoothing, self.mining, self.margin = smoothing, mining, margin
        self.weights = {"identity": 1.0, "triplet": triplet_weight, "centre": centre_weight}
        self.centre = CentreLoss(identities, feature_size) if centre_weight else None

    def forward(self, logits: list[Tensor], features: list[Tensor], labels: Tensor) -> dict[str, Tensor]:
        """Average over the parts of each group, [B, parts, ...], and sum over the groups."""
        terms = {"identity": torch.stack([self._identity(group.float(), labels) for group in logits]).sum()}
        if self.weights["triplet"] or self.centre:
            # Triplets are mined, and centres moved, over the batch of all ranks.
            features, labels = [join_ranks(group.float()) for group in features], join_ranks(labels)
        if self.weights["triplet"]:
            groups = [
                triplet_loss(group.transpose(0, 1), labels, self.mining, self.margin) for group in features
            ]
            terms["triplet"] = torch.stack(groups).sum()
        if self.centre:
            terms["centre"] = self.centre(features[0].flatten(1), labels)
        return terms | {
            "total": torch.stack([self.weights[name] * term for name, term in terms.items()]).sum()
        }

    def _identity(self, logits: Tensor, labels: Tensor) -> Tensor:
        part_labels = labels.repeat_interleave(logits.shape[1])
        return F.cross_entropy(logits.flatten(0, 1), part_labels, label_smoothing=self.smoothing)


def triplet_loss(features: Tensor, labels: Tensor, mining: str, margin: float | None) -> Tensor:
    """The mean over anchors, for [..., B, D] features and plain Euclidean distances.

    An anchor that is alone in its identity is its own positive; one without negatives adds nothing.
    """
    squares = features.square().sum(-1)
    distances = (
        (squares[..., None] + squares[..., None, :] - 2 * features @ features.mT).clamp(min=1e-12).sqrt()
    )
    same = labels[:, None] == labels
    if mining == "batch_hard":
        hardness = distances.detach()
    else:
        hardness = torch.rand_like(distances) - torch.eye(len(labels), device=labels.device)
    positive = hardness.masked_fill(~same, -torch.inf).argmax(-1, keepdim=True)
    negative = hardness.masked_fill(same, torch.inf).argmin(-1, keepdim=True)
    gaps = (distances.gather(-1, positive) - distances.gather(-1, negative))[..., 0]
    losses = F.softplus(gaps) if margin is None else F.relu(gaps + margin)
    return (losses * ~same.all(1)).mean()


class CentreLoss(nn.Module):
    """The mean squared distance from each feature to the centre of its identity.

    The centres are a buffer that each training call moves, by the step that the official code's second
    optimiser takes.
    """

    centres: Tensor

    def __init__(self, identities: int, feature_size: int) -> None:
        super().__init__()
        self.register_buffer("centres", torch.randn(identities, feature_size))

    def forward(self, features: Tensor, labels: Tensor) -> Tensor:
        offsets = features - self.centres[labels]
        if self.training:
            self.centres.index_add_(0, labels, offsets.detach(), alpha=1 / len(labels))
        return offsets.square().sum(1).mean()
