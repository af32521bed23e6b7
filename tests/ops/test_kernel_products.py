import pytest
import torch

from crowdkit.ops import kernel_products


@pytest.mark.parametrize(("crops", "heads"), [(1, 8), (1, 6), (1, 7), (3, 8)])
def test_slices_give_the_plain_products(monkeypatch, crops, heads):
    monkeypatch.setattr(kernel_products, "MIN_SLICED_PAIRS", 0)
    monkeypatch.setattr(torch, "get_num_threads", lambda: 4)
    torch.manual_seed(0)
    kernel, per_head, per_cell = (
        torch.rand(crops, heads, 5),
        torch.rand(crops, 1, heads),
        torch.rand(crops, 1, 5),
    )
    torch.testing.assert_close(kernel_products.sum_over_heads(per_head, kernel), per_head @ kernel)
    torch.testing.assert_close(kernel_products.sum_over_cells(per_cell, kernel), per_cell @ kernel.mT)
