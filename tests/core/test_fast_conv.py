import copy
import pickle

import pytest
import torch
from torch import nn

from crowdkit.core.fast_conv import FastConv2d, use_fast_convolutions
from crowdkit.ops.winograd import conv3x3


def plain_model():
    torch.manual_seed(0)
    block = nn.Sequential(nn.Conv2d(64, 72, 3, padding=1), nn.Tanh())
    return nn.Sequential(block, nn.Conv2d(72, 64, 3, padding="same", bias=False))


def fast_layer():
    layer = nn.Conv2d(64, 64, 3, padding=1)
    use_fast_convolutions(layer)
    return layer


def test_values_and_gradients_match_the_plain_model():
    exact, fast, images = plain_model().double(), plain_model(), torch.randn(2, 64, 27, 21)
    use_fast_convolutions(fast)
    results = []
    for model, input in (fast, images), (exact, images.double()):
        output = model(input)
        results.append([output, *torch.autograd.grad(output.square().sum(), list(model.parameters()))])
    for result, expected in zip(*results, strict=True):
        assert (result - expected).norm() / expected.norm() < 1e-5


def test_parameters_keys_and_copies_are_kept():
    model, images = plain_model(), torch.randn(1, 64, 32, 32)
    before = model.state_dict(keep_vars=True)
    use_fast_convolutions(model)
    after = model.state_dict(keep_vars=True)
    assert list(after) == list(before)
    assert all(after[key] is before[key] for key in before)
    for clone in copy.deepcopy(model), pickle.loads(pickle.dumps(model)):
        assert type(clone[0][0]) is type(clone[1]) is FastConv2d
        assert torch.equal(clone(images), model(images))


@pytest.mark.parametrize(
    "change",
    [
        {"kernel_size": 5},
        {"stride": 2},
        {"padding": 0},
        {"padding_mode": "reflect"},
        {"dilation": 2},
        {"groups": 2},
        {"in_channels": 3},
        {"out_channels": 8},
    ],
)
def test_other_convolutions_are_left_alone(change):
    layer = nn.Conv2d(**{"in_channels": 64, "out_channels": 64, "kernel_size": 3, "padding": 1} | change)
    use_fast_convolutions(layer)
    assert type(layer) is nn.Conv2d


def test_subclasses_are_left_alone():
    class Custom(nn.Conv2d):
        pass

    layer = Custom(64, 64, 3, padding=1)
    use_fast_convolutions(layer)
    assert type(layer) is Custom


def test_large_inputs_take_the_fast_path():
    layer, images = fast_layer(), torch.randn(1, 64, 32, 32)
    assert torch.equal(layer(images), conv3x3(images, layer.weight, layer.bias))


@pytest.mark.parametrize(
    ("shape", "dtype", "autocast"),
    [
        ((1, 64, 16, 16), torch.float32, False),
        ((256, 64, 3, 3), torch.float32, False),
        ((64, 32, 32), torch.float32, False),
        ((1, 64, 32, 32), torch.float64, False),
        ((1, 64, 32, 32), torch.float32, True),
    ],
)
def test_other_inputs_take_the_direct_path(shape, dtype, autocast):
    layer, images = fast_layer().to(dtype), torch.randn(shape, dtype=dtype)
    with torch.autocast("cpu", enabled=autocast):
        assert torch.equal(layer(images), nn.Conv2d.forward(layer, images))


@pytest.mark.filterwarnings("ignore:.*torch.jit.trace")
@pytest.mark.parametrize(
    "capture",
    [torch.export.export, torch.jit.trace, lambda layer, _: torch.fx.symbolic_trace(layer)],
    ids=["export", "jit", "fx"],
)
def test_captured_graphs_hold_an_ordinary_convolution(capture):
    graph = str(capture(fast_layer(), (torch.randn(1, 64, 32, 32),)).graph)
    assert "conv2d" in graph or "aten::_convolution" in graph
