"""Every vector's nearest vectors, exactly, computing each distance once and holding one tile of them."""

import math
from collections.abc import Collection, Iterator
from itertools import pairwise

import torch
from torch import Tensor

from crowdkit.ops.allocation import large_empty
from crowdkit.ops.distances import find_centre, lift, partner, products

_CHUNK = 32  # distances that one comparison with their minimum can dismiss
_TILE = 49 * _CHUNK  # stays in the cache; rows a power of two apart would evict each other
_ROUNDING = 2e-6  # float32 cannot be trusted to order distances this close, relative to their terms
_LEVELS = 2**36  # steps that float64 distances are rounded to, so that its own noise cannot break a tie


def find_nearest(vectors: Tensor, sizes: Collection[int], corner: Tensor) -> tuple[Tensor, Tensor]:
    """List the nearest vectors of each vector: itself, then by distance, then by index.

    Args:
        vectors: float32 [N,D].
        sizes: The list lengths that matter. The first `size` entries are the same set as in float64,
            where squared distances within about 1e-11 of the vectors' spread count as ties.
        corner: [q,G] with q + G <= N, filled on the way with the squared distances from the first q
            vectors to the last G.

    Returns:
        On the CPU, indices [N, min(N, max(sizes))] and each vector's largest squared distance [N].
    """
    lifted = lift(vectors, find_centre(vectors))
    # One more than is asked for shows whether the last place was a close call.
    lists = _ShortLists(vectors, length=min(len(vectors), max(sizes) + 1))
    for rows, columns, tile in _upper_tiles(lifted):
        _copy_overlap(tile, corner, top=rows.start, left=columns.start - len(vectors) + corner.shape[1])
        if rows == columns:
            lists.start(rows, tile)
        else:
            lists.improve(rows, columns, tile)
            lists.improve(columns, rows, tile.T)

    distances, order = lists.distances.cpu().sort(dim=1)
    nearest = lists.indices.cpu().gather(1, order)
    magnitude = (lifted[:, -2].cpu() + distances[:, -1]).clamp(min=torch.finfo().tiny)
    gaps = distances.diff(dim=1)[:, [size - 1 for size in sizes if size < len(vectors)]]
    doubtful = (gaps <= _ROUNDING * magnitude[:, None]).any(dim=1).nonzero()[:, 0]
    if len(doubtful):
        nearest[doubtful] = _search_exactly(vectors.cpu(), doubtful, magnitude[doubtful], nearest.shape[1])
    return nearest[:, : max(sizes)], lists.farthest.cpu()


def _upper_tiles(lifted: Tensor) -> Iterator[tuple[slice, slice, Tensor]]:
    """Yield squared distances from the diagonal rightwards, bottom rows first, all in the same memory.

    In this order, every vector is met in its diagonal tile first.
    """
    count = len(lifted)
    # A span is whole chunks or less than one.
    edges = sorted({*range(0, count, _TILE), count - count % _CHUNK, count})
    spans = [slice(*ends) for ends in pairwise(edges)]
    scratch = large_empty((min(count, _TILE) ** 2,), lifted)
    for done, rows in enumerate(reversed(spans), start=1):
        left = partner(lifted[rows])
        for columns in spans[-done:]:
            right = lifted[columns]
            tile = scratch[: len(left) * len(right)].view(len(left), len(right))
            yield rows, columns, torch.mm(left, right.T, out=tile)


def _copy_overlap(tile: Tensor, target: Tensor, top: int, left: int) -> None:
    """Copy what falls inside `target` of a tile that starts at (top, left); `left` may be negative."""
    tile = tile[:, max(0, -left) :]
    window = target[top:, max(0, left) :][: len(tile), : tile.shape[1]]
    window.copy_(tile[: len(window)])


class _ShortLists:
    """For each vector, the nearest ones so far, unsorted, and the largest distance so far."""

    def __init__(self, vectors: Tensor, length: int) -> None:
        self.length = length
        self.distances = vectors.new_full((len(vectors), length), math.inf)
        self.indices = torch.zeros_like(self.distances, dtype=torch.int64)
        self.farthest = vectors.new_zeros(len(vectors))

    def start(self, rows: slice, tile: Tensor) -> None:
        """Fill the lists from the distances among `rows` themselves."""
        self.farthest[rows] = tile.amax(dim=1)
        tile.fill_diagonal_(-math.inf)
        found = min(self.length, len(tile))
        distances, indices = tile.topk(found, largest=False, sorted=False)
        self.distances[rows, :found], self.indices[rows, :found] = distances, indices + rows.start

    def improve(self, rows: slice, columns: slice, tile: Tensor) -> None:
        """Admit the few entries of the tile that beat the worst of their row's list."""
        chunks = tile.unflatten(1, (-1, min(_CHUNK, tile.shape[1])))
        if tile.is_contiguous():
            minima, maxima = chunks.amin(dim=2), tile.amax(dim=1)
        else:  # torch reduces a transposed view quickly only when it is asked in memory order
            stored = chunks.permute(1, 2, 0)
            minima, maxima = stored.amin(dim=1).T, stored.amax(dim=1).amax(dim=0)
        self.farthest[rows].clamp_(min=maxima)

        worst = self.distances[rows].amax(dim=1, keepdim=True)
        row, chunk = (minima < worst).nonzero(as_tuple=True)
        if len(row):
            opened = chunks[row, chunk]
            hit, place = (opened < worst[row]).nonzero(as_tuple=True)
            column = chunk[hit] * _CHUNK + place
            self._merge(rows.start + row[hit], columns.start + column, opened[hit, place])

    def _merge(self, row: Tensor, index: Tensor, distance: Tensor) -> None:
        """Append candidates, given in row order, to their lists and cut these back to length."""
        rows, group, counts = row.unique_consecutive(return_inverse=True, return_counts=True)
        place = self.length + torch.arange(len(row), device=row.device) - (counts.cumsum(0) - counts)[group]
        room = (0, int(counts.max()))
        distances = torch.nn.functional.pad(self.distances[rows], room, value=math.inf)
        indices = torch.nn.functional.pad(self.indices[rows], room)
        distances[group, place], indices[group, place] = distance, index
        self.distances[rows], kept = distances.topk(self.length, largest=False, sorted=False)
        self.indices[rows] = indices.gather(1, kept)


def _search_exactly(vectors: Tensor, rows: Tensor, magnitude: Tensor, length: int) -> Tensor:
    """Redo some rows in float64, with distance and index in one integer so that ties go by index."""
    count, centre = len(vectors), find_centre(vectors).double()
    found = []
    for own, scale in zip(rows.split(_TILE), magnitude.double().split(_TILE), strict=True):
        left = partner(lift(vectors[own].double(), centre)) / scale[:, None]
        best = own.new_empty(len(own), 0)
        for index, right in zip(torch.arange(count).split(_TILE), vectors.split(_TILE), strict=True):
            # Anything beyond the row's magnitude is out of the running, so capping it is harmless.
            levels = products(left, lift(right.double(), centre)).clamp_(0, 2).mul_(_LEVELS).round_().long()
            keys = levels.masked_fill_(own[:, None] == index, -1).mul_(count).add_(index)
            best = torch.cat([best, keys], dim=1)
            best = best.topk(min(length, best.shape[1]), largest=False).values
        found.append(best % count)
    return torch.cat(found)
