"""Finding the image that a label file names, which was often written on another computer."""

import os
import re
from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path, PurePosixPath
from urllib.parse import unquote

from crowdkit.datasets.faults import name_some
from crowdkit.datasets.labels.folder_names import folders_agree, is_full_path, plain, telling_folders
from crowdkit.datasets.labels.formats import option
from crowdkit.datasets.labels.shapes import ImageLabels
from crowdkit.datasets.labels.subsets import split_named
from crowdkit.errors import InputError
from crowdkit.io.images import find_images

_UPLOAD_PREFIX = re.compile(r"^[0-9a-f]{8}-")  # Label Studio's


class ImageFinder:
    """Looks where a name points and, failing that, for that file name anywhere below a folder.

    The folder and the label files have absolute paths.
    """

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.images = find_images(folder)

    @cached_property
    def _by_spelling(self) -> dict[tuple[int, str], list[Path]]:
        images = defaultdict(list)
        for image in self.images:
            for key in enumerate(_spellings_on_disk(image)):
                images[key].append(image)
        return images

    @cached_property
    def _image_folders(self) -> set[str]:
        folders = {image.parent for image in self.images}
        return {name for folder in folders for name in _folders_between(self.folder, folder)}

    def find(self, labels: ImageLabels) -> Path:
        name = PurePosixPath(labels.name.replace("\\", "/"))
        if os.path.isfile(as_written := labels.source.parent / name):  # noqa: PTH113 (false for overlong names)
            return as_written
        namesakes = self._named(name.name) or self._named(labels.other_name)
        candidates = [image for image in namesakes if self._can_be(image, name, labels)]
        if not candidates:
            other = f" ({namesakes[0]} is in another folder, so it may be another photo)" if namesakes else ""
            raise InputError(
                f"{labels.source} names the image {labels.name}, which is not in {self.folder}{other}. "
                f"If the images are elsewhere or their folder was renamed, set {option('images', 'FOLDER')}."
            )
        ranks = {image: (*_rank(image, name, labels), image == self.folder / name) for image in candidates}
        highest = max(ranks.values())
        best = [image for image, rank in ranks.items() if rank == highest]
        if len(best) > 1:
            raise InputError(
                f"{labels.source} names the image {labels.name}, which could be any of {name_some(best)}. "
                f"Move all but one away, or set {option('images', 'FOLDER')}."
            )
        return best[0]

    def _named(self, name: str) -> list[Path]:
        keys = enumerate(_spellings_in_labels(name))
        return next((self._by_spelling[key] for key in keys if key in self._by_spelling), [])

    def _can_be(self, image: Path, name: PurePosixPath, labels: ImageLabels) -> bool:
        """Whether an image with the right file name has no folder that contradicts the label's."""
        home = labels.source.parent
        if name.parent.name and os.path.isdir(named_folder := home / name.parent):  # noqa: PTH112
            return Path(os.path.realpath(image)).is_relative_to(os.path.realpath(named_folder))
        written = [] if _UPLOAD_PREFIX.match(name.name) else telling_folders(name.parent.parts)
        top = home if image.is_relative_to(home) and home.is_relative_to(self.folder) else self.folder
        found = _folders_between(top, image.parent)
        # A label file in cam2/ speaks of the photos in a folder cam2, if there is one.
        around = [] if image.is_relative_to(home) else _folders_between(self.folder, home)
        around = [folder for folder in around if folder in self._image_folders]
        subset = [split] if (split := split_named(labels.subset)) else []
        return all(
            folders_agree(folders, found, from_elsewhere=is_full_path(labels.name))
            for folders in (written, around, subset)
        )


def _folders_between(top: Path, folder: Path) -> list[str]:
    return telling_folders(folder.relative_to(top).parts) if folder.is_relative_to(top) else []


def _spellings_on_disk(image: Path) -> list[str]:
    """A file's name as it is, regardless of case and escapes, as an upload renames it, and without suffix."""
    return [image.name, plain(image.name), _as_uploaded(image.name), plain(image.stem)]


def _spellings_in_labels(name: str) -> list[str]:
    """What to compare with each of those."""
    prefix = _UPLOAD_PREFIX.match(name)
    return [name, plain(name), _as_uploaded(name[prefix.end() :]) if prefix else plain(name), plain(name)]


def _as_uploaded(name: str) -> str:
    return re.sub(r"[^-\w.]", "", plain(name).replace(" ", "_"))


def _rank(image: Path, name: PurePosixPath, labels: ImageLabels) -> tuple[int, bool, int]:
    """How much of the name's folders an image has, whether it is in the subset, and how near the labels."""
    folders = image.parent.parts
    subset = labels.subset or labels.source.stem
    return (
        _common_length(folders[::-1], [unquote(part) for part in name.parent.parts[::-1]]),
        any((split_named(part) or part) == (split_named(subset) or subset) for part in folders[-2:]),
        _common_length(folders, labels.source.parent.parts),
    )


def _common_length(first: Sequence[str], second: Sequence[str]) -> int:
    differences = (
        place for place, (one, other) in enumerate(zip(first, second, strict=False)) if one != other
    )
    return next(differences, min(len(first), len(second)))
