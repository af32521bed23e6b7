import os
import subprocess
import sys
from pathlib import Path

import cv2
import numpy as np
import pytest
import torch

import crowdkit
from crowdkit.core.weights import BUNDLED
from crowdkit.datasets.synthetic.toy_crowd import draw_scene


@pytest.mark.parametrize(("name", "limit"), [("crowd", 10e6), ("objects", 5e6)])
def test_size(name, limit):
    assert BUNDLED[name].stat().st_size <= limit


@pytest.mark.parametrize("colour", [(0, 0, 0), (255, 255, 255), (40, 110, 200)])
def test_a_blank_image_holds_nobody(colour):
    assert crowdkit.load()(np.full((300, 400, 3), colour, np.uint8)).count == 0


@pytest.mark.usefixtures("random_hub")
def test_the_object_counter_counts_alike_in_both_precisions():
    image, counts = np.random.default_rng(0).integers(256, size=(70, 90, 3), dtype=np.uint8), []
    for precision in ("float32", "bfloat16"):
        torch.manual_seed(0)
        found = crowdkit.load("objects", precision=precision)(image, boxes=[(5, 5, 45, 45)])
        assert len(found.points) == round(found.count)
        counts.append(found.count)
    assert counts[1] == pytest.approx(counts[0], rel=0.05)


def test_the_crowd_counter_keeps_its_count_of_a_drawn_scene():
    pixels, _ = draw_scene(np.random.default_rng(5), 256, 192, 100)
    assert crowdkit.load(precision="float32")(pixels).count == 24


@pytest.mark.skipif("CROWDKIT_DATA" not in os.environ, reason="CROWDKIT_DATA is not set")
@pytest.mark.parametrize(("part", "number", "count"), [("A", 1, 1764), ("A", 2, 702), ("B", 1, 221)])
def test_the_crowd_counter_keeps_its_counts_of_real_crowds(part, number, count):
    photo = Path(os.environ["CROWDKIT_DATA"], f"ShanghaiTech/part_{part}/train_data/images/IMG_{number}.jpg")
    assert crowdkit.load(precision="float32")(photo).count == pytest.approx(count, abs=1)


@pytest.mark.slow
def test_the_object_counter_keeps_its_count_of_24_discs(tmp_path):
    """In a process of its own, because the other tests stay offline and this one needs the real backbone."""
    pixels = np.full((240, 320, 3), 230, np.uint8)
    for column, row in np.ndindex(6, 4):
        cv2.circle(pixels, (35 + 50 * column, 40 + 52 * row), 16, (40, 40, 200), -1)
    cv2.imwrite(str(tmp_path / "discs.png"), pixels)
    counter = "crowdkit.load('objects', precision='float32')"
    code = f"import crowdkit; print({counter}('discs.png', [(19, 24, 51, 56)]).count)"
    online = os.environ | {"HF_HUB_OFFLINE": "0"}
    done = subprocess.run(
        [sys.executable, "-c", code], cwd=tmp_path, env=online, capture_output=True, text=True
    )
    if "could not be downloaded" in done.stderr:
        pytest.skip("huggingface.co cannot be reached")
    assert float(done.stdout) == pytest.approx(25.097, abs=0.01)
