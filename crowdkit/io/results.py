"""What a counter returns."""

from dataclasses import dataclass, replace

import numpy as np


@dataclass(frozen=True, eq=False)
class Count:
    """The people found in one image.

    Attributes:
        count: A whole number from a point model; the sum of the map from a density model.
        points: [N, 2] head positions (x, y) in the original image's pixels, surest first.
        scores: [N] confidences between 0 and 1.
    """

    count: float
    points: np.ndarray
    scores: np.ndarray

    def above(self, threshold: float) -> "Count":
        """Keep and count the points that score strictly above `threshold`."""
        kept = self.scores > threshold
        return replace(self, count=int(kept.sum()), points=self.points[kept], scores=self.scores[kept])

    def surest(self) -> "Count":
        """Keep as many points as `count` says."""
        kept = round(self.count)
        return replace(self, points=self.points[:kept], scores=self.scores[:kept])
