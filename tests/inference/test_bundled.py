import numpy as np
import pytest
import torch

import crowdkit
from crowdkit.inference.weights import BUNDLED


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
