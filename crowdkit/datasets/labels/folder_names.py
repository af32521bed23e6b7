"""Telling from their folders whether two paths with one file name can be the same photo."""

import re
import unicodedata
from collections.abc import Iterable
from functools import lru_cache
from urllib.parse import unquote

from crowdkit.datasets.labels.subsets import is_split, split_named

_OF_LABELS = re.compile(r"annotations?|labels?|jsons?|xmls?|mats?|ground[-_ ]?truths?|gt", re.IGNORECASE)
_OF_IMAGES = re.compile(
    r"(jpeg)?images?|imgs?|photos?|pics?|pictures?|frames|data(set)?|\.{0,2}", re.IGNORECASE
)


def is_label_folder(name: str) -> bool:
    return bool(_OF_LABELS.fullmatch(name))


@lru_cache(maxsize=4096)
def is_generic(name: str) -> bool:
    """Whether a folder's name says what kind of file it holds, and nothing of which photos."""
    return is_label_folder(name) or bool(_OF_IMAGES.fullmatch(name))


def plain(name: str) -> str:
    """A name regardless of letter case, URL escapes and how its accents are encoded."""
    return unicodedata.normalize("NFC", unquote(name, errors="surrogateescape")).casefold()


def telling_folders(folders: Iterable[str]) -> list[str]:
    """Those that tell photos apart, as `cam2` and `train` do and `images` does not, in one spelling."""
    return [split_named(name) if is_split(name) else plain(name) for name in folders if not is_generic(name)]


def folders_agree(first: list[str], second: list[str], *, from_elsewhere: bool) -> bool:
    """Whether one list of `telling_folders` only adds to the other.

    Args:
        from_elsewhere: Whether either is a full path, of which just the last folder may have been copied.
    """
    if not (any(map(is_split, first)) and any(map(is_split, second))):  # sorted into splits later
        first, second = ([name for name in names if not is_split(name)] for names in (first, second))
    return {*first} <= {*second} or {*second} <= {*first} or (from_elsewhere and first[-1] == second[-1])


def is_full_path(name: str) -> bool:
    return bool(re.match(r"[/\\]|\w+:", name))
