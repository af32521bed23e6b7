import json
import os
import subprocess
import sys
from dataclasses import replace
from functools import partial
from importlib import import_module
from pathlib import Path

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

import crowdkit
from crowdkit.cli import main
from crowdkit.core.export import checking, writing
from crowdkit.core.export.checking import onnxruntime  # with its telemetry off
from crowdkit.core.network import build_network
from crowdkit.core.predictor import stack_images
from crowdkit.core.resizing import Resize, resize_to
from crowdkit.core.weights import Weights
from crowdkit.crowd import export as crowd_export
from crowdkit.crowd.export import PointGraph
from crowdkit.errors import InputError
from crowdkit.io.images import read_stretched
from crowdkit.reid import export as reid_export

MODELS = {
    "points": (
        {"name": "p2pnet", "offset_scale": 8.0, "count_head": True},
        {"resize": {"factor": 1.25}, "threshold": None, "search_scales": True},
    ),
    "density": ({"name": "density"}, {"resize": {"max_long_side": 150}}),
    "people": (
        {"name": "mgn", "identities": 3},
        {"height": 128, "width": 32, "mirror": True},
    ),
}


@pytest.fixture(autouse=True)
def shallow_backbone(monkeypatch):
    """At most one convolution per stage, as the exporter's time grows with the number of layers."""
    monkeypatch.setattr(
        "crowdkit.core.resnet18.Block",
        lambda before, after: (
            torch.nn.Conv2d(before, after, 3, 2, 1) if after > before else torch.nn.Identity()
        ),
    )


def picture(height, width, seed=0):
    coarse = np.random.default_rng(seed).integers(256, size=(20, 20, 3), dtype=np.uint8)
    return resize_to(coarse, (width, height))


def save_weights(path, settings, prediction):
    torch.manual_seed(0)
    network = build_network(backbone="test_resnet", width=8, **settings)
    for layer in network.modules():
        if isinstance(layer, torch.nn.Conv2d):  # so that the outputs depend strongly on the image
            torch.nn.init.kaiming_normal_(layer.weight)
    Weights(network.state_dict(), network.description, prediction, {"data": "toy"}).save(path)
    return str(path)


@pytest.fixture(scope="module")
def exported(tmp_path_factory):
    """Gives a model's predictor, at one scale, and its ONNX file. Each is exported once."""
    folder = tmp_path_factory.mktemp("exported")

    def get(name):
        weights, file = folder / f"{name}.safetensors", folder / "new folder" / f"{name}.onnx"
        if not file.exists():
            assert main(["export", save_weights(weights, *MODELS[name]), "--out", str(file)]) == 0
        predictor = crowdkit.load(weights, device="cpu", precision="float32")
        return predictor if name == "people" else replace(predictor, search_scales=False), file.read_bytes()

    return get


def run(model, **inputs):
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(model, options)
    return dict(
        zip([output.name for output in session.get_outputs()], session.run(None, inputs), strict=True)
    )


def run_resizing(graph, **inputs):
    helper = writing.onnx.helper
    model = helper.make_model(graph, ir_version=10, opset_imports=[helper.make_opsetid("", 20)])
    return run(model.SerializeToString(), **inputs)


@pytest.mark.slow
@pytest.mark.parametrize("size", [(1, 1), (7, 130), (64, 96), (187, 75)])
def test_points_at_any_size(exported, size):
    counter, model = exported("points")
    found, expected = run(model, image=picture(*size)), counter(picture(*size))
    assert found["count"] == expected.count == len(found["points"])
    assert expected.count > 0 or size == (1, 1)
    np.testing.assert_allclose(found["scores"], expected.scores, atol=5e-3)
    for point in expected.points:
        assert np.abs(found["points"] - point).max(1).min() < 0.2


def test_the_graph_of_a_counter_with_a_threshold(tmp_path):
    """Run in PyTorch, which spares a slow export."""
    weights = save_weights(tmp_path / "weights", {"name": "p2pnet", "stride": 16}, {"resize": {}})
    counter, image = crowdkit.load(weights, device="cpu", precision="float32"), picture(75, 101)
    with torch.no_grad():
        count, points, scores, proposals = PointGraph(counter)(
            stack_images([image]), torch.tensor([101.0, 75])
        )
    expected = counter(image)
    assert 0 < count == expected.count < len(proposals)
    np.testing.assert_allclose(points, expected.points, atol=1e-3)
    np.testing.assert_allclose(scores, expected.scores, atol=1e-5)


@pytest.mark.slow
@pytest.mark.parametrize("size", [(1, 1), (7, 130), (300, 411)])
def test_density_at_any_size(exported, size):
    counter, model = exported("density")
    found = run(model, image=picture(*size))
    assert found["count"] == pytest.approx(counter(picture(*size)).count, rel=1e-3)
    assert found["density"].sum() == pytest.approx(found["count"], rel=1e-5)


@pytest.mark.slow
@pytest.mark.parametrize(("batch", "size"), [(1, (128, 32)), (5, (77, 41))])
def test_embeddings_of_any_batch(exported, batch, size):
    embedder, model = exported("people")
    crops = [picture(*size, seed) for seed in range(batch)]
    found, expected = run(model, images=np.stack(crops))["embeddings"], embedder(crops)
    np.testing.assert_allclose(found, expected, atol=2e-3 * expected.max())  # the resizes round differently


def test_the_file_describes_the_model_and_holds_no_paths(exported):
    _, model = exported("density")
    metadata = onnxruntime.InferenceSession(model).get_modelmeta().custom_metadata_map
    assert json.loads(metadata["crowdkit"])["training"] == {"data": "toy"}
    assert os.fsencode(Path(crowdkit.__file__).parent) not in model


@given(
    st.builds(Resize, st.sampled_from([0.5, 1, 1.1, 1.5]), *3 * [st.none() | st.integers(1, 90)]),
    *2 * [st.integers(20, 80)],
)
def test_photos_are_resized_as_by_pillow(resize, height, width):
    image = picture(height, width)
    found = run_resizing(crowd_export.photo_resizing(resize), image=image)
    assert found["size"].tolist() == [width, height]
    np.testing.assert_allclose(found["pixels"][0].transpose(1, 2, 0), resize(image).astype(int), atol=2)


@pytest.mark.parametrize("size", [(20, 9), (150, 70)])
def test_crops_are_resized_as_by_pillow(size):
    (found,) = run_resizing(reid_export.person_resizing(48, 16), images=picture(*size)[None])["pixels"]
    np.testing.assert_allclose(
        found.transpose(1, 2, 0), read_stretched(picture(*size), 48, 16).astype(int), atol=2
    )


@pytest.mark.parametrize(
    ("name", "change"),
    [
        ("points", {"threshold": 0.9}),
        ("points", {"resize": Resize(1.26)}),
        ("density", {"resize": Resize()}),
        ("people", {"mirror": False}),
    ],
)
def test_the_check_notices_another_setting(exported, name, change):
    predictor, model = exported(name)
    exporter = import_module(predictor.exporter)
    with pytest.raises(InputError, match="disagrees with PyTorch"):
        checking.check_model(model, partial(exporter.compare, replace(predictor, **change)))


def test_a_file_that_disagrees_is_not_left(exported, tmp_path, monkeypatch, capsys):
    other = writing.onnx.load_from_string(exported("density")[1])
    monkeypatch.setattr(crowd_export, "build_model", lambda predictor: other)
    weights = save_weights(tmp_path / "weights", {"name": "density", "neck": True}, MODELS["density"][1])
    assert main(["export", weights, "--out", str(tmp_path / "model.onnx")]) == 2
    assert "Nothing was written" in capsys.readouterr().err
    assert list(tmp_path.iterdir()) == [tmp_path / "weights"]


def test_exemplar_counters_are_refused(tmp_path, capsys):
    Weights(
        {"unused": torch.zeros(1)}, {"name": "laonet", "backbone": "vgg16"}, {"exemplar_side": None}, {}
    ).save(tmp_path / "weights.safetensors")
    assert main(["export", str(tmp_path), "--out", str(tmp_path / "model.onnx")]) == 2
    assert "laonet cannot be exported" in capsys.readouterr().err


@pytest.mark.parametrize(("name", "message"), [("a.safetensors", "ends in .onnx"), ("a.onnx", "itself")])
def test_the_input_is_never_overwritten(tmp_path, capsys, name, message):
    (tmp_path / name).write_text("weights")
    assert main(["export", str(tmp_path / name), "--out", str(tmp_path / name)]) == 2
    assert message in capsys.readouterr().err
    assert (tmp_path / name).read_text() == "weights"


def test_a_missing_extra_is_named_in_one_line():
    code = "import sys; from crowdkit.cli import main; sys.modules['onnxscript'] = None; sys.exit(main())"
    command = [sys.executable, "-c", code, "export", "crowd", "--out", "model.onnx"]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == 2
    assert result.stderr.count("\n") == 1
    assert "pip install" in result.stderr


@pytest.mark.parametrize(("verb", "name"), [("export", "model.onnx"), ("convert", "model.safetensors")])
def test_an_existing_file_is_replaced_only_on_request(tmp_path, capsys, verb, name):
    (out := tmp_path / name).write_text("mine")
    (source := tmp_path / "source").write_text("no weights")
    assert main([verb, str(source), "--out", str(out)]) == 2
    assert "add --overwrite" in capsys.readouterr().err
    assert main([verb, str(source), "--out", str(out), "--overwrite"]) == 2
    assert "source" in capsys.readouterr().err
    assert out.read_text() == "mine"
