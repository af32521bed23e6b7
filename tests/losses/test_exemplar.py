import numpy as np
import pytest
import torch
from scipy.ndimage import gaussian_filter
from scipy.special import kl_div

from crowdkit.losses import EuclideanSSIMLoss, RelativePoissonLoss
from crowdkit.ops.density_targets import gaussian_targets

DOTS = torch.tensor([[10.0, 10.0], [10.0, 40.0], [50.0, 40.0]])  # nearest neighbours at 30, 30 and 40


def random_density(*shape):
    return 0.2 * torch.rand(1, 1, *shape, generator=torch.Generator().manual_seed(0))


@pytest.mark.parametrize(("dots", "sigma"), [(DOTS, 100 / 3 / 4), (DOTS[:1], 24 / 8)])
def test_euclidean_and_ssim_terms(dots, sigma):
    density = random_density(6, 9)
    terms = EuclideanSSIMLoss(ssim_weight=0.5)(density, [dots], torch.tensor([24.0]))
    x, y = density[0, 0].double().numpy(), gaussian_targets([dots], (6, 9), 8, sigma)[0, 0].double().numpy()
    mx, my, xx, yy, xy = (
        gaussian_filter(a, 1.5, mode="constant", radius=5) for a in (x, y, x * x, y * y, x * y)
    )
    ssim = (
        (2 * mx * my + 1e-4)
        * (2 * (xy - mx * my) + 9e-4)
        / ((mx**2 + my**2 + 1e-4) * (xx - mx**2 + yy - my**2 + 9e-4))
    )
    assert terms["total"].item() == pytest.approx(((x - y) ** 2).sum() + 0.5 * (1 - ssim.mean()), rel=1e-4)


def test_relative_poisson_terms():
    density = random_density(7, 9)
    terms = RelativePoissonLoss(spread=0.25, few=5)(density, [DOTS], torch.tensor([24.0]))
    target = gaussian_targets([DOTS], (7, 9), 7, 6.0)
    assert terms["deviance"].item() == pytest.approx(
        np.sum(kl_div(target.numpy(), density.numpy())) / 8, rel=1e-4
    )
    assert terms["count"].item() == pytest.approx(abs(density.sum().item() - 3) / 8, rel=1e-4)


@pytest.mark.parametrize("loss", [EuclideanSSIMLoss(), RelativePoissonLoss()])
@pytest.mark.parametrize("dots", [DOTS[:0], DOTS[[0, 0]]])
def test_no_dots_duplicates_and_a_zero_density_stay_finite(loss, dots):
    density = torch.zeros(1, 1, 2, 2, requires_grad=True)
    total = loss(density, [dots], torch.tensor([24.0]))["total"]
    assert total.isfinite()
    assert torch.autograd.grad(total, density)[0].isfinite().all()
