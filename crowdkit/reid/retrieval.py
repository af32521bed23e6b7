"""The queries of a split, searched for in its gallery."""

from functools import cached_property
from pathlib import Path

import numpy as np

from crowdkit.metrics.retrieval import MatchRanks, distance_blocks, rank_matches
from crowdkit.structures import Record
from crowdkit.viz.contact_sheets import PER_LINE, Tile

FALSE_ACCEPT_RATE = 1e-3
CALIBRATION_QUERIES = 500  # with a gallery of any size, enough pairs for that rate


class Retrieval:
    def __init__(self, records: list[Record], vectors: list[np.ndarray], distance: str) -> None:
        self.distance = distance
        self.queries = [record for record in records if record.is_query]
        self.gallery = [record for record in records if not record.is_query]
        self.query_vectors, self.gallery_vectors = (
            np.stack(
                [vector for vector, record in zip(vectors, records, strict=True) if record.is_query == side]
            )
            for side in (True, False)
        )
        self.query_ids, self.gallery_ids = (
            np.array([r.identity for r in side]) for side in (self.queries, self.gallery)
        )

    @cached_property
    def ranks(self) -> MatchRanks:
        return self._rank(rerank=False)

    @cached_property
    def reranked_ranks(self) -> MatchRanks:
        return self._rank(rerank=True)

    def same_person_threshold(self) -> float | None:
        """The cosine similarity that one in a thousand pairs of different people exceeds."""
        some = slice(None, None, 1 + len(self.queries) // CALIBRATION_QUERIES)
        distances = np.concatenate(list(distance_blocks(self.query_vectors[some], self.gallery_vectors)))
        strangers = distances[self.query_ids[some, None] != self.gallery_ids]
        return round(1 - float(np.quantile(strangers, FALSE_ACCEPT_RATE)), 4) if len(strangers) else None

    def queries_by_difficulty(self) -> list[int]:
        """The queries that have a true match, by the rank of the first and then of the last."""
        ranks = self.ranks.ranks
        return sorted(
            (q for q, found in enumerate(ranks) if len(found)), key=lambda q: (ranks[q][0], ranks[q][-1])
        )

    def ranked_list(self, index: int) -> tuple[Path, list[Tile]]:
        """A query and its first results, without those that the protocol ignores."""
        query = self.queries[index]
        (distances,) = next(
            distance_blocks(self.query_vectors[[index]], self.gallery_vectors, distance=self.distance)
        )
        ranked = (self.gallery[place] for place in distances.argsort(stable=True).tolist())
        ignored = (query.identity, query.camera) if query.camera is not None else None
        shown = [record for record in ranked if (record.identity, record.camera) != ignored][:PER_LINE]
        return query.path, [
            Tile(r.path, str(rank), r.identity == query.identity) for rank, r in enumerate(shown, 1)
        ]

    def _rank(self, *, rerank: bool) -> MatchRanks:
        blocks = distance_blocks(
            self.query_vectors, self.gallery_vectors, distance=self.distance, rerank=rerank
        )
        if self.queries[0].camera is None:
            return rank_matches(blocks, self.query_ids, self.gallery_ids)
        cameras = (np.array([record.camera for record in side]) for side in (self.queries, self.gallery))
        return rank_matches(blocks, self.query_ids, self.gallery_ids, *cameras)
