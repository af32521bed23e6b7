"""Videos, a frame at a time. OpenCV is slow to import, so only code that has a video imports this."""

import math
import os
from collections.abc import Generator, Iterator
from dataclasses import dataclass
from pathlib import Path
from threading import Event
from typing import Any

import cv2
import numpy as np

from crowdkit.errors import InputError
from crowdkit.io.background import read_ahead

_ASSUMED_RATE = 25  # frames a second, where a file states none
_CLOCK_TICK = 1e-3  # seconds; many containers round timestamps to this


@dataclass(frozen=True, eq=False)
class Frame:
    """One picture of a video.

    Attributes:
        index: Among all the frames, from 0.
        seconds: Its timestamp, from the first frame.
        pixels: [H, W, 3] RGB, turned as a player shows it.
        rate: The video's mean frames a second.
        duration: The video's seconds according to its header, or 0.
    """

    index: int
    seconds: float
    pixels: np.ndarray
    rate: float
    duration: float


def read_frames(path: Path, every: float) -> Generator[Frame, None, None]:
    """The first frame at or after each multiple of `every` seconds, or all for 0, decoded in the background.

    Raises:
        InputError: The file is no video or, after its good frames, it ends long before its stated length.
    """
    unwanted = Event()
    return read_ahead(_decode(path, every, unwanted), cancel=unwanted.set)


def _decode(path: Path, every: float, unwanted: Event) -> Iterator[Frame]:
    try:
        path.open("rb").close()  # OpenCV gives no reason
    except OSError as error:
        raise InputError(f"Cannot read the video {path}: {error.strerror}") from error
    capture = cv2.VideoCapture(_name_for_opencv(path), cv2.CAP_FFMPEG)
    try:
        capture.set(cv2.CAP_PROP_ORIENTATION_AUTO, 1)
        rate = stated if (stated := capture.get(cv2.CAP_PROP_FPS)) > 0 else _ASSUMED_RATE
        duration = max(0, capture.get(cv2.CAP_PROP_FRAME_COUNT)) / rate
        index, seconds, due = -1, 0.0, 0.0
        for index, seconds in enumerate(_timestamps(capture, rate)):
            if unwanted.is_set():
                return
            if seconds + _CLOCK_TICK >= due:
                decoded, bgr = capture.retrieve()
                if not decoded:
                    raise InputError(f"Cannot read frame {index} of the video {path}.")
                yield Frame(index, seconds, cv2.cvtColor(bgr, cv2.COLOR_BGR2RGB), rate, duration)
                due = every and every * (math.floor((seconds + _CLOCK_TICK) / every) + 1)
    finally:
        capture.release()
    if index < 0:
        raise InputError(f"Cannot read the video {path}: it is damaged, or in a format that OpenCV lacks.")
    if max(seconds, index / rate) + 1 / rate < 0.9 * duration - 0.5:  # a header's length may be an estimate
        raise InputError(
            f"The video {path} ends after {seconds:.1f} of its {duration:.1f} seconds. Is it cut short?"
        )


def _timestamps(capture: cv2.VideoCapture, rate: float) -> Iterator[float]:
    """Step through the frames. One without a timestamp follows the last at the mean rate."""
    if not capture.grab():
        return
    start, seconds = capture.get(cv2.CAP_PROP_POS_MSEC), 0.0
    yield seconds
    while capture.grab():
        stamp = (capture.get(cv2.CAP_PROP_POS_MSEC) - start) / 1000
        seconds = stamp if stamp > seconds else seconds + 1 / rate
        yield seconds


class VideoWriter:
    """Writes RGB frames as MPEG-4, at the size of the first."""

    def __init__(self, path: Path, rate: float) -> None:
        self.path = path
        self.rate = rate
        self._size = (0, 0)
        self._writer = cv2.VideoWriter()

    def add(self, pixels: np.ndarray) -> None:
        if not self._writer.isOpened():
            height, width = pixels.shape[:2]
            self._size = width + width % 2, height + height % 2  # the codec needs even sides
            codec = cv2.VideoWriter.fourcc(*"mp4v")
            if not self._writer.open(
                _name_for_opencv(self.path), cv2.CAP_FFMPEG, codec, self.rate, self._size
            ):
                raise OSError(f"Cannot write the video {self.path}.")
        self._writer.write(cv2.cvtColor(cv2.resize(pixels, self._size), cv2.COLOR_RGB2BGR))

    def close(self) -> None:
        self._writer.release()


def _name_for_opencv(path: Path) -> Any:
    """Absolute, or FFmpeg takes "12:30.mp4" for a URL; bytes, as text that is not UTF-8 crashes OpenCV."""
    return os.fsencode(path.absolute())
