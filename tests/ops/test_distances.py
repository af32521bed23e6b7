import numpy as np
import pytest
import torch
from scipy.spatial.distance import cdist

from crowdkit.errors import InputError
from crowdkit.ops import distances
from crowdkit.ops.distances import as_embeddings, cosine_blocks, euclidean_blocks


@pytest.mark.parametrize(("metric", "blocks"), [("cosine", cosine_blocks), ("euclidean", euclidean_blocks)])
@pytest.mark.parametrize("offset", [0, 1000])
def test_blocks_equal_scipy(metric, blocks, offset, monkeypatch):
    monkeypatch.setattr(distances, "BLOCK_ELEMENTS", 2000)
    vectors = offset + torch.randn(610, 16, generator=torch.Generator().manual_seed(0))
    query, gallery = vectors[:10], vectors[10:]
    found = list(blocks(query, gallery))
    assert [len(block) for block in found] == [3, 3, 3, 1]
    np.testing.assert_allclose(torch.cat(found), cdist(query, gallery, metric), atol=1e-5)


def test_a_zero_vector_is_at_cosine_distance_one():
    vectors = torch.tensor([[0.0, 0], [0, 2]])
    assert next(cosine_blocks(vectors, vectors)).tolist() == [[1, 1], [1, 0]]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "values",
    [
        [[1, 2]],
        np.array([[2, 1]], dtype=np.float32)[:, ::-1],
        np.broadcast_to(np.float32([1, 2]), (1, 2)),
        torch.tensor([[1, 2]], dtype=torch.bfloat16, requires_grad=True),
    ],
)
def test_any_container_becomes_float32(values):
    for vectors in as_embeddings(values, values):
        torch.testing.assert_close(vectors, torch.tensor([[1.0, 2]]))


@pytest.mark.parametrize(
    ("gallery", "message"),
    [
        ([[1, 0], [0, np.nan]], "gallery vector 1 holds a NaN"),
        ([[np.inf, 0]], "gallery vector 0 holds"),
        ([[1e30, 0]], "huge value"),
        ([1, 0], r"shape \[N, D\], not \[2\]"),
        (np.empty((0, 2)), "one or more"),
        ([[1, 0], [1]], "equally long"),
        ([[1, 0, 0]], "have 2 values and gallery vectors 3"),
    ],
)
def test_bad_vectors_are_named(gallery, message):
    with pytest.raises(InputError, match=message):
        as_embeddings([[1, 0]], gallery)
