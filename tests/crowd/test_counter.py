import json

import numpy as np
import pytest
import torch
from PIL import Image
from safetensors.torch import save_file

import crowdkit
from crowdkit.core.loading import build_predictor
from crowdkit.core.network import build_network
from crowdkit.core.resizing import Resize
from crowdkit.core.weights import Weights
from crowdkit.crowd.p2pnet import FIRST_COUNT_LOGIT
from crowdkit.crowd.tiling import tiled_maps
from crowdkit.errors import InputError


def network(name="p2pnet", **settings):
    torch.manual_seed(0)
    return build_network(name, backbone="test_resnet", width=8, **settings).eval()


def photo(height, width):
    return np.random.default_rng(0).integers(256, size=(height, width, 3), dtype=np.uint8)


@pytest.mark.parametrize("name", ["p2pnet", "density"])
def test_tiles_give_the_maps_of_the_whole_image(name):
    image = torch.from_numpy(photo(421, 613)).permute(2, 0, 1)[None]
    with torch.no_grad():
        whole, tiled = (tiled_maps(network(name), image, tile) for tile in (1000, 200))
    assert whole.shape[-2:] == (53, 77)
    torch.testing.assert_close(tiled, whole)


@pytest.mark.parametrize("name", ["p2pnet", "density"])
@pytest.mark.parametrize("size", [(1, 1), (7, 130), (130, 17)])
def test_any_image_size(name, size):
    found = build_predictor(network(name), resize={})(photo(*size))
    assert len(found.points) == round(found.count)
    assert ((found.points >= 0) & (found.points <= size[::-1])).all()


def test_points_are_in_the_original_pixels():
    still = network(offset_scale=0.0, points_per_cell=1)
    found = build_predictor(still, resize={"max_long_side": 32}).propose(photo(64, 128))
    assert sorted(found.points.tolist()) == [[x, y] for x in (16, 48, 80, 112) for y in (16, 48)]


@pytest.mark.parametrize(
    ("resize", "size", "expected"),
    [
        (Resize(min_short_side=512, max_short_side=2048), (400, 256), (800, 512)),
        (Resize(min_short_side=512, max_short_side=2048), (6000, 4096), (3000, 2048)),
        (Resize(min_short_side=512, max_short_side=2048), (700, 600), (700, 600)),
        (Resize(min_short_side=640), (1920, 8), (7680, 32)),
        (Resize(factor=2, max_long_side=1408), (500, 1000), (704, 1408)),
    ],
)
def test_resize(resize, size, expected):
    assert resize.size(*size) == expected


def test_saved_counter_predicts_as_before_from_any_source(tmp_path):
    counter = build_predictor(network(), resize={"factor": 1.5}, threshold=0.47)
    Weights(counter.network.state_dict(), counter.network.description, counter.settings(), {}).save(
        tmp_path / "w"
    )
    pixels = photo(40, 50)
    Image.fromarray(pixels).save(tmp_path / "photo.png")
    loaded, expected = crowdkit.load(tmp_path / "w", device="cpu", precision="float32"), counter(pixels)
    assert expected.count > 0
    for source in (pixels, Image.fromarray(pixels), str(tmp_path / "photo.png")):
        np.testing.assert_allclose(loaded(source).scores, expected.scores, atol=1e-5)


@pytest.mark.parametrize(
    ("description", "message"),
    [
        (None, "not a crowdkit weights file"),
        ({"format_version": 99}, "newer crowdkit"),
        (
            {"format_version": 1, "network": {"name": "os.system"}, "prediction": {}, "training": {}},
            "Choose from",
        ),
    ],
)
def test_foreign_weights_are_refused(tmp_path, description, message):
    save_file(
        {"x": torch.zeros(1)},
        tmp_path / "w",
        description and {"crowdkit": json.dumps(description | {"format": "weights"})},
    )
    with pytest.raises(InputError, match=message):
        crowdkit.load(tmp_path / "w")


@pytest.mark.parametrize("people_per_cell", [1e-6, 0.5, 3])
def test_a_count_head_keeps_as_many_of_the_surest_points(people_per_cell):
    counting = network(count_head=True, person_prior=0.001)
    counting.counting[-1].weight.data.zero_()
    counting.counting[-1].bias.data.fill_(np.log(np.expm1(people_per_cell)) - FIRST_COUNT_LOGIT)
    counter = build_predictor(counting, resize={}, threshold=None)
    found, scores = counter(photo(64, 80)), counting.decode(counter.maps(photo(64, 80))).scores[0]
    assert found.count == len(found.points) == round(80 * people_per_cell)
    assert found.scores.tolist() == scores.topk(found.count).values.tolist()


def test_lists_bytes_and_nothing(tmp_path):
    counter, pixels = build_predictor(network(), resize={}, threshold=0.0), photo(40, 50)
    Image.fromarray(pixels).save(path := tmp_path / "photo.png")
    expected = counter(pixels)
    results = counter([path, path.read_bytes(), Image.fromarray(pixels)]) + counter(pixels[None])
    assert [result.source for result in results] == [path, None, None, None]
    for result in results:
        np.testing.assert_array_equal(result.points, expected.points)
        assert result.plot() == expected.plot() != expected.plot(heat=True)
    assert json.loads(json.dumps(expected.to_dict()))["count"] == len(expected.points) > 0
    assert counter([]) == []
    with pytest.raises(InputError, match="not a NoneType"):
        counter(None)
