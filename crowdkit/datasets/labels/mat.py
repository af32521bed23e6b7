"""A MATLAB file of points per image, as in the benchmarks: `GT_NAME.mat`, `NAME_ann.mat`, `NAME.mat`."""

from pathlib import Path

from crowdkit.datasets.head_labels import read_heads
from crowdkit.datasets.labels.shapes import ImageLabels

SUFFIXES = (".mat",)


def recognises(content: bytes) -> bool:
    return True  # the suffix says all that can be said before reading


def read(path: Path) -> list[ImageLabels]:
    name = path.stem.removeprefix("GT_").removesuffix("_ann")
    labels = ImageLabels(path, name, finished=True, may_ignore_exif=True, other_name=path.stem)
    for x, y in read_heads(path).tolist():
        labels.add_point("", x, y)
    return [labels]
