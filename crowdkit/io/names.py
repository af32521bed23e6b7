"""File names, which may hold any bytes, as text and as the names of results."""

import os
import re
from collections import defaultdict
from collections.abc import Collection
from itertools import count
from pathlib import Path

_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\ud800-\udfff]")
_MAX_STEM_BYTES = 150  # fits any file system, with a suffix


def printable(text: str) -> str:
    """Escape control characters and bytes that are not UTF-8."""
    return _UNPRINTABLE.sub(lambda match: ascii(match[0])[1:-1], text)


def unused_path(folder: Path, stem: str, suffix: str) -> Path:
    """A new, empty file."""
    return folder / f"{Stems(folder, [suffix]).take(stem, suffix)}{suffix}"


class Stems:
    """Hands out stems that are free in a folder with every suffix, also among several processes."""

    def __init__(self, folder: Path, suffixes: Collection[str]) -> None:
        self.folder = folder
        self.suffixes = suffixes
        self._given: set[str] = set()
        self._numbers: dict[str, count[int]] = defaultdict(lambda: count(1))

    def take(self, wanted: str, suffix: str) -> str:
        """The first of STEM, STEM-2, STEM-3 and so on that is free. Its file with `suffix` is created."""
        wanted = _UNPRINTABLE.sub("_", wanted).encode()[:_MAX_STEM_BYTES].decode(errors="ignore")
        candidates = (wanted if number == 1 else f"{wanted}-{number}" for number in self._numbers[wanted])
        stem = next(stem for stem in candidates if self._is_free(stem) and self._claim(stem + suffix))
        self._given.add(stem.casefold())  # some file systems ignore letter case
        return stem

    def _is_free(self, stem: str) -> bool:
        paths = (self.folder / f"{stem}{suffix}" for suffix in self.suffixes)
        return stem.casefold() not in self._given and not any(map(os.path.lexists, paths))

    def _claim(self, name: str) -> bool:
        try:
            (self.folder / name).touch(exist_ok=False)
        except FileExistsError:  # another process was quicker
            return False
        return True
