import pytest
import timm
import torch

from crowdkit.core.backbone import Backbone
from crowdkit.core.folding import fold_batch_norms
from crowdkit.core.network import build_network
from crowdkit.errors import InputError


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


@pytest.mark.parametrize(("name", "stride"), [("resnet18", 4), ("mobilenetv4_conv_small", 4), ("vgg11", 2)])
def test_freezing_stops_at_the_stride(name, stride):
    with torch.device("meta"):
        backbone = Backbone(name, (stride, 2 * stride), pretrained=False)
        backbone.freeze(stride)
        frozen, trained = backbone(torch.zeros(2, 3, 32, 32))
    assert not frozen.requires_grad
    assert trained.requires_grad


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("resnet81", "Try .*resnet18"),
        ("resnet34.nothing", r"Try .*resnet34\.a1_in1k"),
        ("vit_tiny_patch16_224", "vit_tiny_patch16_224 has feature maps at strides"),
        ("swin_tiny_patch4_window7_224", "does not take images of any size"),
    ],
)
def test_unsuitable_backbone_is_refused_by_name(name, message):
    with pytest.raises(InputError, match=message):
        Backbone(name, (8, 16), pretrained=False)


def test_failed_download_is_a_message(monkeypatch):
    def offline(*_, **__):
        raise ConnectionError("no route")

    monkeypatch.setattr("timm.models._builder.load_pretrained", offline)
    with pytest.raises(InputError, match=r"could not be downloaded: no route\n.*backbone\.pretrained=false"):
        Backbone("test_resnet", (16,), pretrained=True)


def with_trained_norms(network):
    torch.manual_seed(0)
    for layer in network.modules():
        if isinstance(layer, torch.nn.BatchNorm2d):
            for tensor in (layer.weight, layer.bias, layer.running_mean, layer.running_var):
                torch.nn.init.uniform_(tensor, 0.5, 1.5)
    return network.eval()


@pytest.mark.parametrize(("strides", "indices"), [((4, 8, 16), (1, 2, 3)), ((32,), (4,))])
def test_our_resnet18_is_timms(strides, indices):
    theirs = with_trained_norms(timm.create_model("resnet18", features_only=True, out_indices=indices))
    ours = Backbone("resnet18", strides, pretrained=False).eval()
    ours.layers.load_state_dict(theirs.state_dict())
    images = 255 * torch.rand(1, 3, 64, 32)
    torch.testing.assert_close(ours(images), theirs(ours.normalise(images)), rtol=0, atol=0)


@pytest.mark.parametrize(
    ("name", "unfolded"), [("resnet18", 0), ("test_resnet", 1), ("vgg11_bn", 0), ("test_efficientnet", 0)]
)
def test_folding_changes_no_output(name, unfolded):
    backbone = with_trained_norms(Backbone(name, (8, 16), pretrained=False))
    images = 255 * torch.rand(1, 3, 32, 32)
    before = backbone(images)
    fold_batch_norms(backbone)
    assert [type(layer) for layer in backbone.modules()].count(torch.nn.BatchNorm2d) == unfolded
    for folded, plain in zip(backbone(images), before, strict=True):
        torch.testing.assert_close(folded, plain, rtol=0, atol=1e-5 * plain.abs().max().item())
