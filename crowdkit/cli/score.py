"""Score any method's points against the true heads."""

import argparse
import json
from pathlib import Path


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "predictions",
        type=Path,
        metavar="PREDICTIONS",
        help="a CSV with the columns image,x,y and optionally score, or an NWPU localisation submission",
    )
    parser.add_argument(
        "truth",
        type=Path,
        metavar="TRUTH",
        help="a CSV with the columns image,x,y, or NWPU localisation truth",
    )
    parser.add_argument("--json", action="store_true", help="print one flat JSON object")


def run(args: argparse.Namespace) -> int:
    scores = score_files(args.predictions, args.truth)
    if args.json:
        print(json.dumps(scores))
    else:
        for name, value in scores.items():
            print(f"{name:<22}{value:>12{'d' if isinstance(value, int) else '.4f'}}")
    return 0


def score_files(predictions: Path, truth: Path) -> dict[str, float]:
    """Compute every score that the two files allow; docs/metrics.md defines them."""
    from crowdkit.metrics import score_counts, score_matches, score_nap
    from crowdkit.pipelines.pairing import read_paired

    predicted, true = zip(*read_paired(predictions, truth), strict=True)
    points, heads = [image.points for image in predicted], [image.points for image in true]
    scores = {"images": len(heads), **score_counts(list(map(len, points)), list(map(len, heads)))}

    radii: dict[str, float | list] = {"4px": 4.0, "8px": 8.0}
    if head_radii := [image.radii for image in true if image.radii is not None]:
        radii |= {"small": [both[:, 0] for both in head_radii], "large": [both[:, 1] for both in head_radii]}
    for suffix, radius in radii.items():
        scores |= {f"{name}_{suffix}": value for name, value in score_matches(points, heads, radius).items()}

    if confidences := [image.scores for image in predicted if image.scores is not None]:
        scores |= score_nap(points, confidences, heads)
    return scores
