"""Localisation scores by dense distance matrices and plain loops."""

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist


def count_true_positives(points, heads, radius):
    admissible = cdist(heads, points) <= np.reshape(radius, (-1, 1))
    return admissible[linear_sum_assignment(admissible, maximize=True)].sum()


def nap_at(delta, points, scores, heads):
    outcomes = []
    for image_points, image_scores, image_heads in zip(points, scores, heads, strict=True):
        neighbours = np.sort(cdist(image_heads, image_heads))[:, 1:4]
        spacing = [max(row.mean(), 1) if len(row) else 32 for row in neighbours]
        distance = cdist(image_points, image_heads) / spacing
        free = list(range(len(image_heads)))
        for point in sorted(range(len(image_points)), key=lambda point: -image_scores[point]):
            head = min(free, key=distance[point].__getitem__, default=None)
            hit = head is not None and distance[point, head] < delta
            if hit:
                free.remove(head)
            outcomes.append((image_scores[point], hit))

    curve = []
    for threshold in {score for score, _ in outcomes}:
        passed = [hit for score, hit in outcomes if score >= threshold]
        curve.append((sum(passed) / max(sum(map(len, heads)), 1), sum(passed) / len(passed)))
    return np.mean([max((p for r, p in curve if r >= level / 100), default=0) for level in range(101)])
