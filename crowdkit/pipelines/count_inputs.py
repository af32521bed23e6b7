"""Which files `crowdkit count` counts: photos and videos, but not those that it wrote itself."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from crowdkit.errors import InputError
from crowdkit.io.images import SUFFIXES, find_images

VIDEO_SUFFIXES = {".mp4", ".m4v", ".mov", ".avi", ".mkv", ".webm", ".mpg", ".mpeg", ".mts", ".ts", ".wmv"}
# Photos that may not open. Trying them gets each one named, where a folder would otherwise lose it unseen.
OTHER_PHOTOS = {".heic", ".heif", ".avif"}
POINTS, DOTS, HEAT, VIDEO, PLOT = ".points.csv", ".dots.jpg", ".heat.jpg", ".dots.mp4", ".plot.png"


@dataclass(frozen=True)
class Inputs:
    """The files to count, in order.

    Attributes:
        root: The folder that was given, or else the deepest one that holds all that was given.
    """

    files: list[Path]
    root: Path

    @property
    def videos(self) -> list[Path]:
        return list(filter(is_video, self.files))


def find_inputs(paths: Sequence[Path]) -> Inputs:
    """Search the folders among `paths`. A file that is reached twice by one name is counted once."""
    files: dict[str, Path] = {}
    folders = []
    for path in paths:
        found = find_images(path, SUFFIXES | OTHER_PHOTOS | VIDEO_SUFFIXES) if path.is_dir() else [path]
        found = [file for file in found if not _is_result(file)]
        if path.is_dir() and not found:
            raise InputError(f"There are no photos (JPEG, PNG, WebP, TIFF) or videos in {path}.")
        for file in found:
            files.setdefault(_absolute(file), file)
        folders.append(_absolute(path if path.is_dir() else path.parent))
    if not files:
        raise InputError(f"{paths[0]} is the result of an earlier count. Give the original.")
    return Inputs(list(files.values()), Path(os.path.commonpath(folders)))


def is_video(path: Path) -> bool:
    return path.suffix.lower() in VIDEO_SUFFIXES


def _is_result(path: Path) -> bool:
    """Points are written before pictures, so a photo that only happens to have such a name has none."""
    return any(
        path.name.endswith(suffix) and path.with_name(path.name.removesuffix(suffix) + POINTS).exists()
        for suffix in (DOTS, HEAT, VIDEO, PLOT)
    )


def _absolute(path: Path) -> str:
    """Without following links, whose own names are those that the user knows."""
    return os.path.normpath(path.absolute())
