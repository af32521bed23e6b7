import numpy as np
import pytest
import torch

from crowdkit.inference.scale_search import best_level, pyramid
from crowdkit.io.results import Count


def level(sure, unsure=0):
    scores = np.r_[np.full(sure, 0.9), np.full(unsure, 0.2)]
    return Count(len(scores), np.zeros((len(scores), 2)), scores)


def test_large_images_are_halved_down_to_a_usual_size():
    sizes = [tuple(copy.shape[2:]) for copy in pyramid(torch.zeros(1, 3, 1536, 2048, dtype=torch.uint8))]
    assert sizes == [(1536, 2048), (768, 1024), (256, 341)]


@pytest.mark.parametrize(
    ("levels", "chosen"),
    [
        ([level(900), level(200, 300), level(3)], 0),  # a distant crowd
        ([level(4, 90), level(31), level(30), level(8)], 2),  # a close-up
        ([level(0), level(0)], 1),
    ],
)
def test_best_level(levels, chosen):
    assert best_level(levels) is levels[chosen]
