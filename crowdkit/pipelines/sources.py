"""Photos, animations and videos as sources of frames."""

import logging
from abc import abstractmethod
from collections.abc import Callable, Generator, Iterator
from contextlib import closing, suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from weakref import WeakValueDictionary

import numpy as np

from crowdkit.errors import InputError
from crowdkit.io.images import has_more_pictures, megapixels, read_animation, read_image
from crowdkit.io.sampling import Sampler
from crowdkit.pipelines.stream import LARGE_MEGAPIXELS, Source, UnusableSourceError, is_large
from crowdkit.structures import Frame

VIDEO_SUFFIXES = {".mp4", ".m4v", ".mov", ".3gp", ".3g2", ".avi", ".mkv", ".webm", ".flv", ".ogv"}
VIDEO_SUFFIXES |= {".wmv", ".asf", ".mpg", ".mpeg", ".vob", ".ts", ".mts", ".m2ts", ".mxf"}
ANIMATION_SUFFIXES = {".gif", ".webp", ".png", ".apng"}
_ANIMATION_RATE = 10  # frames a second; each frame has a delay of its own

log = logging.getLogger(__name__)
# Frames that something still holds, so that plotting the latest result decodes nothing.
_in_memory: WeakValueDictionary[tuple["FileSource", int], np.ndarray] = WeakValueDictionary()


def source_for(path: Path, every: float) -> "FileSource":
    """`every` is the number of seconds between the frames that a video gives."""
    if path.suffix.lower() in VIDEO_SUFFIXES:
        return Video(path, every)
    with suppress(InputError):  # an unreadable file is reported when its turn comes
        if path.suffix.lower() in ANIMATION_SUFFIXES and has_more_pictures(path):
            return Animation(path, every)
    return Photo(path)


@dataclass(frozen=True, eq=False)
class FileSource(Source):
    """A source that can be read again."""

    path: Path

    def frames(self) -> Generator[Frame, None, None]:
        try:
            yield from self._read()
        except InputError as error:
            raise UnusableSourceError(str(error)) from error

    def reader_of(self, frame: Frame) -> Callable[[], np.ndarray]:
        again = self._reopened()
        _in_memory[again, frame.number] = frame.pixels
        return partial(again.pixels_of, frame.number)

    def pixels_of(self, number: int) -> np.ndarray:
        if (pixels := _in_memory.get((self, number))) is not None:
            return pixels
        with closing(self.frames()) as frames:
            for frame in frames:
                if frame.number == number:
                    return frame.pixels
        raise InputError(f"{self.path} has changed since it was counted: it has no frame {number}.")

    def _reopened(self) -> "FileSource":
        return replace(self, path=self.path.absolute())

    @abstractmethod
    def _read(self) -> Iterator[Frame]: ...


@dataclass(frozen=True, eq=False)
class Photo(FileSource):
    """One frame, which has no time."""

    pixels: np.ndarray | None = None

    def preloaded(self) -> "Photo":
        with suppress(InputError):
            if megapixels(self.path) <= LARGE_MEGAPIXELS:
                return Photo(self.path, read_image(self.path))
        return self

    def _reopened(self) -> "Photo":
        return Photo(self.path.absolute())

    def _read(self) -> Iterator[Frame]:
        frame = Frame(self.path, read_image(self.path) if self.pixels is None else self.pixels)
        if self.path.suffix.lower() in (".tif", ".tiff") and has_more_pictures(self.path):
            log.warning("%s has several pages, and only the first is counted.", self.path)
        if is_large(frame):
            log.info("Counting %.0f megapixels in %s ...", np.prod(frame.size) / 1e6, self.path)
        yield frame


@dataclass(frozen=True, eq=False)
class Video(FileSource):
    """The first frame at or after each multiple of `every` seconds."""

    every: float = 0

    def _read(self) -> Iterator[Frame]:
        from crowdkit.io.video import read_frames  # photos need not wait for this import

        with closing(read_frames(self.path, self.every)) as frames:
            for number, seconds, pixels, rate, duration in frames:
                yield Frame(self.path, pixels, number, seconds, rate, duration)


class Animation(Video):
    """A GIF, WebP or PNG file of several frames."""

    def _read(self) -> Iterator[Frame]:
        sampler = Sampler(self.every)
        for number, (seconds, pixels) in enumerate(read_animation(self.path)):
            if sampler.wants(seconds):
                yield Frame(self.path, pixels, number, seconds, _ANIMATION_RATE)
