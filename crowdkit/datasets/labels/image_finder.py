"""Finding the image that a label file names, which was often written on another computer."""

import os
import re
import unicodedata
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path, PurePosixPath
from urllib.parse import unquote

from crowdkit.datasets.faults import name_some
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
        self.by_spelling: dict[tuple[int, str], list[Path]] = defaultdict(list)
        for image in self.images:
            for key in enumerate(_spellings_on_disk(image)):
                self.by_spelling[key].append(image)

    def find(self, labels: ImageLabels) -> Path:
        name = PurePosixPath(labels.name.replace("\\", "/"))
        if os.path.isfile(as_written := labels.source.parent / name):  # noqa: PTH113 (false for overlong names)
            return as_written
        keys = enumerate(_spellings_in_labels(name.name))
        candidates = next((self.by_spelling[key] for key in keys if key in self.by_spelling), [])
        if name.parent.name and os.path.isdir(as_written.parent):  # noqa: PTH112
            # Its folder is here, so a namesake in another one is another photo.
            candidates = [
                image for image in candidates if as_written.parent.resolve() in image.resolve().parents
            ]
        ranks = {image: (*_rank(image, name, labels), image == self.folder / name) for image in candidates}
        if not ranks:
            raise InputError(
                f"{labels.source} names the image {labels.name}, which is not in {self.folder}. "
                f"If the images are elsewhere, set {option('images', 'FOLDER')}."
            )
        highest = max(ranks.values())
        best = [image for image, rank in ranks.items() if rank == highest]
        if len(best) > 1:
            raise InputError(
                f"{labels.source} names the image {labels.name}, which could be any of {name_some(best)}. "
                f"Move all but one away, or set {option('images', 'FOLDER')}."
            )
        return best[0]


def _spellings_on_disk(image: Path) -> list[str]:
    """A file's name as it is, regardless of case and escapes, as an upload renames it, and without suffix."""
    return [image.name, _plain(image.name), _as_uploaded(image.name), _plain(image.stem)]


def _spellings_in_labels(name: str) -> list[str]:
    """What to compare with each of those."""
    prefix = _UPLOAD_PREFIX.match(name)
    return [name, _plain(name), _as_uploaded(name[prefix.end() :]) if prefix else _plain(name), _plain(name)]


def _as_uploaded(name: str) -> str:
    return re.sub(r"[^-\w.]", "", _plain(name).replace(" ", "_"))


def _plain(name: str) -> str:
    return unicodedata.normalize("NFC", unquote(name, errors="surrogateescape")).casefold()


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
