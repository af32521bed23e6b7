import numpy as np
import torch
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from torch.nn import functional as F

from crowdkit.ops.resampling import average_pool, resize_bicubic, sample_within

SIZES = st.tuples(st.integers(1, 20), st.integers(1, 20))


def random(*shape):
    return torch.randn(shape, dtype=torch.float64, generator=torch.Generator().manual_seed(0))


@given(SIZES)
def test_sampling_is_torchs_with_border_padding(size):
    maps, grid = random(2, 3, *size), random(2, 5, 7, 2)
    expected = F.grid_sample(maps, grid, padding_mode="border", align_corners=False)
    torch.testing.assert_close(sample_within(maps, grid), expected)


@given(SIZES, SIZES)
def test_pooling_is_torchs_adaptive_pooling(before, after):
    maps = random(3, *before)
    torch.testing.assert_close(average_pool(maps, *after), F.adaptive_avg_pool2d(maps, after))


@given(SIZES, SIZES)
def test_resizing_is_pillows(before, after):
    maps = random(*before).float()
    expected = Image.fromarray(maps.numpy()).resize(after[::-1], Image.Resampling.BICUBIC)
    np.testing.assert_allclose(resize_bicubic(maps, *after), expected, atol=2e-5)
