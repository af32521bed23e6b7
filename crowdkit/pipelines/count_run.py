"""Counting photos and videos one after another, while the next is read and the last is written."""

import sys
from collections.abc import Callable, Generator, Sequence
from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, TextIO

import numpy as np
from tqdm import tqdm

from crowdkit.errors import InputError
from crowdkit.io.background import WriteBehind, read_ahead
from crowdkit.io.images import megapixels, read_image
from crowdkit.io.names import printable
from crowdkit.pipelines.count_folder import Counted, CountFolder
from crowdkit.pipelines.count_inputs import is_video
from crowdkit.pipelines.regions import Zones
from crowdkit.structures import Count

if TYPE_CHECKING:  # photos need neither OpenCV nor Matplotlib, which are slow to import
    from crowdkit.io.video import Frame

LARGE_MEGAPIXELS = 30  # a larger photo is neither read ahead nor written behind
_VIDEO_PROGRESS = "{l_bar}{bar}| {n:.0f}/{total:.0f} s of video [{elapsed}<{remaining}]"


@dataclass(kw_only=True)
class CountRun:
    """Prints each count, and saves the results if there is a `folder`.

    Attributes:
        counter: From [H, W, 3] pixels to what is in them.
        noun: "people" or "objects".
        every: Seconds between the counted frames of a video.
        boxes: Example boxes, which were marked in the photo `boxes_in` or in that video's first frame.
    """

    counter: Callable[[np.ndarray], Count]
    noun: str
    zones: Zones
    every: float
    folder: CountFolder | None
    boxes: Sequence[Sequence[float]]
    boxes_in: Path | None
    unreadable: list[Path] = field(default_factory=list, init=False)
    _writer: WriteBehind = field(default_factory=WriteBehind, init=False)
    _sizes: set[tuple[int, int]] = field(default_factory=set, init=False)

    def count(self, files: Sequence[Path]) -> None:
        """Count all that can be read. Whatever ends the run, the results so far are saved."""
        with ExitStack() as finish:
            if self.folder:
                finish.callback(self.folder.close)
            finish.callback(self._writer.wait)
            loaded = finish.enter_context(closing(read_ahead((file, _preload(file)) for file in files)))
            progress = finish.enter_context(
                tqdm(total=len(files), unit=" files", leave=False, disable=None if len(files) > 1 else True)
            )
            for file, pixels in loaded:
                if is_video(file):
                    self._count_video(file)
                else:
                    self._count_photo(file, pixels)
                progress.update()

    def _count_photo(self, photo: Path, preloaded: np.ndarray | None) -> None:
        try:
            pixels = read_image(photo) if preloaded is None else preloaded
        except InputError as error:
            self._skip(photo, error)
            return
        size = pixels.size / 3e6
        if size > LARGE_MEGAPIXELS:
            say(f"Counting {size:.0f} megapixels in {photo} ...", sys.stderr)
        counted = self._look(photo, pixels, is_first=True)
        if self.folder:
            stem = self.folder.stems.take(photo.stem)
            self._writer.submit(partial(self.folder.write_photo, photo, stem, counted))
            self.folder.add_row(photo, stem, counted)
        _print_count(counted, str(photo))
        if size > LARGE_MEGAPIXELS:
            self._writer.wait()

    def _count_video(self, video: Path) -> None:
        with ExitStack() as finish:
            frames = finish.enter_context(closing(self._readable_frames(video)))
            if (frame := next(frames, None)) is None:
                return
            layout = _VIDEO_PROGRESS if frame.duration else "{n:.0f} s of video [{elapsed}]"
            progress = finish.enter_context(
                tqdm(total=frame.duration, bar_format=layout, leave=False, disable=None)
            )
            if self.folder:
                from crowdkit.pipelines.count_video import VideoResults

                stem = self.folder.stems.take(video.stem)
                # True speed, or a time-lapse where that would be under a frame a second.
                rate = 1 / min(max(self.every, 1 / frame.rate), 1)
                results = VideoResults(self.folder.path, stem, rate, self.noun)
                finish.callback(results.close)
                finish.callback(self._writer.wait)
            while frame:
                counted = self._look(video, frame.pixels, is_first=frame.index == 0)
                clock = _clock(frame.seconds)
                if self.folder:
                    self._writer.submit(partial(results.add, frame, counted, clock))
                    self.folder.add_row(
                        video, stem, counted, frame=frame.index, seconds=round(frame.seconds, 3)
                    )
                _print_count(counted, f"{video} at {clock}")
                progress.update(min(frame.seconds, frame.duration or frame.seconds) - progress.n)
                frame = next(frames, None)

    def _readable_frames(self, video: Path) -> Generator["Frame", None, None]:
        from crowdkit.io.video import read_frames

        try:
            yield from read_frames(video, self.every)
        except InputError as error:
            self._skip(video, error)

    def _look(self, file: Path, pixels: np.ndarray, *, is_first: bool) -> Counted:
        height, width = pixels.shape[:2]
        size = width, height
        if size not in self._sizes and (misfit := self.zones.misfit(size)):
            say(f"Warning: {file} is {width} x {height} pixels, and {misfit}.", sys.stderr)
        self._sizes.add(size)
        found = self.counter(pixels)
        boxes = self.boxes if is_first and self.boxes_in and file.samefile(self.boxes_in) else ()
        return Counted(pixels, found, self.noun, self.zones, self.zones.count(found.points, size), boxes)

    def _skip(self, file: Path, error: InputError) -> None:
        self.unreadable.append(file)
        say(str(error), sys.stderr)


def say(text: str, stream: TextIO) -> None:
    """Print one line at once, above any progress bar, whatever the stream's encoding."""
    encoding = stream.encoding or "utf-8"
    tqdm.write(printable(text).encode(encoding, "backslashreplace").decode(encoding), stream)
    stream.flush()


def _print_count(counted: Counted, source: str) -> None:
    zones = ", ".join(f"{name}: {count}" for name, count in counted.in_zones.items())
    say(f"{counted.found.count:7.0f}  {source}" + (zones and f"  ({zones})"), sys.stdout)


def _preload(file: Path) -> np.ndarray | None:
    """The pixels of a photo that is not large. An unreadable one is reported when its turn comes."""
    with suppress(InputError):
        if not is_video(file) and megapixels(file) <= LARGE_MEGAPIXELS:
            return read_image(file)
    return None


def _clock(seconds: float) -> str:
    minutes, hundredths = divmod(round(seconds * 100), 6000)
    return f"{minutes // 60}:{minutes % 60:02}:{hundredths / 100:05.2f}"
