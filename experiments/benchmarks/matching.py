"""One-to-one matching on ShanghaiTech Part A crops, against the official whole-batch method.

The heads are real. The proposals, four per 8 px cell, imitate a network before and after training.
"""

from functools import partial
from itertools import product

import numpy as np
import torch
from scipy.spatial import KDTree

from crowdkit.ops import match_points
from experiments.benchmarks.inputs import shanghaitech_part
from experiments.benchmarks.measuring import Case, measure
from experiments.textbook.matching import match_whole_batch

SHAPES = [(32, 128), (4, 512)]
BATCHES = 2  # crowds vary so much that a single batch would mislead


def crop_heads(records, side, rng):
    large_enough = [record for record in records if min(record.size) >= side]
    record = large_enough[rng.integers(len(large_enough))]
    heads = record.points - rng.integers(np.array(record.size) - side + 1)
    return heads[((heads >= 0) & (heads <= side)).all(axis=1)]


def untrained(references, heads, rng, spread=20):
    """Near-uniform scores. Each of a cell's four proposals has its own bias, and noise on top."""
    column, row = (references.T // 4 % 2).astype(int)
    offsets = rng.normal(0, spread, (2, 2, 2))[row, column] + rng.normal(0, spread / 2, references.shape)
    return references + offsets, rng.normal(0.5, 0.02, len(references))


def trained(references, heads, rng):
    """Proposals near a head move towards it. The nearest is usually confident, the others rarely."""
    points, logits = references + rng.normal(0, 1, references.shape), rng.normal(-6, 1, len(references))
    if len(heads):
        distance, head = KDTree(heads).query(references)
        closeness = np.exp(-((distance / 8) ** 2))
        points += 0.7 * closeness[:, None] * (heads[head] - references)
        logits += 4 * closeness
        logits[KDTree(references).query(heads)[1]] = rng.normal(1, 1.5, len(heads))
    return points, 1 / (1 + np.exp(-logits))


NETWORKS = {"untrained": untrained, "trained": trained}


def make_batches(records, crops, side, network):
    crop_rng, network_rng = np.random.default_rng(0).spawn(2)
    references = np.mgrid[2:side:4, 2:side:4][::-1].reshape(2, -1).T.astype(float)
    as_tensor = partial(torch.tensor, dtype=torch.float32)
    for _ in range(BATCHES):
        targets = [crop_heads(records, side, crop_rng) for _ in range(crops)]
        points, scores = zip(*(network(references, heads, network_rng) for heads in targets), strict=True)
        yield as_tensor(np.stack(points)), as_tensor(np.stack(scores)), list(map(as_tensor, targets))


def matching(match, crops, side, network):
    batches = list(make_batches(shanghaitech_part("A"), crops, side, NETWORKS[network]))
    return measure(lambda: [match(*batch) for batch in batches], per=BATCHES)


def cases(scratch):
    for (crops, side), network in product(SHAPES, NETWORKS):
        yield Case(
            "Matching",
            f"{crops} x {side} px, {network}",
            partial(matching, match_points, crops, side, network),
            {"official*": partial(matching, match_whole_batch, crops, side, network)},
        )
