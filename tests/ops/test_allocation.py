import pytest
import torch

from crowdkit.ops.allocation import large_empty


@pytest.mark.parametrize("shape", [(2, 3), (1, 1100, 4096)])
@pytest.mark.parametrize("like", [torch.ones(1), torch.ones(1).double(), torch.ones(1, device="meta")])
def test_looks_like_new_empty(shape, like):
    tensor = large_empty(shape, like)
    assert (tensor.shape, tensor.dtype, tensor.device) == (shape, like.dtype, like.device)
    assert tensor.is_contiguous()
