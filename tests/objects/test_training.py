import json

import numpy as np
import pytest
from PIL import Image

import crowdkit
from crowdkit.core.weights import Weights
from crowdkit.datasets.synthetic import toy_objects
from tests.miniatures import TINY_OBJECTS, TOY_OBJECTS, run_evaluation, run_training

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("model", [["model=objects"], ["model=laonet", "backbone=test_resnet"]])
def test_training_evaluation_and_users_get_the_same_counts(tmp_path, model):
    settings = [s for s in TINY_OBJECTS if not any(s.split("=")[0] == m.split("=")[0] for m in model)]
    metrics = run_training(
        *model, *settings, *TOY_OBJECTS, "trainer.precision=bfloat16", f"out={tmp_path}/run"
    )
    three = run_evaluation(f"weights={tmp_path}/run", *TOY_OBJECTS, "data.boxes=3", f"out={tmp_path}/three")
    counter, splits = (
        crowdkit.load(tmp_path / "run", precision="float32"),
        toy_objects.read_toy_objects(6, 2, 2, 128, 60),
    )
    true = np.array([len(record.points) for record in splits.test])
    for boxes, scores in ((1, metrics), (3, three)):
        counts = [counter(record.path, record.boxes[:boxes]).count for record in splits.test]
        assert scores["test/mae"] == pytest.approx(abs(counts - true).mean())
    guess = np.median([len(record.points) for record in splits.train])
    assert metrics["test/constant_mae"] == pytest.approx(abs(guess - true).mean())


def test_kept_features_change_nothing(tmp_path):
    for gigabytes in (0, 1):
        run_training(
            "model=objects",
            *TINY_OBJECTS,
            *TOY_OBJECTS,
            f"model.cache_gigabytes={gigabytes}",
            "test=false",
            f"out={tmp_path}/{gigabytes}",
        )
    assert Weights.open(tmp_path / "0").same_network_as(Weights.open(tmp_path / "1"))


def test_laonet_overfits_one_image_of_the_users_own(tmp_path):
    pixels, shapes = np.zeros((64, 96, 3), np.uint8), []
    for x, y in [(8, 8), (40, 12), (70, 30), (20, 40), (48, 44)]:
        pixels[y : y + 12, x : x + 12] = 255
        shapes.append({"label": "nut", "shape_type": "point", "points": [[x + 6, y + 6]]})
    shapes.append({"label": "nut", "shape_type": "rectangle", "points": [[8, 8], [20, 20]]})
    Image.fromarray(pixels).save(tmp_path / "a.png")
    (tmp_path / "a.json").write_text(json.dumps({"imagePath": "a.png", "shapes": shapes}))
    own = ["data=points", f"data.root={tmp_path}", "select_on=last", "data.val_fraction=0"]
    run_training(
        "model=laonet",
        *own,
        "backbone=test_resnet",
        "backbone.pretrained=false",
        "model.network.width=32",
        "optim.lr=3e-3",
        "data.sampling.scale=[1,1]",
        "trainer.max_steps=100",
        "trainer.validations=1",
        f"out={tmp_path}/.run",
    )
    assert crowdkit.load(tmp_path / ".run")(pixels, [(8, 8, 20, 20)]).count == pytest.approx(5, abs=0.5)
