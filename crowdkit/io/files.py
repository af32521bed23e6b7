"""Finding files, writing them whole or not at all, and the cache folder."""

import errno
import os
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from platformdirs import user_cache_path

from crowdkit.errors import InputError

_SYSTEM_FOLDERS = {"lost+found", "System Volume Information", "$RECYCLE.BIN"}


def list_files(folder: Path) -> list[Path]:
    """The files directly in `folder` that are not hidden, with IMG_2 before IMG_10."""
    return _contents(folder)[0]


def find_files(root: Path, on_error: Callable[[InputError], None] | None = None) -> list[Path]:
    """The files in `root` and in the folders below it, except hidden ones. Links are followed.

    Args:
        on_error: Is told of each folder that cannot be read. Without it, such a folder raises InputError.
    """
    found, visited = [], set()
    waiting = [root] if root.is_dir() else []
    while waiting:
        folder = waiting.pop()
        if (real := os.path.realpath(folder)) in visited:
            continue
        visited.add(real)
        try:
            files, subfolders = _contents(folder)
        except OSError as error:
            problem = InputError(f"Cannot read the folder {folder}: {error.strerror}")
            if on_error is None:
                raise problem from error
            on_error(problem)
        else:
            found += files
            waiting += reversed(subfolders)
    return found


def _contents(folder: Path) -> tuple[list[Path], list[Path]]:
    """Its files and its folders. A link to something missing is a file, so that its reader reports it."""
    files, folders = [], []
    with os.scandir(folder) as entries:
        for entry in entries:
            if entry.name.startswith(".") or entry.name in _SYSTEM_FOLDERS:
                continue
            path = folder / entry.name
            try:
                if entry.is_dir():
                    folders.append(path)
                elif entry.is_file() or not path.exists():
                    files.append(path)
            except OSError as error:
                if error.errno != errno.ELOOP:  # a link that points to itself stands for nothing
                    files.append(path)
    return sorted(files, key=lambda path: (len(path.stem), path.name)), sorted(folders)


def check_replaceable(path: Path, overwrite: bool) -> None:
    """For a command's --out."""
    if path.exists() and not overwrite:
        raise InputError(f"{path} exists already. Choose another --out, or add --overwrite.")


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
