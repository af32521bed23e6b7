"""Telling a split from the name of a subset, a folder or a label file."""

import re
from collections import Counter
from functools import lru_cache
from pathlib import Path, PureWindowsPath

from crowdkit.io.images import SUFFIXES
from crowdkit.io.tables import read_lines

SPLIT_LISTS = ("train.txt", "val.txt", "valid.txt", "test.txt")
_SPLITS = {
    "train": {"train", "training"},
    "val": {"val", "valid", "validation"},
    "test": {"test", "testing"},
}
_FILLERS = {"data", "set", "images", "labels", "annotations", "points"}


@lru_cache(maxsize=4096)
def split_named(name: str) -> str:
    """The split that a name such as `Validation`, `test_data` or `instances_train2017` ends with, or ""."""
    last = _words(name)[-1:]
    return next((split for split, spellings in _SPLITS.items() if spellings.intersection(last)), "")


@lru_cache(maxsize=4096)
def is_split(name: str) -> bool:
    """Whether a name says nothing but its split, as `train_data` does and `gate_train` does not."""
    return len(_words(name)) == 1 and bool(split_named(name))


def _words(name: str) -> list[str]:
    return [word for word in re.findall(r"[a-z]+", name.lower()) if word not in _FILLERS]


def listed_splits(folder: Path) -> dict[str, str]:
    """By an image's stem, the split whose list in this folder names it, if just one does."""
    pairs = {
        (_stem(line.strip()), split_named(path.stem))
        for path in filter(Path.is_file, (folder / name for name in SPLIT_LISTS))
        for line in read_lines(path)
    }
    lists = Counter(stem for stem, _ in pairs)
    return {stem: split for stem, split in pairs if lists[stem] == 1}


def _stem(name: str) -> str:
    path = PureWindowsPath(name)
    return path.stem if path.suffix.lower() in SUFFIXES else path.name
