"""The scores of a file of predicted points against a file of true ones."""

import logging
from pathlib import Path

import numpy as np

from crowdkit.metrics import score_counts, score_matches, score_nap
from crowdkit.pipelines.pairing import read_paired

log = logging.getLogger(__name__)


def score_files(predictions: Path, truth: Path, label: str = "") -> dict[str, float]:
    """Compute every score that the two files allow; docs/metrics.md defines them."""
    predicted, true = zip(*read_paired(predictions, truth, label), strict=True)
    points, heads = [image.points for image in predicted], [image.points for image in true]
    scores = {"images": len(heads), **score_counts(list(map(len, points)), list(map(len, heads)))}

    radii: dict[str, float | list] = {"4px": 4.0, "8px": 8.0}
    if head_radii := [image.radii for image in true if image.radii is not None]:
        radii |= {"small": [both[:, 0] for both in head_radii], "large": [both[:, 1] for both in head_radii]}
    for suffix, radius in radii.items():
        scores |= {f"{name}_{suffix}": value for name, value in score_matches(points, heads, radius).items()}

    if confidences := [image.scores for image in predicted if image.scores is not None]:
        if unscored := np.isnan(np.concatenate(confidences)).sum():
            log.warning("nAP is left out, as it ranks points by score and some have none (%d).", unscored)
        else:
            scores |= score_nap(points, confidences, heads)
    return scores
