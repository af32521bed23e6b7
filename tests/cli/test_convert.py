"""The checkpoints here are made of torchvision's networks, under the official projects' names."""

from pathlib import Path

import numpy as np
import pytest
import torch
from torch import nn
from torch.nn import functional as F
from torchvision.models import resnet18, vgg
from torchvision.transforms.functional import normalize, to_tensor

import crowdkit
from crowdkit.cli import main
from crowdkit.core.resizing import Resize
from crowdkit.core.weights import Weights

IMAGE = np.random.default_rng(0).integers(256, size=(32, 48, 3), dtype=np.uint8)


def normalised(image):
    return normalize(to_tensor(image), (0.485, 0.456, 0.406), (0.229, 0.224, 0.225))[None]


def randomised(model):
    torch.manual_seed(0)
    for layer in model.modules():
        if isinstance(layer, nn.Conv2d):
            layer.weight.data *= 2.4  # keeps the signal's size from layer to layer
        elif isinstance(layer, nn.BatchNorm1d | nn.BatchNorm2d):
            layer.running_mean.normal_(std=0.1)
            layer.running_var.uniform_(0.8, 1.2)
    return model.eval().requires_grad_(False)


def convolution(before, after, side=3):
    return nn.Conv2d(before, after, side, padding=side // 2)


def convert(content, *flags):
    torch.save(content, "theirs.pth")
    return main(["convert", "theirs.pth", "--out", "new/ours.safetensors", *flags])


def converted():
    return crowdkit.load("new/ours.safetensors", device="cpu", precision="float32")


@pytest.fixture(autouse=True)
def own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(autouse=True)
def quick_vgg(monkeypatch):
    """timm takes seconds to fill a classifier of 120 M weights, which it then drops."""
    monkeypatch.setattr("timm.models.vgg.ConvMlp", nn.Identity)


@pytest.fixture(scope="module")
def generalized_loss():
    head = [convolution(512, 256), nn.ReLU(), convolution(256, 128), nn.ReLU(), convolution(128, 1, 1)]
    layers = {"features": vgg.make_layers(vgg.cfgs["E"])[:-1], "reg_layer": nn.Sequential(*head)}
    return randomised(nn.ModuleDict(layers))


@pytest.mark.slow
@pytest.mark.parametrize(("norm", "cuts"), [(True, (0, 13, 23, 33, 43)), (False, (0, 9, 16, 23, 30))])
def test_p2pnet(norm, cuts):
    features = list(vgg.make_layers(vgg.cfgs["D"], batch_norm=norm))
    body = nn.ModuleDict({f"body{n}": nn.Sequential(*features[cuts[n - 1] : cuts[n]]) for n in (1, 2, 3, 4)})
    fpn = nn.ModuleDict(
        {f"P{n}_1": convolution(512, 256, 1) for n in (3, 4, 5)}
        | {f"P{n}_2": convolution(256, 256) for n in (3, 4, 5)}
    )
    heads = {
        name: nn.ModuleDict(
            {f"conv{n}": convolution(256, 256) for n in (1, 2, 3, 4)} | {"output": convolution(256, 8)}
        )
        for name in ("regression", "classification")
    }
    theirs = randomised(nn.ModuleDict({"backbone": body, "fpn": fpn, **heads}))
    c4 = body.body3(body.body2(body.body1(normalised(IMAGE))))
    neck = fpn.P4_2(fpn.P4_1(c4) + F.interpolate(fpn.P5_1(body.body4(c4)), scale_factor=2))
    expected = [head.output(head.conv2(head.conv1(neck).relu()).relu()) for head in heads.values()]

    assert convert({"model": theirs.state_dict()}) == 0
    counter = converted()
    torch.testing.assert_close(counter.maps(IMAGE), torch.cat(expected, dim=1), atol=1e-3, rtol=0)
    assert (counter.resize, counter.threshold) == (Resize(), 0.5)
    assert Weights.open("new/ours.safetensors").training["selected_on"] == "test"


@pytest.mark.slow
def test_generalized_loss_from_several_gpus(generalized_loss, capsys):
    features = F.interpolate(generalized_loss.features(normalised(IMAGE)), scale_factor=2)
    state = generalized_loss.state_dict(prefix="module.")
    assert convert({"epoch": 3, "model_state_dict": state, "optimizer_state_dict": {}}) == 0
    assert "Assumed" in capsys.readouterr().out
    counter = converted()
    assert (counter.resize, counter.cell_offset) == (Resize(min_short_side=512, max_short_side=2048), 1)
    counter.resize = Resize()
    expected = generalized_loss.reg_layer(features).abs()
    torch.testing.assert_close(counter.maps(IMAGE), expected, atol=1e-3, rtol=0)


@pytest.mark.parametrize(("neck", "last_stride"), [(True, 1), (False, 2)])
def test_strong_baseline(neck, last_stride):
    base = resnet18()
    base.layer4[0].conv1.stride = base.layer4[0].downsample[0].stride = (last_stride, last_stride)
    base.fc = nn.Identity()
    bottleneck = nn.BatchNorm1d(512) if neck else nn.Identity()
    layers = {"base": base, "bottleneck": bottleneck, "classifier": nn.Linear(512, 7, bias=not neck)}
    state = randomised(nn.ModuleDict(layers)).state_dict()
    base.relu = nn.Identity()  # the stem's; each block has its own
    crop = np.tile(IMAGE, (8, 3, 1))[:, :128]
    expected = bottleneck(base(normalised(crop))).numpy()

    old_state = {key: tensor for key, tensor in state.items() if "num_batches" not in key}
    assert convert(old_state, *([] if neck else ["--last-stride", "2"])) == 0
    np.testing.assert_allclose(converted()([crop]), expected, atol=1e-4 * np.abs(expected).max())


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"extra.weight": torch.ones(1)}, "extra tensor, extra.weight"),
        ({"reg_layer.4.bias": torch.ones(2)}, "reg_layer.4.bias has the shape [2], not [1]"),
        ({}, "no tensor for backbone.layers.features_0.weight"),
    ],
)
def test_an_altered_network_is_refused(generalized_loss, capsys, change, message):
    assert convert(generalized_loss.reg_layer.state_dict(prefix="reg_layer.") | change) == 2
    assert message in capsys.readouterr().err


class LeavesAFile:
    def __reduce__(self):
        return Path.touch, (Path("ran"),)


@pytest.mark.parametrize(
    ("content", "flags", "message"),
    [
        (nn.Linear(1, 1), [], "model.state_dict()"),
        ({"model": LeavesAFile()}, [], "could run any code"),
        (torch.ones(3), [], "holds no state dict"),
        ({}, [], "holds no state dict"),
        ({"fc.weight": torch.ones(3)}, [], "Its first tensor is fc.weight"),
        ({"reg_layer.0.weight": torch.ones(3)}, ["--last-stride", "2"], "setting of the strong baseline"),
        ({"base.conv1.weight": torch.ones(3), "classifier.weight": torch.ones(3)}, [], "resnet50"),
    ],
)
def test_other_contents_are_refused_and_never_run(capsys, content, flags, message):
    assert convert(content, *flags) == 2
    assert message in capsys.readouterr().err
    assert list(Path().iterdir()) == [Path("theirs.pth")]


@pytest.mark.parametrize(
    ("checkpoint", "out", "message"),
    [
        ("a.pth", "ours", "is damaged"),
        ("b.pth", "ours", "No such file"),
        ("a.pth", "./a.pth", "checkpoint itself"),
        ("a.pth", ".", "is a folder"),
    ],
)
def test_bad_paths(capsys, checkpoint, out, message):
    Path("a.pth").write_text("<html>")
    assert main(["convert", checkpoint, "--out", out]) == 2
    assert message in capsys.readouterr().err
    assert Path("a.pth").read_text() == "<html>"
