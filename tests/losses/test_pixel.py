import pytest
import torch

from crowdkit.losses import PixelLoss


def test_squared_error_is_summed_over_cells_and_averaged_over_crops():
    # A head on the corner that four cells share gives a quarter to each.
    points = [torch.tensor([[8.0, 8.0]]), torch.empty(0, 2)]
    total = PixelLoss(sigma=3.0)(torch.ones(2, 1, 2, 2), points)["total"]
    assert total.item() == pytest.approx((4 * 0.75**2 + 4) / 2)
