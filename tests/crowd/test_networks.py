import pytest
import torch

from crowdkit.core.network import build_network


@pytest.mark.parametrize(
    ("name", "backbone", "parameters"), [("p2pnet", "vgg16_bn", 17_973_072), ("density", "vgg19", 21_499_457)]
)
def test_paper_networks_have_the_official_live_parameters(name, backbone, parameters):
    with torch.device("meta"):
        network = build_network(name, backbone=backbone)
    assert sum(parameter.numel() for parameter in network.parameters()) == parameters


def reference_points(**settings):
    network = build_network("p2pnet", backbone="test_resnet", width=8, **settings)
    maps = network(torch.zeros(1, 3, 32, 48))
    return network.decode(torch.zeros_like(maps)).points[0].tolist()


def test_reference_points_are_in_the_official_order():
    points = reference_points()
    assert points[:6] == [[2, 2], [6, 2], [2, 6], [6, 6], [10, 2], [14, 2]]
    assert points[-1] == [46, 30]


@pytest.mark.parametrize("stride", [4, 8, 16])
def test_centre_layout_at_each_stride(stride):
    points = reference_points(layout="centre", stride=stride, points_per_cell=3)
    assert points[:4] == [[stride / 2] * 2] * 3 + [[1.5 * stride, stride / 2]]
    assert len(points) == 3 * 32 * 48 // stride**2


def test_channels_belong_to_their_reference_point():
    network = build_network("p2pnet", backbone="test_resnet", width=8)
    maps = torch.zeros(1, 16, 2, 2)
    maps[0, 2 * 3 + 1, 0, 1] = 0.01  # dy of point 3 in the second cell
    maps[0, 8 + 2 * 3 + 1, 0, 1] = 5  # its person logit
    proposals = network.decode(maps)
    assert proposals.scores.argmax() == 7
    assert proposals.points[0, 7].tolist() == [14, 7]


@pytest.mark.parametrize("backbone", ["test_resnet", "mobilenetv4_conv_small", "test_efficientnet"])
@pytest.mark.parametrize(
    "settings", [{"name": "p2pnet"}, {"name": "density"}, {"name": "density", "neck": True}]
)
def test_every_parameter_gets_a_gradient(backbone, settings):
    network = build_network(**settings, backbone=backbone, width=8)
    network(255 * torch.rand(2, 3, 32, 32)).sum().backward()
    assert [name for name, parameter in network.named_parameters() if parameter.grad is None] == []
