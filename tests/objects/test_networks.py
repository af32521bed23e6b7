import math

import pytest
import torch
from torch import nn
from torch.nn import functional as F

from crowdkit.core import zoo
from crowdkit.core.network import build_network
from crowdkit.errors import InputError
from crowdkit.objects import cues
from crowdkit.objects.laonet import HEADS, Attention, position_code
from tests.simulated_gpu import limits_of_mps

NETWORKS = [
    ("similarity", "test_vit", {}),
    ("laonet", "test_vit", {}),
    ("laonet", "test_resnet", {}),
    (
        "laonet",
        "test_resnet",
        {"image_attention": False, "exemplar_attention": False, "scale_aggregation": False},
    ),
]
BOXES = [[(3, 4, 40, 30)], [(0, 0, 9, 9), (30, 10, 96, 64), (50, 50, 52, 52)]]


def build(name, backbone, settings):
    torch.manual_seed(0)
    return build_network(name, backbone=backbone, width=16, **settings).eval()


def densities(network, images, boxes):
    features = network.backbone(images)
    examples = [
        [network.describe([level[[index]] for level in features], box) for box in given]
        for index, given in enumerate(boxes)
    ]
    return network(images, features, examples)


@pytest.mark.parametrize("kind", NETWORKS)
def test_a_padded_batch_gives_the_densities_of_single_images_and_every_gradient(kind):
    network, images = build(*kind), 255 * torch.rand(2, 3, 64, 96)
    together = densities(network, images, BOXES)
    alone = torch.cat([densities(network, images[[index]], [BOXES[index]]) for index in range(2)])
    assert together.shape == (2, 1, 8, 12)
    torch.testing.assert_close(together, alone, rtol=1e-4, atol=1e-7)
    assert not torch.equal(densities(network, images, BOXES[::-1]), together)

    together.sum().backward()
    assert [name for name, p in network.named_parameters() if p.requires_grad and p.grad is None] == []


def test_laonet_has_the_parameters_of_its_description():
    with torch.device("meta"):
        network = build_network("laonet", backbone="vgg19")
    assert sum(parameter.numel() for parameter in network.parameters()) == 32_010_817


def test_an_example_is_the_cells_under_its_box_on_both_levels():
    network = build("laonet", "test_resnet", {})
    features = network.backbone(torch.zeros(1, 3, 320, 320))
    assert len(network.describe(features, (7, 9, 17, 15)).tokens) == 3 * 1 + 2 * 1
    assert len(network.describe(features, (0, 0, 320, 160)).tokens) == 16 * 16 + 16 * 10


def test_position_code():
    code = position_code(torch.zeros(5, 8))
    assert code[3, 4:6].tolist() == pytest.approx([math.sin(3 / 100), math.cos(3 / 100)])


def test_attention_is_torchs():
    ours, theirs = Attention(16, 0.0), nn.MultiheadAttention(16, HEADS, batch_first=True)
    parts = (ours.query, ours.key, ours.value)
    theirs.in_proj_weight.data = torch.cat([part.weight for part in parts])
    theirs.in_proj_bias.data = torch.cat([part.bias for part in parts])
    theirs.out_proj = ours.output
    tokens, source = torch.randn(2, 5, 16), torch.randn(2, 3, 16)
    torch.testing.assert_close(ours(tokens, source), ours.norm(tokens + theirs(tokens, source, source)[0]))


def test_the_template_peaks_at_each_copy_of_the_example():
    features = F.normalize(torch.randn(1, 9, 12, 256), dim=-1)
    features[0, 5:8, 8:11] = example = features[0, 1:4, 2:5].clone()
    samples = torch.cat([example.flatten(0, 1), torch.zeros(8, 256)])[None, None]
    offsets = torch.tensor(cues.PLACES[: cues.INSIDE])[None, None] / 0.3
    template = cues.example_cues(features, samples, offsets)[0, 0, ..., 6]
    assert (template > 0.99).nonzero().tolist() == [[2, 3], [6, 9]]


def test_a_backbone_from_the_hub_is_not_saved_and_survives_loading(monkeypatch):
    create = zoo.create_model
    monkeypatch.setattr(zoo, "create_model", lambda name, _, **options: create(name, False, **options))
    saved, loaded = (build_network("similarity", backbone="test_vit", from_hub=True) for _ in range(2))
    own = loaded.backbone.layers.patch_embed.proj.weight.clone()
    assert not [name for name in saved.state_dict() if "layers" in name]
    loaded.load_state_dict(saved.state_dict())
    assert loaded.merge.weight.equal(saved.merge.weight)
    assert loaded.backbone.layers.patch_embed.proj.weight.equal(own)


def test_similarities_need_a_transformer():
    with pytest.raises(InputError, match="backbone=dinov2_small"):
        build_network("similarity", backbone="resnet18")


@pytest.mark.parametrize("name", ["similarity", "laonet"])
def test_pretrained_alone_downloads_the_transformer_and_saves_it(name, monkeypatch):
    def download(model, **_):
        nn.init.constant_(model.pos_embed, 7)

    monkeypatch.setattr("timm.models._builder.load_pretrained", download)
    saved = build_network(name, backbone="test_vit", pretrained=True, width=16)
    loaded = build_network(**saved.description)
    loaded.load_state_dict(saved.state_dict())
    assert loaded.backbone.layers.pos_embed.unique().tolist() == [7]


@pytest.mark.parametrize("kind", NETWORKS[:2])
def test_counting_needs_nothing_that_mps_lacks(kind):
    network, images, boxes = build(*kind), 255 * torch.rand(1, 3, 32, 320), [[(0, 0, 300, 30)]]
    with limits_of_mps():
        assert densities(network, images, boxes).shape == (1, 1, 4, 40)


def test_attention_is_not_left_to_cudnn(monkeypatch):
    attend, allowed = F.scaled_dot_product_attention, []

    def watched(*arguments, **options):
        allowed.append(torch.backends.cuda.cudnn_sdp_enabled())
        return attend(*arguments, **options)

    monkeypatch.setattr(F, "scaled_dot_product_attention", watched)
    densities(build("laonet", "test_vit", {}), torch.zeros(2, 3, 64, 96), BOXES)
    assert set(allowed) == {False}
    assert torch.backends.cuda.cudnn_sdp_enabled()
