import copy

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch import nn

from crowdkit.fit.muon import ITERATIONS, NEWTON_SCHULZ, Muon, orthogonalise
from tests.simulated_gpu import DEVICE, simulated_gpu, tensor_float


@given(st.integers(1, 40), st.integers(1, 40), st.integers(0, 99))
def test_the_quintic_acts_on_each_singular_value(rows, columns, seed):
    matrix = torch.randn(rows, columns, dtype=torch.float64, generator=torch.Generator().manual_seed(seed))
    left, values, right = torch.linalg.svd(matrix / matrix.norm(), full_matrices=False)
    for _ in range(ITERATIONS):
        values = sum(factor * values**power for factor, power in zip(NEWTON_SCHULZ, (1, 3, 5), strict=True))
    torch.testing.assert_close(orthogonalise(matrix), left * values @ right)


@pytest.mark.parametrize("layout", [torch.contiguous_format, torch.channels_last])
def test_wide_layers_follow_torchs_muon_and_the_rest_adamw(layout):
    torch.manual_seed(0)
    layer = nn.Conv2d(32, 48, 3).to(memory_format=layout)
    start = layer.weight.detach().flatten(1).clone()
    matrix, bias = nn.Parameter(start.clone()), copy.deepcopy(layer.bias)
    settings = {"lr": 0.01, "weight_decay": 0.1}
    optimizers = [
        Muon(layer.parameters(), **settings),
        torch.optim.Muon([matrix], momentum=0.9, adjust_lr_fn="match_rms_adamw", **settings),
        torch.optim.AdamW([bias], **settings),
    ]
    for _ in range(3):
        layer.weight.grad, layer.bias.grad = torch.randn_like(layer.weight), torch.randn_like(bias)
        matrix.grad, bias.grad = layer.weight.grad.flatten(1).clone(), layer.bias.grad.clone()
        for optimizer in optimizers:
            optimizer.step()
    torch.testing.assert_close(layer.bias, bias)
    assert (layer.weight.flatten(1) - matrix).norm() < 0.03 * (matrix - start).norm()  # torch's is bfloat16


@pytest.mark.parametrize("rank", [1, 4, 64])
def test_tf32_products_leave_the_singular_values_near_1(rank):
    torch.manual_seed(0)
    gradient = torch.randn(64, rank) @ torch.randn(rank, 576) + 1e-2 * torch.randn(64, 576)
    with tensor_float(), simulated_gpu():
        update = orthogonalise(gradient.to(DEVICE)).cpu()
    exact = orthogonalise(gradient.double())
    assert torch.linalg.matrix_norm(update, 2) < 1.21  # the quintic's peak is 1.203
    assert (update - exact).norm() < 0.1 * exact.norm()
