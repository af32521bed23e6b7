import socket
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import timm
import torch
import yaml
from safetensors.torch import save_file
from torch import nn
from torch.nn import functional as F

import crowdkit
from crowdkit.core import FeatureSource, zoo
from crowdkit.core.backbone_factory import build_backbone, last_map_backbone
from crowdkit.core.folding import fold_batch_norms
from crowdkit.core.ibn import InstanceBatchNorm
from crowdkit.core.loading import build_predictor, restore
from crowdkit.core.network import build_network
from crowdkit.core.staged_backbone import StagedBackbone
from crowdkit.core.weights import Weights
from crowdkit.crowd.tiling import tiled_maps
from crowdkit.errors import InputError

SWIN, HRNET, DINOV2 = "swin_tiny_patch4_window7_224", "hrnet_w18_small", "vit_small_patch14_dinov2"
DEIT = "deit_tiny_distilled_patch16_224"
FAMILIES = [
    "test_vit",
    "test_convnext",
    "test_resnet_ibn_a",
    "three_stages",
    pytest.param(SWIN, marks=pytest.mark.slow),
    pytest.param(HRNET, marks=pytest.mark.slow),
]


@crowdkit.register("three_stages")
class ThreeStages(FeatureSource):
    def __init__(self, pretrained=False, width=8):
        super().__init__(strides=[4, 8, 16], channels=[width] * 3)
        self.stages = nn.ModuleList(
            nn.Sequential(nn.Conv2d(before, width, step, step), nn.BatchNorm2d(width), nn.ReLU())
            for before, step in [(3, 4), (width, 2), (width, 2)]
        )
        self.classifier = nn.Linear(width, 10)

    def forward(self, images):
        maps = [self.normalise(images)]
        for stage in self.stages:
            maps.append(stage(maps[-1]))
        return maps[1:]


@crowdkit.register("misdeclared")
class Misdeclared(ThreeStages):
    def forward(self, images):
        return super().forward(images)[::-1]


@crowdkit.register("never_pretrained")
class NeverPretrained(ThreeStages):
    def __init__(self):
        super().__init__()


@pytest.fixture(autouse=True)
def narrow_models(monkeypatch):
    create, small = timm.create_model, {"embed_dim": 24, "depth": 2}
    narrow = {SWIN: {"embed_dim": 12, "depths": (2, 2, 2, 2)}, DINOV2: small, DEIT: small}
    monkeypatch.setattr(
        timm, "create_model", lambda name, **given: create(name, **narrow.get(name, {}) | given)
    )
    torch.manual_seed(0)


def with_trained_norms(network):
    for layer in network.modules():
        if isinstance(layer, nn.BatchNorm2d):
            for tensor in (layer.weight, layer.running_var):
                nn.init.uniform_(tensor, 0.5, 1.0)
            for tensor in (layer.bias, layer.running_mean):
                nn.init.uniform_(tensor, -0.5, 0.5)
    return network.eval()


def without_gradient(network):
    return [name for name, each in network.named_parameters() if each.requires_grad and each.grad is None]


def trained_names(network):
    return [name for name, parameter in network.named_parameters() if parameter.requires_grad]


@pytest.mark.parametrize("backbone", FAMILIES)
@pytest.mark.parametrize(
    "settings",
    [{"name": "p2pnet", "stride": 4}, {"name": "p2pnet", "stride": 16}, {"name": "density"}],
    ids=str,
)
def test_a_counter_trains_and_predicts_at_any_size(backbone, settings):
    network = build_network(**settings, backbone=backbone, width=8)
    network.backbone.freeze(2)
    network(255 * torch.rand(2, 3, 48, 32)).sum().backward()
    assert without_gradient(network) == []
    with torch.no_grad():
        for height, width in [(5, 9), (37, 150)]:
            maps = tiled_maps(network.eval(), torch.zeros(1, 3, height, width, dtype=torch.uint8), 96)
            assert maps.shape[2:] == tuple(np.ceil(np.divide((height, width), network.stride)))


@pytest.mark.parametrize("backbone", FAMILIES)
@pytest.mark.parametrize("name", ["pcb", "mgn"])
def test_re_identification_trains_on_maps_of_stride_16(name, backbone):
    network = build_network(name, backbone=backbone, identities=3, width=8)
    network.backbone.freeze(4)
    images = 255 * torch.rand(2, 3, 96, 32)
    assert network.backbone(images)[-1].shape[2:] == (6, 2)
    sum(logits.square().sum() for logits in network(images).logits).backward()
    assert without_gradient(network) == []
    assert 0 < len(trained_names(network.backbone)) < len(list(network.backbone.parameters()))


@pytest.mark.slow
@pytest.mark.parametrize("backbone", FAMILIES)
def test_folding_tuning_and_bfloat16_keep_the_maps(backbone):
    network = with_trained_norms(build_network("p2pnet", backbone=backbone, width=8))
    weights = Weights(network.state_dict(), network.description, {}, {})
    images = 255 * torch.rand(1, 3, 64, 48)
    expected = network.backbone(images)
    for precision, tolerance in [("float32", 1e-5), ("bfloat16", 0.05)]:
        counter = restore(weights, device="cpu", precision=precision)
        with counter.computing():
            for found, plain in zip(counter.network.backbone(images), expected, strict=True):
                assert (found - plain).norm() < tolerance * plain.norm()


@pytest.mark.slow
@pytest.mark.parametrize("backbone", ["test_convnext", SWIN, "resnetblur18", "tf_efficientnet_lite0"])
def test_last_stride_1_gives_24_by_8_cells(backbone):
    source = last_map_backbone(backbone, pretrained=False, last_stride=1, options=None)
    assert source(torch.zeros(1, 3, 384, 128))[0].shape[2:] == (24, 8)


@pytest.mark.parametrize("backbone", ["test_convnext", SWIN])
def test_last_stride_1_merges_the_patch_that_starts_at_each_cell(backbone):
    source = StagedBackbone(backbone, [32], pretrained=False).eval()
    link = source.chain()[-1]
    link.block.blocks = nn.Identity()
    cells = torch.randn_like(link.example)
    dense, rows = source.without_downsampling(link)(cells), 1 if backbone == SWIN else 2
    for shift in (0, 1):
        every_other = dense.unfold(rows, 2, 2)[..., shift].unfold(rows + 1, 2, 2)[..., 0]
        expected = link.block(cells.roll(-shift, rows))
        torch.testing.assert_close(every_other.narrow(rows, 0, 1), expected.narrow(rows, 0, 1))


@pytest.mark.parametrize("name", ["test_vit", "test_vit2", "test_vit3", DEIT])
def test_a_transformer_gives_timms_tokens(name):
    ours = build_backbone(name, [16], pretrained=False, options={"window": None, "depth": 2}).eval()
    images = 255 * torch.rand(2, 3, 48, 208)
    expected = ours.layers.forward_intermediates(ours.normalise(images), 1, norm=True)[1]
    assert len(ours.layers.blocks) == 2
    torch.testing.assert_close(ours(images), expected, rtol=0, atol=1e-4)


def test_each_window_is_seen_as_an_image_of_its_own():
    source = build_backbone("test_vit", [8, 16], pretrained=False, options={"window": 32}).eval()
    images = 255 * torch.rand(2, 3, 80, 96)
    for whole, alone, cells in zip(source(images), source(images[1:, :, 32:64, 64:]), (4, 2), strict=True):
        torch.testing.assert_close(whole[1:, :, cells : 2 * cells, 2 * cells :], alone)


@pytest.mark.parametrize("window", [48, 128])
def test_tiles_give_a_transformer_the_windows_of_the_whole_image(window):
    options = {"window": window, "depth": 1}
    network = build_network("p2pnet", backbone="test_vit", backbone_options=options, width=8).eval()
    image = 255 * torch.rand(1, 3, 70, 1100)
    with torch.no_grad():
        whole = tiled_maps(network, image, 2000)
        for tile in (300, 600):
            torch.testing.assert_close(tiled_maps(network, image, tile), whole)


def test_patches_of_14_px_become_16_and_see_the_same():
    native = zoo.create_model(DINOV2, False, num_classes=0, dynamic_img_size=True).eval()
    torch.manual_seed(0)
    ours = build_backbone(DINOV2, [16], pretrained=False, options={"window": None}).eval()
    coarse = 255 * torch.rand(1, 3, 6, 4)
    small, large = (F.interpolate(coarse, (6 * side, 4 * side), mode="bicubic") for side in (14, 16))
    (expected,) = native.forward_intermediates(ours.normalise(small), 1, norm=True)[1]
    assert F.cosine_similarity(ours(large)[0], expected).min() > 0.99


def test_a_persons_descriptor_joins_the_class_token_and_the_mean_token():
    network = build_network("reid_baseline", backbone="test_vit", descriptor="f_t").eval()
    images = 255 * torch.rand(2, 3, 64, 32)
    tokens = network.backbone.layers.forward_features(network.backbone.normalise(images))
    expected = torch.cat([tokens[:, 0], tokens[:, 1:].mean(1)], dim=1)
    torch.testing.assert_close(network(images).descriptor, expected, rtol=0, atol=1e-4)


@pytest.mark.parametrize(("stride", "blocks"), [(2, "012345"), (4, "2345"), (8, "45"), (16, "")])
def test_freezing_a_transformer_goes_by_thirds(stride, blocks):
    source = build_backbone("test_vit", [8, 16], pretrained=False, options=None)
    source.freeze(stride)
    names = trained_names(source.layers)
    assert {name.split(".")[1] for name in names if not name.startswith("norm")} == set(blocks)
    assert trained_names(source.spread) == ["0.weight", "0.bias"]


def test_freezing_hrnet_at_stride_2_stops_after_its_first_convolution():
    source = build_backbone(HRNET, [16], pretrained=False, options=None)
    before = trained_names(source.layers)
    source.freeze(2)
    assert set(before) - set(trained_names(source.layers)) == {"conv1.weight", "bn1.weight", "bn1.bias"}


def test_ibn_is_half_instance_and_half_batch_normalisation():
    plain, maps = with_trained_norms(nn.BatchNorm2d(6)), torch.randn(2, 6, 4, 3)
    by_instance = F.instance_norm(maps[:, :3], weight=plain.weight[:3], bias=plain.bias[:3])
    expected = torch.cat([by_instance, plain(maps)[:, 3:]], dim=1)
    torch.testing.assert_close(InstanceBatchNorm(plain).eval()(maps), expected)


def test_ibn_a_is_in_every_block_of_the_first_three_stages():
    layers = StagedBackbone("resnet18_ibn_a.tv_in1k", [32], pretrained=False).layers
    found = [name for name, layer in layers.named_modules() if isinstance(layer, InstanceBatchNorm)]
    assert found == [f"layer{stage}.{block}.bn1" for stage in (1, 2, 3) for block in (0, 1)]


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("resnet81", None, "Try .*resnet18"),
        ("three_stage", None, "Try three_stages"),
        ("resnet34.nothing", None, r"Try .*resnet34\.a1_in1k"),
        ("vgg11_ibn_a", None, "IBN-a needs a ResNet"),
        ("beit_base_patch16_224", None, r"has feature maps at strides \[16\]"),
        ("maxvit_pico_rw_256", None, "must take images of any size"),
        ("misdeclared", None, r"It gives \[\[1, 8, 2, 3\], \[1, 8, 4, 6\], \[1, 8, 8, 12\]\]"),
        ("resnet18", {"depth": 3}, "takes no options"),
        ("test_vit", {"depht": 3}, "cannot be 'depht'"),
        ("test_vit", {"depth": 7}, "from 1 to 6"),
        ("test_vit", {"window": 100}, "multiple of 16"),
    ],
)
def test_the_constructor_refuses_a_backbone_that_cannot_work(name, options, message):
    with pytest.raises(InputError, match=message):
        build_network("p2pnet", backbone=name, backbone_options=options)


def test_a_users_backbone_takes_options_and_is_frozen_only_if_it_can_be_pretrained():
    network = build_network("laonet", backbone="three_stages", backbone_options={"width": 5}, width=8)
    network.backbone.freeze(4)
    assert network.backbone.channels == [5, 5]
    assert {name[:8] for name in trained_names(network.backbone.source)} == {"stages.1", "stages.2"}
    untrained = build_backbone("never_pretrained", [16], pretrained=True, options=None)
    untrained.freeze(4)
    assert "stages.0.0.weight" in trained_names(untrained.source)
    with pytest.raises(InputError, match=r"strides \[4, 8, 16\], but this network needs \[32\]"):
        build_network("reid_baseline", backbone="three_stages", last_stride=2)


def test_each_named_option_has_pretrained_weights():
    for option in Path(__file__).parents[2].glob("conf/backbone/*.yaml"):
        assert timm.is_model_pretrained(yaml.safe_load(option.read_text())["name"].replace("_ibn_a", ""))


PLUGIN = """
import timm

@timm.models.register_model
def plugins_resnet(pretrained=False, **options):
    options |= {"block": timm.models.resnet.BasicBlock, "layers": (1, 1, 1, 1), "channels": (8, 8, 8, 24)}
    return timm.models.build_model_with_cfg(timm.models.ResNet, "plugins_resnet", pretrained, **options)
"""


def test_a_plugin_can_register_a_model_with_timm(tmp_path, monkeypatch):
    (tmp_path / "timm_plugin.py").write_text(PLUGIN)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setenv("CROWDKIT_PLUGINS", "timm_plugin")
    assert build_network("reid_baseline", backbone="plugins_resnet").feature_size == 24


@pytest.mark.slow
def test_the_bundled_counter_loads_without_timm_and_plugins(monkeypatch):
    monkeypatch.setenv("CROWDKIT_PLUGINS", "a_plugin_that_cannot_be_imported")
    code = "import sys, crowdkit; crowdkit.load(); print('timm' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "False"


@pytest.mark.slow
def test_dinov2_is_read_from_the_cache_at_its_pinned_commit(tmp_path, monkeypatch):
    ((repository, commit),) = zoo.PINNED_COMMITS.items()
    name, small = repository.removeprefix("timm/"), {"depth": 1, "embed_dim": 6}
    snapshot = tmp_path / f"models--timm--{name}/snapshots/{commit}"
    snapshot.mkdir(parents=True)
    stored = timm.create_model(name, **small).state_dict()
    save_file(stored, snapshot / "model.safetensors")
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", False)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path))
    monkeypatch.setattr(socket, "getaddrinfo", lambda *_, **__: pytest.fail("It contacted the hub."))
    loaded = zoo.create_model(name.partition(".")[0], True, **small)
    assert loaded.pos_embed.equal(stored["pos_embed"])


@pytest.mark.slow
def test_an_exported_transformer_serves_any_number_of_windows(tmp_path):
    from crowdkit.core.export.checking import Session
    from crowdkit.core.export.writing import export_onnx

    network = build_network("density", backbone="test_vit", backbone_options={"depth": 1}, width=8)
    counter = build_predictor(network)
    export_onnx(
        Weights(network.state_dict(), network.description, counter.settings(), {}), tmp_path / "a.onnx"
    )
    session = Session(tmp_path / "a.onnx")
    for size in [(20, 30), (390, 128)]:
        image = np.random.default_rng(0).integers(256, size=(*size, 3), dtype=np.uint8)
        expected = counter.maps(image)[0, 0].numpy()
        np.testing.assert_allclose(session.run(["density"], {"image": image})[0], expected, atol=1e-6)


class NormAfterActivation(nn.Module):
    def __init__(self):
        super().__init__()
        self.conv1, self.bn1 = nn.Conv2d(3, 3, 1), nn.BatchNorm2d(3)

    def forward(self, maps):
        return self.bn1(self.conv1(maps).relu())


def test_folding_leaves_alone_what_it_cannot_merge():
    shared = nn.ReLU()
    network = with_trained_norms(
        nn.Sequential(
            NormAfterActivation(),
            nn.Sequential(shared, nn.Conv2d(3, 3, 1), shared, nn.BatchNorm2d(3)),
            nn.Sequential(timm.layers.StdConv2d(3, 3, 3), nn.BatchNorm2d(3)),
        )
    )
    network.append(nn.Sequential(nn.Conv2d(3, 3, 1), nn.BatchNorm2d(3, track_running_stats=False)).eval())
    maps = torch.randn(2, 3, 4, 4)
    expected = network(maps)
    fold_batch_norms(network)
    torch.testing.assert_close(network(maps), expected)


@pytest.mark.parametrize(("name", "stride"), [("resnet18", 4), ("mobilenetv4_conv_small", 4), ("vgg11", 2)])
def test_freezing_stops_at_the_stride(name, stride):
    with torch.device("meta"):
        backbone = StagedBackbone(name, (stride, 2 * stride), pretrained=False)
        backbone.freeze(stride)
        frozen, trained = backbone(torch.zeros(2, 3, 32, 32))
    assert not frozen.requires_grad
    assert trained.requires_grad


def test_failed_download_is_a_message(monkeypatch):
    def offline(*_, **__):
        raise ConnectionError("no route")

    monkeypatch.setattr("timm.models._builder.load_pretrained", offline)
    with pytest.raises(InputError, match=r"could not be downloaded: no route\n.*backbone\.pretrained=false"):
        StagedBackbone("test_resnet", (16,), pretrained=True)


@pytest.mark.parametrize(("strides", "indices"), [((4, 8, 16), (1, 2, 3)), ((32,), (4,))])
def test_our_resnet18_is_timms(strides, indices):
    theirs = with_trained_norms(timm.create_model("resnet18", features_only=True, out_indices=indices))
    ours = StagedBackbone("resnet18", strides, pretrained=False).eval()
    ours.layers.load_state_dict(theirs.state_dict())
    images = 255 * torch.rand(1, 3, 64, 32)
    torch.testing.assert_close(ours(images), theirs(ours.normalise(images)), rtol=0, atol=0)


@pytest.mark.parametrize(
    ("name", "unfolded"), [("resnet18", 0), ("test_resnet", 1), ("vgg11_bn", 0), ("test_efficientnet", 0)]
)
def test_folding_changes_no_output(name, unfolded):
    backbone = with_trained_norms(StagedBackbone(name, (8, 16), pretrained=False))
    images = 255 * torch.rand(1, 3, 32, 32)
    before = backbone(images)
    fold_batch_norms(backbone)
    assert [type(layer) for layer in backbone.modules()].count(torch.nn.BatchNorm2d) == unfolded
    for folded, plain in zip(backbone(images), before, strict=True):
        torch.testing.assert_close(folded, plain, rtol=0, atol=1e-5 * plain.abs().max().item())
