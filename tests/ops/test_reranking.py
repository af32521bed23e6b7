import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from crowdkit.errors import InputError
from crowdkit.ops import distances, nearest_vectors, rerank, reranked_blocks, reranking
from experiments.textbook.retrieval import rerank_dense


def clustered(count, seed=0, spread=1.0):
    rng = np.random.default_rng(seed)
    people = rng.normal(size=(count // 12 + 1, 16))
    vectors = people[rng.integers(len(people), size=count)] + 0.6 * rng.normal(size=(count, 16))
    vectors = rng.normal(size=16) + spread * vectors
    return (vectors / np.linalg.norm(vectors, axis=1, keepdims=True)).astype(np.float32)


def assert_equals_dense(vectors, queries, **options):
    query, gallery = vectors[:queries], vectors[queries:]
    expected = rerank_dense(query, gallery, **options)
    np.testing.assert_allclose(rerank(query, gallery, **options), expected, rtol=0, atol=1e-5)


@pytest.fixture(scope="module", autouse=True)
def small_pieces():
    """Make a hundred vectors cross every boundary that otherwise takes thousands."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(nearest_vectors, "_TILE", 64)
        patch.setattr(reranking, "_TERMS", 5000)
        patch.setattr(distances, "BLOCK_ELEMENTS", 2000)
        yield


@settings(max_examples=40, deadline=None)
@given(
    queries=st.integers(1, 80),
    gallery=st.integers(1, 150),
    k1=st.integers(1, 25),
    k2=st.integers(1, 30),
    weight=st.floats(0, 1),
)
def test_equals_the_dense_definition(queries, gallery, k1, k2, weight):
    assert_equals_dense(clustered(queries + gallery, seed=k1), queries, k1=k1, k2=k2, weight=weight)


AWKWARD = {
    "two vectors": clustered(2),
    "fewer than k1": clustered(12),
    "duplicates": clustered(60)[np.random.default_rng(0).integers(60, size=200)],
    "more copies than k1": np.tile(clustered(4), (40, 1)),
    "all equal": np.tile(clustered(1), (150, 1)),
    "nearly equal": clustered(200, spread=1e-4),
    "equal distances": np.eye(100, dtype=np.float32),
    "not unit": clustered(200) * np.linspace(1, 50, 200, dtype=np.float32)[:, None],
    "zero vectors": clustered(100) * (np.arange(100) % 9 > 0)[:, None] / np.float32(3),
}


@pytest.mark.parametrize("name", AWKWARD)
def test_awkward_vectors_equal_the_dense_definition(name):
    assert_equals_dense(AWKWARD[name], queries=max(1, len(AWKWARD[name]) // 3))


def test_blocks_are_the_rows_in_order():
    query, gallery = np.split(clustered(220), [70])
    blocks = list(reranked_blocks(query, gallery))
    assert len(blocks) > 2
    assert all(block.numel() <= distances.BLOCK_ELEMENTS for block in blocks)
    np.testing.assert_allclose(torch.cat(blocks), rerank_dense(query, gallery), rtol=0, atol=1e-5)


def test_gradients_and_autocast_change_nothing():
    vectors = torch.tensor(clustered(100), requires_grad=True)
    with torch.autocast("cpu"):
        result = torch.cat(list(reranked_blocks(vectors[:40], vectors[40:])))
    torch.testing.assert_close(result, rerank(*np.split(clustered(100), [40])))
    np.testing.assert_array_equal(vectors.detach(), clustered(100))


@pytest.mark.parametrize("options", [{"k1": 0}, {"k2": 2.5}, {"weight": 1.5}, {"weight": np.nan}])
def test_bad_options_are_named(options):
    with pytest.raises(InputError, match=next(iter(options))):
        rerank(clustered(2), clustered(5), **options)
