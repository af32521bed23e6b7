"""Searching, re-ranking and scoring generated 512-d vectors. torchreid needs about 10 GB of memory."""

import importlib.util
import runpy
from functools import partial
from pathlib import Path

import numpy as np
import torch

from crowdkit.core.weights import Weights
from crowdkit.metrics import score_embeddings, score_retrieval
from crowdkit.ops import rerank
from crowdkit.reid.gallery import Gallery, _Entries
from experiments.benchmarks.embeddings import GALLERY, QUERIES, TRAINED, WEAK, make_embeddings
from experiments.benchmarks.inputs import LIGHT_REID, person_crops, untrained_weights
from experiments.benchmarks.measuring import Case, measure


def searching(weights, photo, size, **options):
    (_, vectors), _ = make_embeddings(1, size)
    files = {f"{number}.jpg": (0, 0) for number in range(size)}
    gallery = Gallery(Weights.open(weights), "")
    gallery._entries = _Entries(files, torch.from_numpy(vectors))
    gallery.is_stale = lambda path: not photo.stat()  # the cost of the check, without that many files
    return measure(partial(gallery.search, photo, **options))


def reranking(queries, gallery):
    return measure(partial(rerank, *make_embeddings(queries, gallery)[0]))


def torchreid_reranking(queries, gallery):
    """The one module is loaded by its path, as the package imports much that it does not declare."""
    package = Path(importlib.util.find_spec("torchreid").origin).parent
    re_ranking = runpy.run_path(str(next(package.rglob("rerank.py"))))["re_ranking"]
    query, gallery = map(torch.from_numpy, make_embeddings(queries, gallery)[0])
    pairs = (query, query), (gallery, gallery)
    return measure(lambda: re_ranking(*(torch.cdist(*pair).numpy() for pair in [(query, gallery), *pairs])))


def scoring_distances(score, noise):
    (query, gallery), labels = make_embeddings(noise=noise)
    return measure(partial(score, 1 - query @ gallery.T, *labels))


def argsort(distances, *labels):
    """The first step of fast-reid's Cython evaluator, and so a lower bound on its time."""
    np.argsort(distances)


def scoring_vectors(distractors):
    """Euclidean is the hungrier distance: it copies the gallery."""
    vectors, labels = make_embeddings(extra_distractors=distractors)
    return measure(partial(score_embeddings, *vectors, *labels, distance="euclidean"))


def cases(scratch):
    weights = untrained_weights(scratch / "light.safetensors", *LIGHT_REID)
    (photo,) = person_crops(scratch / "query", 1)
    for size in (20_000, 200_000):
        yield Case("Searching", f"{size:,} crops", partial(searching, weights, photo, size))
    yield Case(
        "Searching, re-ranked", "20,000 crops", partial(searching, weights, photo, 20_000, rerank=True)
    )

    for sizes in [(300, 1700), (QUERIES, GALLERY), (3000, 97_000)]:
        peer = {"torchreid": partial(torchreid_reranking, *sizes)} if sizes[1] <= GALLERY else {}
        yield Case("Re-ranking", "{:,} + {:,}".format(*sizes), partial(reranking, *sizes), peer)

    for name, noise in [("trained", TRAINED), ("weak", WEAK)]:
        yield Case(
            "CMC and mAP from distances",
            f"{QUERIES:,} x {GALLERY:,}, {name}",
            partial(scoring_distances, score_retrieval, noise),
            {"an argsort": partial(scoring_distances, argsort, noise)},
        )
    for extra in (35_000, 500_000):
        yield Case(
            "CMC and mAP from vectors", f"{QUERIES:,} x {GALLERY + extra:,}", partial(scoring_vectors, extra)
        )
