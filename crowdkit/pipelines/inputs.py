"""Which files are counted: photos and videos, but not those that an earlier count wrote."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from crowdkit.errors import InputError
from crowdkit.io.files import find_files
from crowdkit.io.images import SUFFIXES
from crowdkit.pipelines.sinks import is_result
from crowdkit.pipelines.sources import ANIMATION_SUFFIXES, VIDEO_SUFFIXES

COUNTED_SUFFIXES = SUFFIXES | ANIMATION_SUFFIXES | VIDEO_SUFFIXES


@dataclass(frozen=True)
class Inputs:
    """The files to count, in order.

    Attributes:
        root: The folder that was given, or else the deepest one that holds all that was given.
        other_files: Those in the folders that are neither photos nor videos, by their suffixes.
        unreadable: The error of each folder that could not be searched.
    """

    files: list[Path]
    root: Path
    other_files: list[Path]
    unreadable: list[InputError]


def find_inputs(paths: Sequence[Path]) -> Inputs:
    """Search the folders among `paths`. A file that is reached twice by one name is counted once."""
    files: dict[str, Path] = {}
    other_files: list[Path] = []
    unreadable: list[InputError] = []
    folders = []
    for path in paths:
        is_folder = os.path.isdir(path)  # noqa: PTH112 - Path.is_dir raises where it may not look
        found = find_files(path, unreadable.append) if is_folder else [path]
        found = [file for file in found if not is_result(file)]
        if is_folder:
            other_files += [file for file in found if file.suffix.lower() not in COUNTED_SUFFIXES]
            found = [file for file in found if file.suffix.lower() in COUNTED_SUFFIXES]
            if not found and not unreadable:
                raise InputError(f"There are no photos (JPEG, PNG, WebP, TIFF, HEIC) or videos in {path}.")
        for file in found:
            files.setdefault(_absolute(file), file)
        folders.append(_absolute(path if is_folder else path.parent))
    if unreadable and not files:
        raise unreadable[0]
    if paths and not files:
        raise InputError(f"{paths[0]} is the result of an earlier count. Give the original.")
    root = Path(os.path.commonpath(folders)) if folders else Path.cwd()
    return Inputs(list(files.values()), root, other_files, unreadable)


def _absolute(path: Path) -> str:
    """Without following links, whose own names are those that the user knows."""
    return os.path.normpath(path.absolute())
