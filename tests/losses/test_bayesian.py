import torch
from hypothesis import given
from hypothesis import strategies as st

from crowdkit.losses import BayesianLoss
from experiments.textbook.density_losses import dense_bayesian_loss


@given(
    counts=st.lists(st.integers(0, 10), min_size=1, max_size=4),
    sigma=st.floats(1, 16),
    ratio=st.floats(0.2, 5),
)
def test_equals_dense_form(counts, sigma, ratio):
    torch.manual_seed(sum(counts))
    density = torch.rand(len(counts), 1, 7, 11, dtype=torch.float64, requires_grad=True)
    points = [torch.rand(count, 2).double() * 50 - 5 for count in counts]
    shares = [torch.rand(count).double() for count in counts]
    total = BayesianLoss(stride=4, sigma=sigma, background_ratio=ratio)(density, points, shares)["total"]
    expected = dense_bayesian_loss(density, points, shares, 4, sigma, ratio)
    torch.testing.assert_close(total, expected)
    torch.testing.assert_close(torch.autograd.grad(total, density), torch.autograd.grad(expected, density))


def test_mass_at_a_head_is_free_and_mass_far_away_is_background():
    density = torch.zeros(1, 1, 16, 16)
    density[0, 0, 2, 3], density[0, 0, 15, 15] = 1, 0.25
    terms = BayesianLoss()(density, [torch.tensor([[28.0, 20.0]])])
    torch.testing.assert_close(torch.stack([terms["heads"], terms["background"]]), torch.tensor([0, 0.25]))
