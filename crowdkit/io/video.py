"""Videos, a frame at a time and as a player shows them."""

from collections import defaultdict
from collections.abc import Generator, Iterator
from fractions import Fraction
from itertools import chain, pairwise
from pathlib import Path
from threading import Event
from typing import NamedTuple, cast

import av
import numpy as np
from av.container import InputContainer, OutputContainer
from av.filter import Graph
from av.video.reformatter import ColorRange, Colorspace

from crowdkit.errors import InputError
from crowdkit.io.background import read_ahead
from crowdkit.io.images import size_of
from crowdkit.io.sampling import Sampler

_ASSUMED_RATE = 25  # frames a second, where a file states none
_LENGTH_TOLERANCE = 0.1  # seconds
_UNKNOWN_AVI_LENGTH = 2**30  # what a recorder writes if it cannot go back to the header
_H264_OPTIONS = {
    "preset": "ultrafast",
    "colorspace": "bt709",
    "color_primaries": "bt709",
    "color_trc": "bt709",
}


class VideoFrame(NamedTuple):
    """One picture of a video.

    Attributes:
        number: Among all the frames, from 0.
        seconds: Its timestamp, from the first frame.
        pixels: [H, W, 3] RGB.
        rate: The video's mean frames a second.
        duration: The video's seconds according to its header, or 0.
    """

    number: int
    seconds: float
    pixels: np.ndarray
    rate: float
    duration: float


def read_frames(path: Path, every: float) -> Generator[VideoFrame, None, None]:
    """The first frame at or after each multiple of `every` seconds, or all for 0, decoded in the background.

    Raises:
        InputError: The file is no video or, after its good frames, it was damaged or cut short.
    """
    unwanted = Event()
    return read_ahead(_read(path, every, unwanted), cancel=unwanted.set)


def _read(path: Path, every: float, unwanted: Event) -> Iterator[VideoFrame]:
    try:
        # With no protocols, a playlist under a video's name cannot lead to other files or to the network.
        options = {"protocol_whitelist": "none"}
        with path.open("rb") as file, av.open(file, "r", options=options) as container:
            if not container.streams.video:
                raise InputError(f"Cannot read the video {path}: it holds no pictures.")
            decoder, sampler = _Decoder(container), Sampler(every)
            before = None
            for number, (now, after) in enumerate(pairwise(chain(decoder.frames(), [None]))):
                if now is None or unwanted.is_set():
                    return
                if now.is_sound and sampler.wants(now.seconds):
                    frame = _deinterlaced(before, now, after) if now.frame.interlaced_frame else now.frame
                    pixels = _as_displayed(frame, decoder.pixel_aspect)
                    yield VideoFrame(number, now.seconds, pixels, decoder.rate, decoder.duration)
                before = now
            decoder.check_complete(path)
    except av.FFmpegError as error:
        raise InputError(f"Cannot read the video {path}: it is damaged, cut short or no video.") from error
    except OSError as error:
        raise InputError(f"Cannot read the video {path}: {error.strerror}") from error


class _Decoded(NamedTuple):
    frame: av.VideoFrame
    seconds: float
    is_sound: bool  # damage spreads from a frame to those after it, until the next key frame


class _Decoder:
    """Decodes what it can of the main video stream, and notes what is wrong with it."""

    def __init__(self, container: InputContainer) -> None:
        self.container = container
        self.format = container.format.name.partition(",")[0]
        self.stream = cast(av.VideoStream, container.streams.best("video") or container.streams.video[0])
        if self.stream.codec_context is not None:
            self.stream.codec_context.thread_type = "AUTO"
        self.rate = float(self.stream.average_rate or self.stream.guessed_rate or _ASSUMED_RATE)
        self.pixel_aspect = float(self.stream.sample_aspect_ratio or 1)
        self.duration = (container.duration or 0) / av.time_base
        self._seconds: float | None = None  # of the latest frame
        self._longest_gap = 1 / self.rate
        self._first_damage: float | None = None
        self._ends: dict[int, float] = defaultdict(float)  # where each stream's packets so far end

    def frames(self) -> Iterator[_Decoded]:
        """A frame whose timestamp is missing, or has jumped back, follows the last at the mean rate."""
        start, is_sound = None, True
        for frame in self._decode():
            if frame is None or frame.is_corrupt:
                is_sound = False
                if self._first_damage is None:
                    self._first_damage = self._seconds or 0
            elif frame.key_frame:
                is_sound = True
            if frame is None:
                continue
            ticks = frame.dts if self.format == "avi" else frame.pts  # AVI stores no presentation times
            stamp = None if ticks is None else float(ticks * self.stream.time_base)
            if self._seconds is None:
                start, self._seconds = stamp, 0.0
            else:
                gap = 0 if stamp is None or start is None else stamp - start - self._seconds
                self._longest_gap = max(self._longest_gap, gap)
                self._seconds = round(self._seconds + (gap if gap > 1e-5 else 1 / self.rate), 6)
            yield _Decoded(frame, self._seconds, is_sound)

    def _decode(self) -> Iterator[av.VideoFrame | None]:
        """None stands for a packet that cannot be decoded."""
        has_begun = False  # a recording of a broadcast starts with frames that refer to earlier ones
        for packet in self.container.demux():
            if (ticks := packet.dts if packet.pts is None else packet.pts) is not None:
                end = float((ticks + (packet.duration or 0)) * packet.time_base)
                self._ends[packet.stream_index] = max(self._ends[packet.stream_index], end)
            if packet.stream is self.stream:
                has_begun |= packet.is_keyframe
                try:
                    yield from self.stream.decode(packet)
                except av.FFmpegError:
                    if has_begun:
                        yield None

    def check_complete(self, path: Path) -> None:
        if self._seconds is None:
            raise InputError(
                f"Cannot read the video {path}: it is damaged, or in a format that FFmpeg lacks."
            )
        reached, stated = self._reached_and_stated_end()
        if reached + self._longest_gap + _LENGTH_TOLERANCE < stated:
            raise InputError(
                f"The video {path} ends after {reached:.1f} of its {stated:.1f} seconds. Is it cut short?"
            )
        if self._first_damage is not None:
            raise InputError(
                f"The video {path} is damaged after {self._first_damage:.1f} seconds. "
                "Its damaged frames were left out."
            )

    def _reached_and_stated_end(self) -> tuple[float, float]:
        stream, reached = self.stream, self._ends[self.stream.index]
        if self.format == "mov":
            return reached, float(((stream.start_time or 0) + (stream.duration or 0)) * stream.time_base)
        if self.format == "avi":  # FFmpeg shortens its duration to fit the file, but not its number of frames
            is_stated = stream.frames < _UNKNOWN_AVI_LENGTH
            return reached, float(stream.frames * stream.time_base) if is_stated else 0
        if self.format in (
            "matroska",
            "flv",
        ):  # they state the length of their longest stream, often the sound
            return max(self._ends.values()), self.duration
        return reached, 0  # FFmpeg estimates the length of the other formats


def _deinterlaced(before: _Decoded | None, now: _Decoded, after: _Decoded | None) -> av.VideoFrame:
    """The frame at the time of its first field. What stands still between its neighbours stays sharp."""

    def layout(frame: av.VideoFrame) -> tuple[int, int, str]:
        return frame.width, frame.height, frame.format.name

    window = [each.frame for each in (before, now, after) if each and layout(each.frame) == layout(now.frame)]
    graph = Graph()
    source = graph.add_buffer(
        width=now.frame.width, height=now.frame.height, format=now.frame.format, time_base=Fraction(1, 1000)
    )
    graph.link_nodes(source, graph.add("bwdif", "mode=send_frame"), graph.add("buffersink")).configure()
    for frame in [*window, None]:
        graph.vpush(frame)
    if window[0] is not now.frame:
        graph.vpull()
    return graph.vpull()


def _as_displayed(frame: av.VideoFrame, pixel_aspect: float) -> np.ndarray:
    """RGB with square pixels, turned and mirrored as the file says."""
    pixels = frame.to_ndarray(width=max(1, round(frame.width * pixel_aspect)), format="rgb24")
    if (matrix := frame.side_data.get("DISPLAYMATRIX")) is not None:
        (x_to_x, x_to_y), (y_to_x, y_to_y) = np.frombuffer(bytes(matrix), np.int32).reshape(3, 3)[:2, :2]
        if abs(x_to_y) > abs(x_to_x):
            pixels, across, down = pixels.swapaxes(0, 1), y_to_x, x_to_y
        else:
            across, down = x_to_x, y_to_y
        pixels = pixels[:: -1 if down < 0 else 1, :: -1 if across < 0 else 1]
    return np.ascontiguousarray(pixels)


class VideoWriter:
    """Writes RGB frames, at the size of the first, as an MP4 of H.264 that browsers play."""

    def __init__(self, path: Path, rate: float) -> None:
        self.path = path
        self.rate = rate
        self._container: OutputContainer | None = None

    def add(self, pixels: np.ndarray) -> None:
        if self._container is None:
            self._container = self._open(*size_of(pixels))
        stream = self._container.streams.video[0]
        frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(pixels), "rgb24").reformat(
            stream.codec_context.width,
            stream.codec_context.height,
            "yuv420p",
            dst_colorspace=Colorspace.ITU709,
            dst_color_range=ColorRange.MPEG,
        )
        self._container.mux(stream.encode(frame))

    def close(self) -> None:
        container, self._container = self._container, None
        if container is not None:
            with container:
                container.mux(container.streams.video[0].encode())

    def _open(self, width: int, height: int) -> OutputContainer:
        # Absolute, or FFmpeg takes "12:30.mp4" for an address. The index goes first, for streaming.
        container = av.open(str(self.path.absolute()), "w", "mp4", options={"movflags": "faststart"})
        stream = container.add_stream("libx264", Fraction(self.rate).limit_denominator(1001), _H264_OPTIONS)
        stream.codec_context.width = width + width % 2  # the colours have half the resolution
        stream.codec_context.height = height + height % 2
        return container
