"""Finding images that are the same file, or that look alike.

Look-alikes are a photo and its recompressed, resized or slightly cropped copy, or neighbouring frames of a
video. What changes between them is explained by things moving a little. A fixed camera's frames with other
people in them may differ less in all, but there things appear and vanish.
"""

import hashlib
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import lru_cache
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image
from PIL.JpegImagePlugin import JpegImageFile

from crowdkit.io.images import read_image
from crowdkit.structures import Record

THUMBNAIL_SIDE = 64
LAYOUT_SIDE = 4
CANDIDATES = 5  # an image is compared with this many, those of the nearest layouts

# In 8-bit levels.
BLANK_CONTRAST = 2
MOST_COLOUR_CHANGE = 30

# In units of the image's own contrast, as root mean squares.
MOST_LAYOUT_CHANGE = 0.35
MOST_CHANGE = 0.8
LARGE_CHANGE = 0.2  # near people or a moving camera, which shift things further than far people do
NOISE = 0.2

# How many thumbnail pixels things may move, and the share of the change that may then stay unexplained.
SMALL_MOVEMENT = 1, 0.2
LARGE_MOVEMENT = 2, 0.15


class _Thumbnail(NamedTuple):
    grey: np.ndarray  # [THUMBNAIL_SIDE, THUMBNAIL_SIDE] uint8
    colours: np.ndarray  # [LAYOUT_SIDE, LAYOUT_SIDE, 3] uint8
    mean: float
    contrast: float

    def standardised(self) -> np.ndarray:
        return (self.grey - np.float32(self.mean)) / np.float32(self.contrast)

    def layout(self) -> np.ndarray:
        """The standardised brightness of a few cells, scaled so that a distance is a root mean square."""
        return (self.colours.mean(axis=2) - self.colours.mean()).ravel() / (self.contrast * LAYOUT_SIDE)


def digest(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()[:16]


def find_copies(
    records: list[Record], others: list[Record], *, look_alikes: bool = False
) -> dict[Path, Path]:
    """For each image of `records`, its copy among `others`, or with `look_alikes` one that resembles it."""
    if not records or not others:
        return {}
    ours, theirs = _lengths(records), _lengths(others)
    shared = set(ours.values()) & set(theirs.values())  # only files of equal length are worth reading
    originals = {digest(path): path for path in reversed(theirs) if theirs[path] in shared}
    digests = {path: digest(path) for path in ours if ours[path] in shared}
    copies = {path: originals[key] for path, key in digests.items() if key in originals}
    return _find_look_alikes(list(ours), list(theirs)) | copies if look_alikes else copies


def look_alike_groups(paths: Iterable[Path]) -> list[list[Path]]:
    """The groups of two or more images that look alike, directly or through others, in the order given.

    Blank and unreadable images resemble nothing.
    """
    from scipy.cluster.hierarchy import DisjointSet

    thumbnails = _read_thumbnails(paths)
    files, pictures = list(thumbnails), list(thumbnails.values())
    groups = DisjointSet(range(len(files)))
    for first, second in _candidates_within(pictures):
        if not groups.connected(first, second) and _look_alike(pictures[first], pictures[second]):
            groups.merge(first, second)
    members = sorted(sorted(group) for group in groups.subsets() if len(group) > 1)
    return [[files[index] for index in group] for group in members]


def repeated_images(paths: Iterable[Path]) -> set[Path]:
    """The images to leave out so that no two of the rest look alike. Of two, the earlier stays."""
    thumbnails, repeated = _read_thumbnails(paths), set[Path]()
    while True:  # leaving some out brings further ones among an image's few candidates
        files = [file for file in thumbnails if file not in repeated]
        pictures, known = [thumbnails[file] for file in files], len(repeated)
        for first, second in _candidates_within(pictures):
            both_stay = files[first] not in repeated and files[second] not in repeated
            if both_stay and _look_alike(pictures[first], pictures[second]):
                repeated.add(files[second])
        if len(repeated) == known:
            return repeated


def _lengths(records: list[Record]) -> dict[Path, int]:
    return {path: path.stat().st_size for path in dict.fromkeys(record.path for record in records)}


def _find_look_alikes(paths: list[Path], others: list[Path]) -> dict[Path, Path]:
    ours, theirs = _read_thumbnails(paths), _read_thumbnails(others)
    our_files, their_files, twins = list(ours), list(theirs), dict[Path, Path]()
    for our_index, their_index in _candidates(list(ours.values()), list(theirs.values())):
        path, other = our_files[our_index], their_files[their_index]
        if path not in twins and _look_alike(ours[path], theirs[other]):
            twins[path] = other
    return twins


def _candidates(ours: Sequence[_Thumbnail], theirs: Sequence[_Thumbnail]) -> list[tuple[int, int]]:
    """The indices of each of our images, paired with those of their images that have the nearest layouts."""
    from scipy.spatial import KDTree

    if not ours or not theirs:
        return []
    tree = KDTree([thumbnail.layout() for thumbnail in theirs])
    layouts = [thumbnail.layout() for thumbnail in ours]
    # eps lets the search skip branches that could hold only a slightly nearer neighbour.
    _, nearest = tree.query(layouts, CANDIDATES, eps=1, distance_upper_bound=MOST_LAYOUT_CHANGE)
    found = nearest < len(theirs)
    return list(zip(found.nonzero()[0].tolist(), nearest[found].tolist(), strict=True))


def _candidates_within(thumbnails: Sequence[_Thumbnail]) -> list[tuple[int, int]]:
    """Neighbours in the list count too, since all frames of a fixed camera have much the same layout."""
    pairs = [*_candidates(thumbnails, thumbnails), *pairwise(range(len(thumbnails)))]
    return sorted({(min(pair), max(pair)) for pair in pairs if pair[0] != pair[1]})


def _look_alike(first: _Thumbnail, second: _Thumbnail) -> bool:
    if _root_mean_square(first.colours.astype(np.float32) - second.colours) > MOST_COLOUR_CHANGE:
        return False
    before, after = first.standardised(), second.standardised()
    if (change := _root_mean_square(before - after)) > MOST_CHANGE:
        return False
    reach, share = LARGE_MOVEMENT if change > LARGE_CHANGE else SMALL_MOVEMENT
    unexplained = np.maximum(_unexplained(before, after, reach), _unexplained(after, before, reach))
    return _root_mean_square((unexplained - NOISE).clip(min=0)) <= share * change


def _unexplained(image: np.ndarray, source: np.ndarray, reach: int) -> np.ndarray:
    """How far each pixel lies outside the range of the source's pixels within `reach` of it."""
    import cv2

    window = np.ones((2 * reach + 1, 2 * reach + 1), np.uint8)
    return np.maximum(image - cv2.dilate(source, window), cv2.erode(source, window) - image)


def _root_mean_square(values: np.ndarray) -> float:
    return float(np.vdot(values, values) / values.size) ** 0.5


def _read_thumbnails(paths: Iterable[Path]) -> dict[Path, _Thumbnail]:
    def read(path: Path) -> _Thumbnail | None:
        try:
            status = path.stat()
            return _read_thumbnail(path.absolute(), (status.st_size, status.st_mtime_ns))
        except (OSError, ValueError):
            return None  # whoever needs the image reports it

    files = list(dict.fromkeys(paths))
    with ThreadPoolExecutor(4) as pool:
        thumbnails = zip(files, pool.map(read, files), strict=True)
    return {file: small for file, small in thumbnails if small and small.contrast >= BLANK_CONTRAST}


@lru_cache(maxsize=100_000)  # splitting a dataset asks for each image several times
def _read_thumbnail(path: Path, stamp: tuple[int, int]) -> _Thumbnail:
    small = _read_small(path).resize((THUMBNAIL_SIDE, THUMBNAIL_SIDE), Image.Resampling.BILINEAR)
    grey, colours = np.asarray(small.convert("L")), np.asarray(small.reduce(THUMBNAIL_SIDE // LAYOUT_SIDE))
    return _Thumbnail(grey, colours, float(grey.mean()), float(grey.std()))


def _read_small(path: Path) -> Image.Image:
    """A JPEG can be decoded at a fraction of its size and cost. Other files are read whole."""
    with suppress(SyntaxError), JpegImageFile(path) as image:
        if draft := image.draft("RGB", (2 * THUMBNAIL_SIDE, 2 * THUMBNAIL_SIDE)):
            small = image.resize((THUMBNAIL_SIDE, THUMBNAIL_SIDE), Image.Resampling.BILINEAR, box=draft[1])
            return Image.fromarray(read_image(small))
    return Image.fromarray(read_image(path))
