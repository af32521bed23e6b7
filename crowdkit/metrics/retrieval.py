"""CMC, mAP and mINP under the Market-1501 protocol, from the ranks of the true matches alone."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np
from torch import Tensor
from torch.nn.functional import normalize

from crowdkit.errors import InputError, check_choice, check_positive
from crowdkit.ops.distances import Values, as_embeddings, cosine_blocks, euclidean_blocks
from crowdkit.ops.reranking import reranked_blocks

JUNK = -1
DISTANCES = {"cosine": cosine_blocks, "euclidean": euclidean_blocks}


@dataclass(frozen=True)
class MatchRanks:
    """For each query, the ascending 1-based ranks of its true matches; empty if it has none."""

    ranks: list[np.ndarray]

    def cmc(self, max_rank: int) -> np.ndarray:
        """The share of scored queries with a true match among their first 1, 2, ... `max_rank` results."""
        check_positive(max_rank=max_rank)
        first = np.sort([ranks[0] for ranks in self.ranks if len(ranks)])
        return first.searchsorted(np.arange(1, max_rank + 1), side="right") / len(first)

    def scores(self) -> dict[str, float]:
        """Average over the queries that have a true match.

        Returns:
            `rank1`, `rank5`, `rank10`, `map` (step), `map_trapezoid` and `minp` as fractions of 1;
            `queries`, the number given, and `skipped_queries`, how many of them have no true match.
        """
        counts = np.array([len(ranks) for ranks in self.ranks if len(ranks)])
        rank, ends = np.concatenate(self.ranks), counts.cumsum()
        found = np.arange(1, len(rank) + 1) - (ends - counts).repeat(counts)
        precision = found / rank
        precision_before = np.divide(found - 1, rank - 1, out=np.ones(len(rank)), where=rank > 1)
        share = 1 / (counts.repeat(counts) * len(counts))
        cmc = self.cmc(10)
        return {
            **{f"rank{k}": float(cmc[k - 1]) for k in (1, 5, 10)},
            "map": float(np.average(precision, weights=share)),
            "map_trapezoid": float(np.average((precision + precision_before) / 2, weights=share)),
            "minp": float(precision[ends - 1].mean()),
            "queries": len(self.ranks),
            "skipped_queries": len(self.ranks) - len(counts),
        }


def score_retrieval(
    distances: Values,
    query_ids: Values,
    gallery_ids: Values,
    query_cameras: Values | None = None,
    gallery_cameras: Values | None = None,
) -> dict[str, float]:
    """Score distances [Q,G]. See `rank_matches` for the protocol and `MatchRanks.scores` for the keys."""
    return rank_matches([distances], query_ids, gallery_ids, query_cameras, gallery_cameras).scores()


def score_embeddings(
    query: Values,
    gallery: Values,
    query_ids: Values,
    gallery_ids: Values,
    query_cameras: Values | None = None,
    gallery_cameras: Values | None = None,
    *,
    distance: str = "cosine",
    rerank: bool = False,
) -> dict[str, float]:
    """`score_retrieval` from vectors [Q,D] and [G,D], through `distance_blocks`: no [Q,G] is needed."""
    blocks = distance_blocks(query, gallery, distance=distance, rerank=rerank)
    return rank_matches(blocks, query_ids, gallery_ids, query_cameras, gallery_cameras).scores()


def distance_blocks(
    query: Values, gallery: Values, *, distance: str = "cosine", rerank: bool = False
) -> Iterator[Tensor]:
    """Give float32 distances in query order, as blocks [q,G] of at most 256 MB.

    Args:
        query: [Q,D].
        gallery: [G,D].
        distance: `cosine` (1 - cosine) or `euclidean` (between the vectors as they are).
        rerank: Apply k-reciprocal re-ranking to that distance.
    """
    check_choice("distance", distance, DISTANCES)
    query, gallery = as_embeddings(query, gallery)
    if not rerank:
        return DISTANCES[distance](query, gallery)
    if distance == "cosine":
        query, gallery = normalize(query), normalize(gallery)
    return reranked_blocks(query, gallery)


def rank_matches(
    distance_blocks: Iterable[Values],
    query_ids: Values,
    gallery_ids: Values,
    query_cameras: Values | None = None,
    gallery_cameras: Values | None = None,
) -> MatchRanks:
    """Find where each query's true matches come in the gallery, by distance and then by index.

    Left out of a query's list are junk (identity -1) and, if cameras are given, the images that share
    both its identity and its camera.

    Args:
        distance_blocks: Blocks [q,G] that cover the queries in order.
        query_ids: [Q], numbers or names.
        gallery_ids: [G].
        query_cameras: [Q], numbers or names.
        gallery_cameras: [G].

    Raises:
        InputError: The sizes disagree, a distance is NaN, or no query has a true match.
    """
    query_ids, gallery_ids = _as_labels("query_ids", query_ids), _as_labels("gallery_ids", gallery_ids)
    if query_cameras is None and gallery_cameras is None:
        # With cameras that never agree, nothing is removed.
        query_cameras, gallery_cameras = np.zeros(len(query_ids)), np.ones(len(gallery_ids))
    elif query_cameras is None or gallery_cameras is None:
        raise InputError("Give both query_cameras and gallery_cameras, or neither.")
    query_cameras = _as_labels("query_cameras", query_cameras, len(query_ids))
    gallery_cameras = _as_labels("gallery_cameras", gallery_cameras, len(gallery_ids))

    not_junk = gallery_ids != JUNK
    by_identity = np.flatnonzero(not_junk)[gallery_ids[not_junk].argsort()]
    starts, stops = (gallery_ids[by_identity].searchsorted(query_ids, side) for side in ("left", "right"))
    ranks = []
    for query, row in enumerate(_rows(distance_blocks, len(query_ids), len(gallery_ids))):
        same_person = by_identity[starts[query] : stops[query]]
        same_camera = gallery_cameras[same_person] == query_cameras[query]
        ranks.append(_rank(row, same_person[~same_camera], same_person[same_camera], not_junk))
    if not any(map(len, ranks)):
        raise InputError(
            f"None of the {len(query_ids)} queries has a true match: a gallery image with the same identity "
            "and, if cameras are given, another camera."
        )
    return MatchRanks(ranks)


def _rank(row: np.ndarray, matches: np.ndarray, removed: np.ndarray, not_junk: np.ndarray) -> np.ndarray:
    """Rank one query's matches, sorting only the values, and only those up to its last match."""
    if not len(matches):
        return matches
    distances = row[matches]
    rivals = (row <= distances.max()) & not_junk
    rivals[removed] = False
    ordered = row.compress(rivals)
    ordered.sort()
    ahead = ordered.searchsorted(distances)
    for tied in (ordered.searchsorted(distances, side="right") - ahead > 1).nonzero()[0]:
        earlier = slice(matches[tied])
        ahead[tied] += np.count_nonzero((row[earlier] == distances[tied]) & rivals[earlier])
    ahead.sort()
    return ahead + 1


def _rows(blocks: Iterable[Values], queries: int, gallery: int) -> Iterator[np.ndarray]:
    """Yield each query's distances, checked against the numbers of labels."""
    expected = f"{queries} query_ids and {gallery} gallery_ids need distances of shape [{queries}, {gallery}]"
    seen = 0
    for values in blocks:
        block = _as_array("distances", values)
        if block.shape[1:] != (gallery,) or seen + len(block) > queries:
            place = f" after {seen} rows" if seen else ""
            raise InputError(f"{expected}, but got {list(block.shape)}{place}.")
        if block.dtype.kind not in "biuf" or np.isnan(block.max(initial=0)):
            raise InputError("Distances must be numbers, and none may be NaN.")
        seen += len(block)
        yield from block
    if seen < queries:
        raise InputError(f"{expected}, but got [{seen}, {gallery}].")


def _as_labels(name: str, values: Values, count: int | None = None) -> np.ndarray:
    labels = _as_array(name, values)
    if labels.ndim != 1 or count not in (None, len(labels)):
        raise InputError(f"{name} must have the shape [{count or 'N'}], not {list(labels.shape)}.")
    if any(label is None or label != label for label in labels.tolist()):
        raise InputError(f"{name} has a missing value. Give every image one.")
    return labels


def _as_array(name: str, values: Values) -> np.ndarray:
    if isinstance(values, Tensor):
        is_half = values.is_floating_point() and values.element_size() < 4  # NumPy has no bfloat16
        return (values.float() if is_half else values).numpy(force=True)
    try:
        return np.asarray(values)
    except ValueError as error:
        raise InputError(f"{name} must have rows of equal length: {error}") from error
