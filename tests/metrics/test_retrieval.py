import json

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.distance import cdist

from crowdkit.errors import InputError
from crowdkit.metrics import rank_matches, score_embeddings, score_retrieval
from crowdkit.ops import distances
from experiments.textbook.retrieval import rerank_dense, score_sorted


def make_labels(rng, queries, gallery):
    """Identities and cameras, with junk. The first query always has a true match."""
    labels = [rng.integers(-1, 8, queries), rng.integers(-1, 7, gallery)]
    labels += [rng.integers(3, size=queries), rng.integers(3, size=gallery)]
    for values, first in zip(labels, [1, 1, 0, 1], strict=True):
        values[0] = first
    return labels


def test_worked_example():
    # Junk and the query's own camera drop out, which leaves matches at ranks 1 and 3.
    scores = score_retrieval([[0, 1, 2, 3, 4]] * 2, [7, 8], [-1, 7, 7, 0, 7], [1, 1], [2, 1, 2, 1, 3])
    assert json.loads(json.dumps(scores)) == pytest.approx(
        {
            **dict.fromkeys(["rank1", "rank5", "rank10"], 1),
            "map": (1 + 2 / 3) / 2,
            "map_trapezoid": (1 + (1 / 2 + 2 / 3) / 2) / 2,
            "minp": 2 / 3,
            "queries": 2,
            "skipped_queries": 1,
        }
    )


@settings(max_examples=60, deadline=None)
@given(
    queries=st.integers(1, 12),
    gallery=st.integers(1, 90),
    levels=st.sampled_from([1, 3, 30, 10**6]),
    cameras=st.booleans(),
)
def test_equals_a_full_stable_sort(queries, gallery, levels, cameras):
    rng = np.random.default_rng([queries, gallery])
    labels = make_labels(rng, queries, gallery)[: 4 if cameras else 2]
    matrix = rng.integers(levels, size=(queries, gallery)) - 1.0
    matrix[matrix == 1] = np.inf
    assert score_retrieval(matrix, *labels) == pytest.approx(score_sorted(matrix, *labels))


def test_cmc_counts_first_matches_across_blocks():
    blocks = [[[0, 1, 2]], [[0, 1, 2], [0, 1, 2]]]
    ranked = rank_matches(blocks, ["ann", "cy", "nobody"], ["ann", "bo", "cy"])
    assert ranked.cmc(4).tolist() == [0.5, 0.5, 1, 1]


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16, torch.float32, torch.float64])
def test_tensors_score_like_arrays(dtype):
    rng = np.random.default_rng(0)
    labels, matrix = make_labels(rng, 5, 40), rng.integers(50, size=(5, 40))
    tensor = torch.tensor(matrix, dtype=dtype, requires_grad=True)
    assert score_retrieval(tensor, *map(torch.tensor, labels)) == score_retrieval(matrix, *labels)


@pytest.mark.parametrize("rerank", [False, True])
@pytest.mark.parametrize("distance", ["cosine", "euclidean"])
def test_embeddings_score_like_their_distances(distance, rerank, monkeypatch):
    monkeypatch.setattr(distances, "BLOCK_ELEMENTS", 500)
    rng = np.random.default_rng(0)
    labels = make_labels(rng, 20, 80)
    vectors = rng.normal(size=(9, 8))[np.concatenate(labels[:2])] + rng.normal(size=(100, 8))
    vectors *= rng.uniform(1, 3, (100, 1))
    compared = vectors / np.linalg.norm(vectors, axis=1, keepdims=True) if distance == "cosine" else vectors
    matrix = (rerank_dense if rerank else cdist)(compared[:20], compared[20:])
    scores = score_embeddings(vectors[:20], vectors[20:], *labels, distance=distance, rerank=rerank)
    assert scores == pytest.approx(score_sorted(matrix, *labels))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (([[0, np.nan]], [1], [1, 2]), "NaN"),
        (([[0], [1]], [1], [1, 2]), r"shape \[1, 2\], but got \[2, 1\]"),
        (([[0, 1]], [1, 2], [1, 2]), r"shape \[2, 2\], but got \[1, 2\]"),
        (([[0, 1], [0]], [1, 2], [1, 2]), "equal length"),
        (([[0, 1]], [[1]], [1, 2]), "query_ids must have the shape"),
        (([[0, 1]], [1], [1, 2], [0]), "both query_cameras and gallery_cameras"),
        (([[0, 1]], [1], [1, 2], [0], [1]), r"gallery_cameras must have the shape \[2\]"),
        (([[0, 1]], [1], [1, 2], [None], [1, 1]), "query_cameras has a missing value"),
        (([[0, 1]], [1], [1, np.nan]), "gallery_ids has a missing value"),
        (([[0, 1]], [1], [1, 2], [0], [0, 1]), "None of the 1 queries has a true match"),
    ],
)
def test_bad_input_is_named(arguments, message):
    with pytest.raises(InputError, match=message):
        score_retrieval(*arguments)


def test_an_unknown_distance_lists_the_choices():
    with pytest.raises(InputError, match="cosine, euclidean"):
        score_embeddings([[1]], [[1]], [1], [1], distance="l1")
