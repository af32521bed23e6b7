"""Head positions from a density map."""

import numpy as np
import scipy  # its subpackages load on first use, and point counters need none of this
from torch import Tensor
from torch.nn import functional as F

SAMPLES_PER_CELL = 2  # along each axis: a cell can hold several heads
NEGLIGIBLE_MASS = 1e-3  # per sample; less is background haze, which would drag points off their heads
REFINEMENTS = 8


def points_from_density(density: Tensor, stride: int) -> tuple[np.ndarray, np.ndarray]:
    """Place one point per unit of mass, so that the points agree with the count.

    Local maxima cannot do that where heads lie closer than two cells. Here points start evenly spaced in
    mass along a space-filling curve, and then each moves to the centroid of the mass that is nearest to it.

    Args:
        density: [H, W] people per cell.
        stride: Pixels per cell.

    Returns:
        [N, 2] points in pixels, and [N] scores: the mass within one cell of each point, at most 1.
    """
    count = round(density.sum().item())
    if count == 0:
        return np.empty((0, 2), np.float32), np.empty(0, np.float32)
    fine = F.interpolate(density[None, None], scale_factor=SAMPLES_PER_CELL, mode="bilinear")
    masses = fine[0, 0].cpu().numpy() / SAMPLES_PER_CELL**2
    rows, columns = np.nonzero(masses >= min(NEGLIGIBLE_MASS, masses.max()))
    masses = masses[rows, columns].astype(np.float64)
    samples = (np.column_stack([columns, rows]) + 0.5) * stride / SAMPLES_PER_CELL

    order = np.argsort(_hilbert_index(columns, rows))
    cumulative = masses[order].cumsum()
    points = samples[order[np.searchsorted(cumulative, (np.arange(count) + 0.5) / count * cumulative[-1])]]
    for _ in range(REFINEMENTS):
        distances, owners = scipy.spatial.KDTree(points).query(samples)
        owned = np.bincount(owners, masses, count)[:, None]
        moments = np.column_stack([np.bincount(owners, masses * axis, count) for axis in samples.T])
        points = np.divide(moments, owned, out=points, where=owned > 0)
    scores = np.bincount(owners, masses * (distances <= stride), count).clip(max=1)
    return points.astype(np.float32), scores.astype(np.float32)


def _hilbert_index(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Position along a Hilbert curve, on which neighbours are neighbours in the plane too."""
    index = np.zeros_like(x)
    for level in reversed(range(int(max(x.max(), y.max())).bit_length())):
        right, lower = (x >> level) & 1, (y >> level) & 1
        index = 4 * index + ((3 * right) ^ lower)
        mirror = -(right & (1 - lower))  # all bits set where the quadrant is reflected
        x, y = np.where(lower, x, y ^ mirror), np.where(lower, y, x ^ mirror)
    return index
