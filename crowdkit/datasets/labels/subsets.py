"""Telling a split from the name of a subset, a folder or a label file."""

import re

_SPLITS = {
    "train": {"train", "training"},
    "val": {"val", "valid", "validation"},
    "test": {"test", "testing"},
}
_FILLERS = {"data", "set", "images", "labels", "annotations", "points"}


def split_named(name: str) -> str:
    """The split that a name such as `Validation`, `test_data` or `instances_train2017` ends with, or ""."""
    words = [word for word in re.findall(r"[a-z]+", name.lower()) if word not in _FILLERS]
    return next((split for split, spellings in _SPLITS.items() if spellings.intersection(words[-1:])), "")
