"""Files that are whole or absent, and the cache folder."""

import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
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


def remove_partial_files(folder: Path) -> None:
    """Delete what `replacing` left in a folder when its process was killed."""
    for partial in folder.glob(".*.partial"):
        partial.unlink()


def cache_folder(name: str) -> Path:
    """A folder under $CROWDKIT_CACHE, or else under the user's cache folder."""
    folder = Path(os.environ.get("CROWDKIT_CACHE") or user_cache_path("crowdkit")) / name
    folder.mkdir(parents=True, exist_ok=True)
    return folder
