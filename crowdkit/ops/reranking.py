"""k-reciprocal re-ranking (Zhong et al., 2017), exact and without an N x N array.

Each vector is encoded as weights on its reciprocal neighbours, a few dozen of the N. The encodings are
sparse matrices, and the Jaccard distance is 1 wherever two of them do not meet.
"""

from collections.abc import Iterator
from itertools import chain, pairwise
from numbers import Integral

import numpy as np
import torch
from scipy.sparse import csr_array
from torch import Tensor

from crowdkit.errors import InputError
from crowdkit.ops.allocation import large_empty
from crowdkit.ops.distances import Values, as_embeddings, block_rows, squared_blocks
from crowdkit.ops.nearest_vectors import find_nearest

_PAIRS = 512  # pairs of vectors gathered at once, few enough to stay in the cache
_TERMS = 2**20  # terms of the Jaccard sums held at once


def rerank(query: Values, gallery: Values, *, k1: int = 20, k2: int = 6, weight: float = 0.3) -> Tensor:
    """Compute re-ranked distances. Those of one query depend on the other queries.

    Args:
        query: Unit vectors [Q,D]. Others are not normalised: they are compared by Euclidean distance.
        gallery: The same, [G,D].
        k1: Number of neighbours among which reciprocal ones are sought.
        k2: Number of nearest vectors, itself included, over which a vector's encoding is averaged.
        weight: Share of the original distance in the result (the paper's λ); the rest is Jaccard distance.

    Returns:
        float32 [Q,G] between 0 and 1, on the gallery's device.
    """
    query, gallery = as_embeddings(query, gallery)
    return next(_blocks(query, gallery, k1, k2, weight, rows=len(query)))


def reranked_blocks(
    query: Values, gallery: Values, *, k1: int = 20, k2: int = 6, weight: float = 0.3
) -> Iterator[Tensor]:
    """Give the rows of `rerank` in query order, as blocks [q,G] of at most 256 MB."""
    query, gallery = as_embeddings(query, gallery)
    return _blocks(query, gallery, k1, k2, weight, rows=min(len(query), block_rows(gallery)))


def _check_options(k1: int, k2: int, weight: float) -> None:
    for name, value in {"k1": k1, "k2": k2}.items():
        if not isinstance(value, Integral) or value < 1:
            raise InputError(f"{name} must be a whole number of 1 or more, not {value}.")
    if not 0 <= weight <= 1:
        raise InputError(f"weight must be between 0 and 1, not {weight}.")


def _blocks(query: Tensor, gallery: Tensor, k1: int, k2: int, weight: float, rows: int) -> Iterator[Tensor]:
    """Yield the result for `rows` queries at a time, each block made in place from squared distances."""
    _check_options(k1, k2, weight)
    shape = len(query) + len(gallery), query.shape[1]
    vectors = torch.cat([query, gallery], out=large_empty(shape, gallery))
    # The neighbour search meets every distance, so the first block need not be computed again.
    first = large_empty((rows, len(gallery)), gallery)
    encodings, farthest = _encode(vectors, k1, k2, first)
    blocks = chain([first], squared_blocks(query[rows:], gallery))
    holders = encodings[len(query) :].T.tocsr()
    scales = (weight / farthest).to(gallery.device)
    for start, block in zip(range(0, len(query), rows), blocks, strict=False):
        span = slice(start, start + len(block))
        # The Jaccard distance is 1, less the similarity of the few encodings that meet.
        block.mul_(scales[span, None]).add_(1 - weight)
        for row, column, shared in _overlaps(encodings[span], holders):
            where = torch.from_numpy(row * len(gallery) + column).to(block.device)
            similarity = torch.from_numpy(shared / (2 - shared)).to(block.device)
            block.view(-1).index_add_(0, where, (weight - 1) * similarity)
        yield block.clamp_(0, 1)


def _encode(vectors: Tensor, k1: int, k2: int, corner: Tensor) -> tuple[csr_array, Tensor]:
    """The encodings [N,N], whose rows sum to 1, and the squared distance [N] that normalises each row."""
    wide, narrow = k1 + 1, round(k1 / 2) + 1
    neighbours, farthest = find_nearest(vectors, (wide, narrow, k2), corner)
    farthest[farthest <= 0] = 1  # all vectors are equal
    nearest = neighbours.numpy()

    members = _expand(_reciprocal(nearest[:, :wide]), _reciprocal(nearest[:, :narrow])).tocoo()
    distances = _pair_distances(vectors, members.row, members.col) / farthest.numpy()[members.row]
    weights = np.exp(-distances)
    weights /= np.bincount(members.row, weights)[members.row]
    own = csr_array((weights, members.coords), shape=members.shape)
    averaged = nearest[:, :k2]
    return _adjacency(averaged, 1 / averaged.shape[1]) @ own, farthest


def _adjacency(nearest: np.ndarray, value: float = 1) -> csr_array:
    """Neighbour lists [N,k] as a matrix [N,N]."""
    count, length = nearest.shape
    starts = np.arange(count + 1, dtype=np.int32) * length
    entries = np.full(nearest.size, value, dtype=np.float32), nearest.astype(np.int32).ravel(), starts
    return csr_array(entries, shape=(count, count))


def _reciprocal(nearest: np.ndarray) -> csr_array:
    """The symmetric matrix of pairs that list each other."""
    lists = _adjacency(nearest)
    return lists * lists.T


def _expand(wide: csr_array, narrow: csr_array) -> csr_array:
    """Add to each wide set the narrow set of each member, if it already holds over two thirds of that."""
    accepted = (wide @ narrow) * wide
    accepted.data[:] = 3 * accepted.data > 2 * np.diff(narrow.indptr)[accepted.indices]
    accepted.eliminate_zeros()
    return wide + accepted @ narrow


def _pair_distances(vectors: Tensor, first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Squared distances between `vectors[first]` and `vectors[second]`."""
    pairs = torch.from_numpy(np.stack([first, second])).to(vectors.device)
    distances, scratch = vectors.new_empty(len(first)), vectors.new_empty(2 * _PAIRS, vectors.shape[1])
    for batch, out in zip(pairs.split(_PAIRS, dim=1), distances.split(_PAIRS), strict=True):
        one, other = torch.index_select(vectors, 0, batch.flatten(), out=scratch[: batch.numel()]).chunk(2)
        torch.linalg.vector_norm(one.sub_(other), dim=1, out=out)
    return distances.square().cpu().numpy()


def _overlaps(queries: csr_array, holders: csr_array) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]:
    """Yield (query, gallery item, sum of the smaller weights) for the encodings that meet.

    Args:
        queries: Encodings [q,N].
        holders: The gallery's encodings, transposed: [N,G].
    """
    # Many equal vectors make every encoding meet every other, so batches are cut by work and not by rows.
    terms = np.cumsum(np.diff(holders.indptr)[queries.indices])[queries.indptr[1:] - 1]
    starts = np.flatnonzero(np.diff(terms // _TERMS, prepend=-1))
    for start, stop in pairwise([*starts, len(terms)]):
        batch = queries[start:stop]
        smaller = holders[batch.indices]
        np.minimum(smaller.data, batch.data.repeat(np.diff(smaller.indptr)), out=smaller.data)
        owners = np.ones_like(batch.data), np.arange(batch.nnz, dtype=np.int32), batch.indptr
        sums = (csr_array(owners) @ smaller).tocoo()
        yield start + sums.row.astype(np.int64), sums.col, sums.data
