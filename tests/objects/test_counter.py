"""The predictor, around a network whose answers are known: it finds the pixels of the example's colour."""

import logging
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from PIL import ExifTags, Image
from torch import nn
from torch.nn import functional as F

from crowdkit.core.loading import restore
from crowdkit.core.network import build_network
from crowdkit.core.registry import find_class
from crowdkit.core.resizing import Resize
from crowdkit.errors import InputError
from crowdkit.objects.counter import ExemplarCounter
from crowdkit.objects.network import Example, ExemplarNetwork

RED, BLUE = (255, 0, 0), (0, 0, 255)
CORNERS = [(20, 30), (150, 40), (290, 150), (70, 160), (190, 110)]
BOX = (20, 30, 40, 50)


class Pixels(nn.Module):
    strides = (14,)
    mean = torch.zeros(1)

    def forward(self, images):
        self.seen = [*getattr(self, "seen", []), tuple(images.shape[2:])]
        return [images.float()]


class ColourMatcher(ExemplarNetwork):
    def __init__(self):
        super().__init__()
        self.register_buffer("on_device", torch.zeros(()))
        self.backbone = Pixels()

    def describe(self, features, box):
        x, y = int((box[0] + box[2]) / 2), int((box[1] + box[3]) / 2)
        return Example(features[0][0, :, y, x], torch.tensor([box[2] - box[0], box[3] - box[1]]))

    def forward(self, images, features, examples):
        colour, size = examples[0][0]
        alike = (features[0] - colour.view(3, 1, 1)).abs().amax(1, keepdim=True) < 128
        return F.avg_pool2d(alike / size.prod(), self.stride, divisor_override=1)


def counter(tile=2000, sides=(40, 50)):
    return ExemplarCounter(network=ColourMatcher(), resize=Resize(), exemplar_side=sides, tile=tile)


def photo(corners=CORNERS):
    pixels = np.full((200, 330, 3), 255, np.uint8)
    for colour, places in ((RED, corners), (BLUE, [(100, 100), (240, 20)])):
        for x, y in places:
            pixels[y : y + 20, x : x + 20] = colour
    return pixels


@pytest.mark.parametrize("tile", [2000, 150])
@pytest.mark.parametrize("box", [BOX, (310, 170, 290, 150)])
def test_counts_and_points_are_in_the_photos_pixels(tile, box):
    found = counter(tile)(photo(), boxes=[box])
    assert found.count == pytest.approx(5, abs=0.25)
    np.testing.assert_allclose(sorted(found.points.tolist()), np.add(sorted(CORNERS), 10), atol=1)


def test_the_count_follows_the_box():
    assert round(counter()(photo(), (100, 100, 120, 120)).count) == 2


def test_the_example_sets_the_scale_and_the_image_is_seen_once():
    enlarging = counter()
    enlarging(photo(), [BOX])
    assert enlarging.network.backbone.seen == [(406, 658)]  # twice the size, in whole cells


def test_an_exemplar_serves_other_photos_of_any_resolution():
    exemplar = counter().mark(photo(), [BOX])
    larger = photo(CORNERS[:3]).repeat(3, 0).repeat(3, 1)
    assert round(counter()(larger, exemplar=exemplar).count) == 3
    assert counter()(photo([]), exemplar=exemplar).count == 0


def test_boxes_refer_to_the_photo_as_displayed(tmp_path):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    Image.fromarray(np.rot90(photo())).save(tmp_path / "turned.png", exif=exif)
    assert counter()(tmp_path / "turned.png", [BOX]).count == counter()(photo(), [BOX]).count


@pytest.mark.parametrize(
    ("boxes", "message"),
    [
        ([(5, 5, 5, 30)], "under 2 px .* 330x200"),
        ([(5, 5, 30, 6.5)], "under 2 px .* 330x200"),
        ([BOX, (5, 5, 8, 8)], "5,5,8,8 is under 4 px"),
        ([BOX, (400, 10, 420, 30)], "400,10,420,30 lies outside .* 330x200"),
        ([(320, 10, 400, 30)], "outside"),
        ([], "four numbers"),
        ([(1, 2, 3)], "four numbers"),
        ([(1, 2, 30, np.nan)], "four numbers"),
        ("box", "four numbers"),
        (None, "what to count"),
    ],
)
def test_bad_boxes(boxes, message):
    with pytest.raises(InputError, match=message):
        counter()(photo(), boxes)


def test_a_hopeless_enlargement_is_refused():
    with pytest.raises(InputError, match="the limit is 200"):
        counter()(np.zeros((1500, 1500, 3), np.uint8), [(0, 0, 4, 4)])


def test_a_tiny_box_is_refused_from_a_user_and_scored_from_a_benchmark():
    network = build_network("laonet", backbone="resnet18", width=8)
    task, pixels, tiny = find_class("task", network.task_name)(network), photo()[:32, :48], [(20, 20, 23, 23)]
    task.use_settings({"exemplar_side": [6, 8]})
    loaded = restore(task.weights(), device="cpu", precision="float32")
    for use in (loaded, loaded.mark):
        with pytest.raises(InputError, match="under 4 px"):
            use(pixels, tiny)
    (found,) = task.predict(SimpleNamespace(number=0, pixels=pixels, boxes=tiny)).values()
    assert found.examples.tolist() == [[20, 20, 23, 23]]


def test_a_crop_is_no_exemplar_for_other_photos():
    with pytest.raises(InputError, match="whole photo"):
        counter().mark(photo()[28:52, 18:42], [(2, 2, 22, 22)])


def test_a_list_takes_an_exemplar_or_boxes_for_each_image():
    photos, blue = [photo(), photo(CORNERS[:3])], (100, 100, 120, 120)
    exemplar = counter().mark(photo(), [BOX])
    assert [round(found.count) for found in counter()(photos, exemplar=exemplar)] == [5, 3]
    assert [round(found.count) for found in counter()(photos, [[BOX], [blue]])] == [5, 2]
    assert counter()([], [BOX]) == counter()([], exemplar=exemplar) == []
    with pytest.raises(InputError, match="boxes refer to one"):
        counter()(photos, [BOX, blue])


def test_a_slow_enlargement_is_announced(caplog, monkeypatch):
    counter()(photo(), [BOX])
    assert not caplog.messages
    monkeypatch.setattr("crowdkit.objects.counter.SLOW_PIXELS", 100_000)
    monkeypatch.setattr(logging.getLogger("crowdkit"), "propagate", True)
    counter()(photo(), [BOX])
    assert "330x200 px is enlarged" in caplog.text
