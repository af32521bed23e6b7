import math

import pytest
import torch

from crowdkit.losses import PointLoss

MATCHINGS = ["one_to_one", "nearest_proposal", "nearest_head"]


def test_case_worked_by_hand():
    points = torch.tensor([[[0.0, 0], [10, 0]], [[0, 0], [10, 0]]])
    logits = torch.tensor([[[0.0, 0], [0, math.log(3)]], [[math.log(4), 0], [0, 0]]])  # scores .5 .75, .2 .5
    terms = PointLoss()(points, logits, [torch.tensor([[7.0, 4]]), torch.empty(0, 2)])
    entropy = -(math.log(0.75) + 0.5 * (math.log(0.5) + math.log(0.8) + math.log(0.5))) / 2.5
    assert terms["classification"].item() == pytest.approx(entropy)
    assert terms["point"].item() == pytest.approx(25)
    assert terms["total"].item() == pytest.approx(entropy + 2e-4 * 25)


def test_the_point_term_pulls_the_matched_proposal_only():
    points = torch.tensor([[[0.0, 0], [50, 0]]], requires_grad=True)
    PointLoss()(points, torch.zeros(1, 2, 2), [torch.tensor([[3.0, 0]])])["total"].backward()
    assert points.grad.flatten().tolist() == pytest.approx([-2e-4 * 6, 0, 0, 0])


@pytest.mark.parametrize("matching", MATCHINGS)
@pytest.mark.parametrize("heads", [0, 30])
def test_no_heads_and_more_heads_than_proposals(matching, heads):
    torch.manual_seed(0)
    points, logits = (torch.randn(2, 4, 2, dtype=torch.bfloat16, requires_grad=True) for _ in range(2))
    PointLoss(matching=matching)(points, logits, [torch.rand(heads, 2)] * 2)["total"].backward()
    assert logits.grad.isfinite().all()
    assert logits.grad.abs().sum() > 0


def test_diverged_network_gives_a_non_finite_loss():
    broken = torch.full((1, 4, 2), torch.nan)
    assert PointLoss()(broken, broken, [torch.ones(1, 2)])["total"].isnan()
