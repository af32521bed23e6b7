"""Where the objects of one class lie."""

from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from scipy.spatial import KDTree

LAYOUTS = {"scatter": 0.27, "pile": 0.36, "grid": 0.21, "rows": 0.16}


class Places(NamedTuple):
    """In the order of drawing, so later objects cover earlier ones."""

    centres: np.ndarray  # [N, 2]
    zooms: np.ndarray  # [N]
    angles: np.ndarray  # [N] degrees
    light: np.ndarray  # [N]; less than 1 deep in a pile


def arrange(rng: Generator, extent: np.ndarray, size: np.ndarray, *, tumbles: bool) -> Places:
    """Fill the rectangle from -extent to extent with objects of that width and height."""
    layout = rng.choice(list(LAYOUTS), p=list(LAYOUTS.values()))
    is_ordered = layout in ("grid", "rows")
    recession = rng.uniform(0.1, 0.45) if rng.random() < 0.35 else 0.0
    ground = extent * (1 + 2 * recession)
    if is_ordered:
        centres = _lattice(rng, ground, size, as_rows=layout == "rows")
    else:
        gap = rng.uniform(0.55, 0.9) if layout == "pile" else rng.uniform(0.95, 2.2)
        centres = _spread(rng, ground, gap * np.sqrt(size.prod()))

    tilt = rng.normal(0, 18) if is_ordered and rng.random() < 0.25 else 0.0
    cosine, sine = np.cos(np.radians(tilt)), np.sin(np.radians(tilt))
    centres = centres @ np.array([[cosine, -sine], [sine, cosine]])
    nearness = 1 / (1 - recession * centres[:, 1] / extent[1]).clip(0.6)
    centres = centres * nearness[:, None]
    inside = (abs(centres) <= extent).all(axis=1)
    if not is_ordered and rng.random() < 0.4:
        inside &= np.linalg.norm(centres / extent, axis=1) <= 1.1
    centres, nearness = centres[inside], nearness[inside]

    count = len(centres)
    zooms = nearness * np.exp(rng.normal(0, rng.uniform(0, 0.05 if is_ordered else 0.2), count))
    at_any_angle = tumbles and (not is_ordered or size.max() < 1.25 * size.min())
    angles = tilt + rng.normal(0, 180 if at_any_angle else rng.uniform(0, 3 if is_ordered else 12), count)
    light = np.linspace(rng.uniform(0.45, 1) if layout == "pile" else 1, 1.03, count)
    return Places(centres, zooms, angles, light)


def _spread(rng: Generator, extent: np.ndarray, distance: float) -> np.ndarray:
    """Random points that are at least `distance` apart."""
    points = rng.uniform(-extent, extent, (2 + int(rng.uniform(2, 16) * extent.prod() / distance**2), 2))
    kept = np.ones(len(points), bool)
    for point, near in enumerate(KDTree(points).query_ball_point(points, distance)):
        if kept[point]:
            kept[near] = False
            kept[point] = True
    return points[kept]


def _lattice(rng: Generator, extent: np.ndarray, size: np.ndarray, *, as_rows: bool) -> np.ndarray:
    step = size * (rng.uniform(0.88, 1.08) + rng.exponential(0.1, 2))
    step[1] *= rng.choice([1, 1, rng.uniform(0.6, 0.9), rng.uniform(1.1, 1.6) if as_rows else 1])
    x, y = np.meshgrid(*(np.arange(-e + s / 2, e + s / 2, s) for e, s in zip(extent, step, strict=True)))
    shifts = rng.random(len(x)) if as_rows else np.arange(len(x)) % 2 * rng.choice([0, 0, 0.5])
    points = np.column_stack([(x + step[0] * shifts[:, None]).ravel(), y.ravel()])
    points += rng.normal(0, rng.uniform(0, 0.05) * size.min(), points.shape)
    return points[rng.random(len(points)) >= rng.choice([0, 0, 0.08, 0.25])]
