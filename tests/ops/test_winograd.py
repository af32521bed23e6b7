import pytest
import torch
import torch.nn.functional as F
from hypothesis import example, given, settings
from hypothesis import strategies as st

from crowdkit.ops.winograd import conv3x3


def direct(input, weight, bias=None):
    return F.conv2d(input, weight, bias, padding=1)


def operands(batch, height, width, channels=3, filters=5, dtype=torch.float64):
    torch.manual_seed(0)
    input = torch.randn(batch, height, width, channels, dtype=dtype).permute(0, 3, 1, 2)
    weight, bias = torch.randn(filters, channels, 3, 3, dtype=dtype), torch.randn(filters, dtype=dtype)
    return [tensor.requires_grad_() for tensor in (input, weight, bias)]


def value_and_gradients(convolve, tensors):
    output = convolve(*tensors)
    upstream = torch.randn(output.shape, generator=torch.Generator().manual_seed(1)).to(output)
    return output, *torch.autograd.grad(output, [t for t in tensors if t.requires_grad], upstream)


def assert_matches_direct(tensors):
    torch.testing.assert_close(value_and_gradients(conv3x3, tensors), value_and_gradients(direct, tensors))


@settings(max_examples=30, deadline=None)
@given(batch=st.integers(1, 4), height=st.integers(1, 40), width=st.integers(1, 40))
@example(batch=1, height=1, width=1)
@example(batch=7, height=30, width=29)  # groups of images, the last one smaller
@example(batch=2, height=129, width=63)  # bands, the last of a single row
@example(batch=1, height=10, width=1100)  # one row of tiles is more than a chunk
def test_values_and_gradients_match_the_direct_convolution(batch, height, width):
    assert_matches_direct(operands(batch, height, width))


@pytest.mark.parametrize("frozen", range(3))
def test_any_operand_may_be_frozen(frozen):
    tensors = operands(2, 9, 7)
    tensors[frozen].requires_grad_(False)
    assert_matches_direct(tensors)


def test_bias_is_optional_and_any_memory_layout_works():
    input, weight, _ = operands(2, 9, 7)
    assert_matches_direct([input.contiguous(), weight.contiguous(memory_format=torch.channels_last)])
    assert_matches_direct([input[:, :, ::2, 1:], weight])


def test_float32_is_accurate_and_repeatable():
    tensors = operands(2, 21, 18, channels=128, filters=64, dtype=torch.float32)
    results = value_and_gradients(conv3x3, tensors)
    for result, exact in zip(
        results, value_and_gradients(direct, [t.double() for t in tensors]), strict=True
    ):
        assert (result - exact).norm() / exact.norm() < 3e-6
    torch.testing.assert_close(value_and_gradients(conv3x3, tensors), results, rtol=0, atol=0)


def test_output_is_channels_last_and_may_be_modified_in_place():
    tensors = operands(2, 9, 7)
    assert conv3x3(*tensors).is_contiguous(memory_format=torch.channels_last)
    torch.testing.assert_close(
        value_and_gradients(lambda *args: conv3x3(*args).relu_(), tensors),
        value_and_gradients(lambda *args: direct(*args).relu(), tensors),
    )


def test_training_may_follow_inference_mode():
    tensors = operands(5, 6, 43)
    with torch.inference_mode():
        torch.testing.assert_close(conv3x3(*tensors), direct(*tensors))
    assert_matches_direct(tensors)


def test_autocast_does_not_lower_the_precision():
    tensors = operands(2, 9, 7, dtype=torch.float32)
    with torch.autocast("cpu"):
        results = value_and_gradients(conv3x3, tensors)
    torch.testing.assert_close(results, value_and_gradients(conv3x3, tensors), rtol=0, atol=0)
