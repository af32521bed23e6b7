import pytest
import torch

from crowdkit.losses import CountedGeneralizedLoss, CountedPointLoss, GeneralizedLoss, PointLoss

HEADS = [torch.tensor([[3.0, 3.0], [5.0, 4.0], [12.0, 3.0]])]  # 2, 1, 0 and 0 in the four cells
COUNTS = {"count_weight": 0.5, "windows": [16], "window_weights": [2.0]}
DENSITY = torch.ones(1, 1, 2, 2)
POISSON = 4 + 2.0 * abs(4 - 3)  # the likelihood of a rate of 1 in each cell, and the one window's error


def test_points_with_a_count_head():
    generator = torch.Generator().manual_seed(0)
    proposals = 16 * torch.rand(1, 8, 2, generator=generator), torch.randn(1, 8, 2, generator=generator)
    plain = PointLoss(point_weight=0.1)(*proposals, HEADS)["total"].item()
    total = CountedPointLoss(point_weight=0.1, **COUNTS)(*proposals, HEADS, DENSITY)["total"].item()
    assert total == pytest.approx(plain + 0.5 * POISSON / 4)


def test_transport_with_a_count_term():
    plain = GeneralizedLoss(tau=0.3)(DENSITY, HEADS)["total"].item()
    total = CountedGeneralizedLoss(tau=0.3, **COUNTS)(DENSITY, HEADS)["total"].item()
    assert total == pytest.approx(plain + 0.5 * POISSON)
