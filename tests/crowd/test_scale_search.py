import numpy as np
import pytest
import torch

from crowdkit.crowd.scale_search import search_scales
from crowdkit.structures import Count


@pytest.mark.parametrize(
    ("heads_by_width", "expected"),
    [
        ({2048: (900, 0), 1024: (200, 300)}, 900),  # a distant crowd
        ({2048: (80, 400), 1024: (120, 0)}, 120),  # an enlarged one
        ({2048: (0, 90), 1024: (2, 9), 341: (6, 1)}, 7),  # a close-up
        ({2048: (0, 0), 1024: (0, 0), 341: (0, 0)}, 0),
    ],
)
def test_the_scale_with_the_most_sure_heads_answers_and_no_needless_one_is_tried(heads_by_width, expected):
    tried = []

    def count(image):
        tried.append(image.shape[3])
        scores = np.repeat([0.9, 0.2], heads_by_width[image.shape[3]])
        return Count(len(scores), np.zeros((len(scores), 2)), scores)

    assert search_scales(torch.zeros(1, 3, 1536, 2048, dtype=torch.uint8), count).count == expected
    assert tried == list(heads_by_width)
