import pytest
import torch
from torch.nn import functional as F

from crowdkit.core.network import build_network
from crowdkit.reid.parts import PartPooling, pool_stripes
from tests.simulated_gpu import limits_of_mps


@pytest.mark.slow
@pytest.mark.parametrize(
    ("settings", "maps", "length"),
    [
        ({"name": "reid_baseline"}, [(24, 8)], 2048),
        ({"name": "reid_baseline", "last_stride": 2}, [(12, 4)], 2048),
        ({"name": "pcb"}, [(24, 8)], 12_288),
        ({"name": "pcb", "descriptor": "H", "shared_reduction": False}, [(24, 8)], 1536),
        ({"name": "mgn"}, [(12, 4), (24, 8), (24, 8)], 2048),
        ({"name": "reid_hybrid"}, [(24, 8)], 3584),
    ],
)
def test_published_shapes(settings, maps, length):
    with torch.device("meta"):
        network = build_network(**settings, backbone="resnet50", identities=751)
        images = torch.zeros(2, 3, 384, 128)
        assert [tuple(level.shape[2:]) for level in network.backbone(images)] == maps
        assert network(images).descriptor.shape == (2, length)


def test_mgn_shares_the_trunk_up_to_the_first_block_of_layer3():
    with torch.device("meta"):
        backbone = build_network("mgn", backbone="resnet50", identities=2).backbone
    assert [len(branch) for branch in backbone.branches] == [5 + 3] * 3
    assert len({id(branch[0].conv1.weight) for branch in backbone.branches}) == 3


@pytest.mark.parametrize("backbone", ["test_resnet", "mobilenetv4_conv_small"])
@pytest.mark.parametrize("name", ["reid_baseline", "pcb", "mgn", "reid_hybrid"])
def test_every_parameter_gets_a_gradient(name, backbone):
    network = build_network(name, backbone=backbone, identities=3)
    sum(logits.square().sum() for logits in network(255 * torch.rand(2, 3, 96, 32)).logits).backward()
    assert [
        n for n, parameter in network.named_parameters() if parameter.requires_grad and parameter.grad is None
    ] == []


def test_a_part_classifier_that_finds_the_stripes_pools_as_they_do():
    stripe = torch.eye(3).repeat_interleave(2, dim=1)[None, :, :, None].expand(1, 3, 6, 4)
    maps = torch.cat([stripe, torch.rand(1, 2, 6, 4)], dim=1)
    pooling = PartPooling(5, 3, refinable=True)
    expected = maps.unflatten(2, (3, 2)).mean((3, 4)).mT
    torch.testing.assert_close(pooling(maps), expected)
    pooling.refined.fill_(True)
    assert not torch.allclose(pooling(maps), expected)
    pooling.part_classifier.weight.data = 100 * torch.eye(3, 5)[..., None, None]
    torch.testing.assert_close(pooling(maps), expected)
    assert pooling.assignments(maps)["refined"][0, :, 0].tolist() == [0, 0, 1, 1, 2, 2]


@pytest.mark.parametrize("name", ["reid_baseline", "pcb", "mgn", "reid_hybrid"])
def test_setting_the_identities_replaces_the_classifiers_and_nothing_else(name):
    network = build_network(name, backbone="test_resnet").double()
    before = network.state_dict(keep_vars=True)
    network.set_identities(751)
    assert all(tensor is before[key] for key, tensor in network.state_dict(keep_vars=True).items())

    network.set_identities(5)
    after = network.state_dict(keep_vars=True)
    assert [key for key in after if after[key] is not before[key]] == network.per_dataset_tensors()
    assert {tensor.dtype for tensor in network.parameters()} == {torch.float64}
    assert {logits.shape[2] for logits in network.float()(torch.rand(2, 3, 96, 32)).logits} == {5}
    assert network.output_sizes()["identities"] == 5
    build_network(**network.description).load_state_dict(after)


@pytest.mark.parametrize(("maximum", "pool"), [(False, F.adaptive_avg_pool2d), (True, F.adaptive_max_pool2d)])
@pytest.mark.parametrize("rows", [2, 6, 8])
def test_stripes_are_those_of_adaptive_pooling_without_what_mps_lacks(maximum, pool, rows):
    maps = torch.randn(2, 5, rows, 3)
    with limits_of_mps():
        stripes = pool_stripes(maps, 3, maximum=maximum)
    torch.testing.assert_close(stripes, pool(maps, (3, 1))[..., 0].mT)
