"""Files of release 180f522 whose backbones are now built otherwise, from `make_180f522_backbones.py`."""

import json
import tarfile
from pathlib import Path

import pytest
import torch
import yaml

import crowdkit
from crowdkit.core.migrations import migrate_network
from crowdkit.core.network import build_network
from crowdkit.core.weights import Weights
from crowdkit.errors import InputError
from crowdkit.reid.task import ReidTask
from crowdkit.runs.migrations import migrate_config
from tests.miniatures import run_training

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("stored")
    with tarfile.open(Path(__file__).with_name("180f522_backbones.tar.xz")) as archive:
        archive.extractall(folder, filter="data")
    return folder


@pytest.fixture
def expected(folder, monkeypatch):
    monkeypatch.chdir(folder)
    return json.loads(Path("expected.json").read_text())


def vector(weights):
    return crowdkit.load(weights, device="cpu", precision="float32")(["crops/0_0.png"])[0, :32]


@pytest.mark.parametrize("model", ["pcb", "mgn"])
def test_convnext_gives_the_same_vector_also_when_saved_again(expected, model, tmp_path):
    stored, again = f"weights/{model}.safetensors", tmp_path / "again.safetensors"
    ReidTask.from_weights(stored).save_weights(again)
    assert Weights.open(again).same_network_as(Weights.open(stored))
    for weights in (stored, again):
        assert vector(weights) == pytest.approx(expected[model]["vector"], abs=1e-5)


def test_inception_gives_the_same_count_but_serves_no_new_counter(expected):
    found = crowdkit.load("weights/uot.safetensors", device="cpu", precision="float32")("scene.png")
    assert found.count == pytest.approx(expected["uot"]["count"], rel=1e-4)
    with pytest.raises(InputError, match="inception_v3 must give"):
        build_network("density", backbone="inception_v3")


def test_a_gallery_embeds_as_it_did(expected):
    gallery = crowdkit.Gallery.open("people.gallery")
    gallery.check_weights("weights/pcb.safetensors")
    assert gallery.embedder.network.backbone(torch.zeros(1, 3, 384, 128))[0].shape[2:] == (23, 7)


def test_a_stopped_run_ends_as_it_would_have(expected):
    run_training("resume=stopped")
    variances = torch.load("stopped/last.ckpt")["state_dict"]["network.reductions.0.1.running_var"]
    assert variances.tolist() == pytest.approx(expected["variances"], rel=1e-5)
    assert Weights.open("stopped").network["backbone_options"] == {"legacy": True}


def test_fine_tuning_keeps_the_backbone(expected, tmp_path):
    run_training(*expected["run"], "trainer.max_steps=2", "test=false", f"out={tmp_path}/run")
    assert Weights.open(tmp_path / "run").network["backbone_options"] == {"legacy": True}


@pytest.mark.parametrize(
    ("name", "backbone", "settings"),
    [
        ("pcb", "resnet50.tv_in1k", {}),
        ("pcb", "test_efficientnet", {}),
        ("p2pnet", "test_convnext", {}),
        ("reid_baseline", "test_convnext", {"last_stride": 2}),
        ("laonet", "test_vit", {}),
    ],
)
def test_a_backbone_that_is_built_as_before_is_not_marked(expected, name, backbone, settings):
    network = {"name": name, **settings}
    assert migrate_network(network | {"backbone": backbone})["backbone_options"] is None
    config = yaml.safe_load(Path("stopped/config.yaml").read_text())
    config["model"]["network"], config["backbone"]["name"] = network, backbone
    assert migrate_config(config)["model"]["network"] == network
