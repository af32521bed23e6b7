import pytest
import torch

from crowdkit.ops.softmin import KernelSoftmin, LogSoftmin


@pytest.mark.parametrize("form", [LogSoftmin, KernelSoftmin])
def test_equals_logsumexp_after_halving(form):
    torch.manual_seed(0)
    cost, f, g = torch.rand(2, 4, 6) * 10, torch.randn(2, 1, 6), torch.randn(2, 1, 4)
    cell_mass, head_mass = torch.rand(2, 1, 6).round(decimals=1), torch.rand(2, 1, 4)
    softmin = form(cost, cell_mass, head_mass)
    softmin.reset(1.0, g + torch.randn_like(g))
    softmin.halve_epsilon()
    over_heads = -0.5 * (head_mass.log().mT + (g.mT - cost) / 0.5).logsumexp(1)
    over_cells = -0.5 * (cell_mass.log() + (f - cost) / 0.5).logsumexp(2)
    torch.testing.assert_close(softmin.over_heads(g)[:, 0], over_heads)
    torch.testing.assert_close(softmin.over_cells(f)[:, 0], over_cells)


@pytest.mark.parametrize(("far", "underflows"), [(50.0, False), (200.0, True)])
def test_kernel_reports_a_head_out_of_its_range(far, underflows):
    softmin = KernelSoftmin(torch.tensor([[[0.0], [far]]]), torch.ones(1, 1, 1), torch.ones(1, 1, 2))
    softmin.reset(1.0, torch.zeros(1, 1, 2))
    potential = softmin.over_cells(torch.zeros(1, 1, 1))[0, 0, 1].item()
    assert softmin.underflowed() == underflows
    assert (potential != pytest.approx(far)) == underflows
