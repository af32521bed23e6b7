"""Scoring predicted points against the heads of Part A."""

from functools import partial

import numpy as np

from crowdkit.metrics import score_matches, score_nap
from experiments.benchmarks.inputs import shanghaitech_part
from experiments.benchmarks.measuring import Case, measure
from experiments.textbook.localisation import count_true_positives

RADIUS = 8


def scoring(score, images):
    """Each head has a sure point near it, and four doubtful ones farther off."""
    rng = np.random.default_rng(0)
    heads = [record.heads for record in shanghaitech_part("A")[:images]]
    spreads = [np.repeat([3, 10], [len(these), 4 * len(these)]) for these in heads]
    points = [rng.normal(np.tile(h, (5, 1)), s[:, None]) for h, s in zip(heads, spreads, strict=True)]
    scores = [rng.uniform(0, 3 / spread) for spread in spreads]
    sure = [found[: len(these)] for found, these in zip(points, heads, strict=True)]
    return measure(partial(score, sure, points, scores, heads))


def f1(sure, points, scores, heads):
    score_matches(sure, heads, RADIUS)


def dense_f1(sure, points, scores, heads):
    for found, these in zip(sure, heads, strict=True):
        count_true_positives(found, these, RADIUS)


def nap(sure, points, scores, heads):
    score_nap(points, scores, heads)


def cases(scratch):
    for images in (30, 300):
        timed = partial(scoring, images=images)
        yield Case("F1", f"{images} images", partial(timed, f1), {"dense*": partial(timed, dense_f1)})
        yield Case("nAP", f"{images} images", partial(timed, nap))
