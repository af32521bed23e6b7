import pytest
import torch

from crowdkit.losses import DMCountLoss
from experiments.textbook.density_losses import dense_dm_count_potential


@pytest.mark.parametrize(("dtype", "error"), [(torch.float64, 1e-9), (torch.float32, 1e-3)])
def test_transport_gradient_follows_from_the_cells_potential(dtype, error):
    torch.manual_seed(0)
    density = torch.rand(4, 1, 10, 16, dtype=dtype)
    density[3, :, :, :12] = 0
    points = [torch.rand(count, 2).double() * 90 - 5 for count in (12, 0, 1, 30)]
    transport = DMCountLoss()(density.requires_grad_(), points)["transport"]
    (gradients,) = torch.autograd.grad(transport, density)
    for mass, heads, gradient in zip(density.detach().double()[:, 0], points, gradients[:, 0], strict=True):
        beta = dense_dm_count_potential(mass, heads, 8, 100) if len(heads) else torch.zeros_like(mass)
        expected = beta / mass.sum() - (beta * mass).sum() / mass.sum() ** 2
        assert (gradient - expected).norm() <= error * expected.norm()


def test_count_and_variation():
    density = torch.tensor([[3.0, 1.0], [0.5, 0.5]]).view(2, 1, 1, 2)
    terms = DMCountLoss()(density, [torch.tensor([[4.0, 4.0], [12.0, 4.0]]), torch.empty(0, 2)])
    assert terms["count"].item() == pytest.approx((2 + 1) / 2)
    assert terms["variation"].item() == pytest.approx(2 * (0.25 + 0.25) / 2)
    torch.testing.assert_close(terms["total"], 1.5 + 0.1 * terms["transport"] + 0.01 * 0.5)
