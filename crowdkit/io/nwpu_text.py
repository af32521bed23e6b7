"""NWPU-Crowd's text files: a line per image with its id, its number of heads and then the heads."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from crowdkit.io.files import replacing
from crowdkit.io.point_files import ImagePoints
from crowdkit.io.tables import line_error, parse_number, read_lines

PREDICTION_FIELDS = ("x", "y")
TRUTH_FIELDS = ("x", "y", "small radius", "large radius", "size class")


def read_predictions(path: Path | str) -> dict[str, ImagePoints]:
    """Read a localisation submission, `id N x1 y1 ... xN yN`. Decimals are accepted."""
    return _read(Path(path), PREDICTION_FIELDS)


def read_truth(path: Path | str) -> dict[str, ImagePoints]:
    """Read localisation truth: `id N`, then x, y, small radius, large radius and size class of each head."""
    return _read(Path(path), TRUTH_FIELDS)


def write_submissions(
    folder: Path | str, names: Sequence[str], counts: Sequence[float], points: Sequence[np.ndarray]
) -> tuple[Path, Path]:
    """Write the counting and the localisation submission, and return their paths.

    Args:
        folder: An existing folder.
        names: Each image's id or file name.
        counts: Its count, which need not be whole.
        points: Its heads [N,2] in the original pixels. The benchmark takes integers only, so each is written
            as the pixel that holds it.
    """
    counting, localisation = [], []
    for name, count, heads in zip(names, counts, points, strict=True):
        if not (np.isfinite(count) and np.isfinite(heads).all()):
            raise ValueError(f"The prediction for {name} holds NaN or infinity.")
        pixels = np.floor(heads).astype(int).ravel().tolist()
        counting.append(f"{Path(name).stem} {count:.4f}\n")
        localisation.append(" ".join(map(str, [Path(name).stem, len(heads), *pixels])) + "\n")
    paths = Path(folder, "nwpu_counting.txt"), Path(folder, "nwpu_localisation.txt")
    for path, lines in zip(paths, (counting, localisation), strict=True):
        with replacing(path) as file:
            file.write("".join(lines).encode())
    return paths


def _read(path: Path, fields: tuple[str, ...]) -> dict[str, ImagePoints]:
    images: dict[str, ImagePoints] = {}
    for line, text in enumerate(read_lines(path), start=1):
        if not text.strip():
            continue
        name, *words = text.split()
        if name in images:
            raise line_error(path, line, f"image {name} is already on line {images[name].line}.")
        try:
            heads = _parse_heads(words, fields)
        except ValueError as problem:
            raise line_error(path, line, str(problem)) from None
        images[name] = ImagePoints(
            line, heads[:, :2], radii=heads[:, 2:4] if fields == TRUTH_FIELDS else None
        )
    return images


def _parse_heads(words: list[str], fields: tuple[str, ...]) -> np.ndarray:
    """Turn the words after an image's id into [N, fields], or raise a ValueError that says what is wrong."""
    layout = ", ".join(fields)
    numbers = np.fromiter(map(parse_number, words), np.float64)
    if not words or not (numbers[0] >= 0 and numbers[0].is_integer()):
        raise ValueError(
            f"expected an image id, a whole number of heads and each head's {layout}, separated by spaces. "
            "A CSV point file needs the header image,x,y instead."
        )
    if not np.isfinite(numbers).all():
        raise ValueError(
            f"{words[np.isfinite(numbers).argmin()]!r} is not a plain finite number like 1234.5."
        )
    count, values = int(numbers[0]), numbers[1:]
    if len(values) != count * len(fields):
        raise ValueError(
            f"{count} heads need {count * len(fields)} numbers ({layout}) but {len(values)} follow. "
            + _guess_cause(count, len(values))
        )
    heads = values.reshape(count, len(fields))
    if (heads[:, 2:4] < 0).any():
        raise ValueError("a radius is negative.")
    return heads


def _guess_cause(count: int, found: int) -> str:
    if found == 0:
        return "Is this a counting submission? Scoring needs the points."
    for kind, fields in {"predictions": PREDICTION_FIELDS, "truth": TRUTH_FIELDS}.items():
        if found == count * len(fields):
            return f"That is the form of {kind}: are the two files swapped?"
    return "Is the line cut short, or the count wrong?"
