"""Files that are whole or absent, and the cache folder."""

import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain, count
from pathlib import Path
from typing import BinaryIO

from platformdirs import user_cache_path


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """Write a file that takes the place of `path` only once it is complete and on disk."""
    partial = path.with_name(f".{path.name}.{uuid.uuid4().hex}.partial")  # a rename cannot cross disks
    try:
        with partial.open("wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def unused_path(path: Path) -> Path:
    """`path`, or if that is taken the first free one of NAME-2, NAME-3 and so on."""
    candidates = chain([path], (path.with_stem(f"{path.stem}-{number}") for number in count(2)))
    return next(candidate for candidate in candidates if not candidate.exists())


def cache_folder(name: str) -> Path:
    """A folder under $CROWDKIT_CACHE, or else under the user's cache folder."""
    folder = Path(os.environ.get("CROWDKIT_CACHE") or user_cache_path("crowdkit")) / name
    folder.mkdir(parents=True, exist_ok=True)
    return folder
