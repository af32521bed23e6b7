"""Retrieval scores at Market-1501's size, then from embeddings with 500,000 more distractors.

The baseline only argsorts the distance matrix. That is the first step of fast-reid's Cython evaluator, and
so a lower bound on its time.
"""

from functools import partial

import numpy as np

from crowdkit.metrics import score_embeddings, score_retrieval
from experiments.benchmarks.embeddings import TRAINED, WEAK, in_own_process, make_embeddings, measure
from experiments.benchmarks.timing import median_seconds, report

DISTRACTORS = 500_000


def from_distances(name, noise):
    (query, gallery), labels = make_embeddings(noise=noise)
    distances = 1 - query @ gallery.T
    score = partial(score_retrieval, distances, *labels)
    scores, cost = measure(score)
    seconds = median_seconds({"argsort": partial(np.argsort, distances), "crowdkit": score}, repeats=2)
    cost["seconds"] = seconds["crowdkit"]
    comparison = {"argsort_seconds": seconds["argsort"], "speedup": seconds["argsort"] / seconds["crowdkit"]}
    return {
        "input": f"distances, {name}",
        "gallery": len(gallery),
        "map": scores["map"],
        **cost,
        **comparison,
    }


def from_embeddings(distance, distractors):
    (query, gallery), labels = make_embeddings(extra_distractors=distractors)
    scores, cost = measure(partial(score_embeddings, distance=distance), query, gallery, *labels)
    return {"input": f"embeddings, {distance}", "gallery": len(gallery), "map": scores["map"], **cost}


def main():
    rows = [in_own_process(from_distances, *case) for case in [("trained", TRAINED), ("weak", WEAK)]]
    # Euclidean is the hungrier distance: it copies the gallery.
    rows.append(in_own_process(from_embeddings, "euclidean", DISTRACTORS))
    report("retrieval_scoring", rows)


if __name__ == "__main__":
    main()
