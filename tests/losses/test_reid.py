import math

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from crowdkit.losses.reid import CentreLoss, ReidLoss, triplet_loss


@given(labels=st.lists(st.integers(0, 3), min_size=2, max_size=10), margin=st.sampled_from([0.3, None]))
def test_batch_hard_against_a_loop(labels, margin):
    features = torch.randn(len(labels), 5, generator=torch.Generator().manual_seed(0), dtype=torch.float64)
    expected = 0
    for anchor, label in zip(features, labels, strict=True):
        distances = [
            (math.dist(anchor, other), label == its) for other, its in zip(features, labels, strict=True)
        ]
        nearest_negative = min((d for d, same in distances if not same), default=math.inf)
        gap = max(d for d, same in distances if same) - nearest_negative
        expected += math.log1p(math.exp(gap)) if margin is None else max(0, gap + margin)
    loss = triplet_loss(features, torch.tensor(labels), "batch_hard", margin)
    assert loss.item() == pytest.approx(expected / len(labels), abs=1e-5)


def test_random_mining_draws_another_image_and_any_negative():
    torch.manual_seed(0)
    features, labels = torch.tensor([[0.0], [1], [10], [30]]), torch.tensor([0, 0, 1, 1])
    mean_gap = ((1 - 20) + (1 - 19) + (20 - 9.5) + (20 - 29.5)) / 4
    assert triplet_loss(features.expand(2000, 4, 1), labels, "random", 50).item() == pytest.approx(
        50 + mean_gap, abs=0.3
    )


def test_identical_features_have_a_finite_gradient():
    features = torch.ones(4, 3, requires_grad=True)
    triplet_loss(features, torch.tensor([0, 0, 1, 1]), "batch_hard", 0.3).backward()
    assert features.grad.isfinite().all()


def test_centres_move_as_under_their_own_optimiser():
    torch.manual_seed(0)
    loss, features, labels = CentreLoss(3, 4), torch.randn(5, 4), torch.tensor([0, 0, 2, 0, 2])
    centres = loss.centres.clone().requires_grad_()
    expected = (features - centres[labels]).square().sum() / 5
    expected.backward()
    torch.optim.SGD([centres], lr=0.5).step()
    assert loss(features, labels).item() == pytest.approx(expected.item())
    torch.testing.assert_close(loss.centres, centres.detach())


def test_smoothed_identity_loss_averages_parts_and_sums_groups():
    logits = torch.tensor([0.5, 0.25, 0.25]).log().expand(1, 2, 3)
    loss = ReidLoss(identities=3, feature_size=1, smoothing=0.3, triplet_weight=0, centre_weight=0)
    one = -(0.8 * math.log(0.5) + 0.2 * math.log(0.25))
    assert loss([logits, logits[:, :1]], [], torch.tensor([0]))["total"].item() == pytest.approx(2 * one)
