"""Lines for a terminal or a pipe."""

import json
import logging
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TextIO

from tqdm import tqdm

from crowdkit.io.names import printable
from crowdkit.pipelines.stream import Sink
from crowdkit.structures import Count, Frame
from crowdkit.viz.overlays import clock

_VIDEO_PROGRESS = "{l_bar}{bar}| {n:.0f}/{total:.0f} s of video [{elapsed}<{remaining}]"


def say(text: str, stream: TextIO) -> None:
    """Print one line at once, above any progress bar, whatever the stream's encoding."""
    encoding = stream.encoding or "utf-8"
    tqdm.write(printable(text).encode(encoding, "backslashreplace").decode(encoding), stream)
    stream.flush()


def print_count(result: Count) -> None:
    time = "" if result.seconds is None else f" at {clock(result.seconds)}"
    zones = ", ".join(f"{name}: {count}" for name, count in result.zones.items())
    say(f"{result.count:7.0f}  {result.source}{time}" + (f"  ({zones})" if zones else ""), sys.stdout)


def print_json(result: Count) -> None:
    tqdm.write(json.dumps(result.to_dict()), sys.stdout)
    sys.stdout.flush()


@contextmanager
def printing_notes() -> Iterator[None]:
    """Show on stderr what the library logs."""
    log, handler = logging.getLogger("crowdkit"), _Notes()
    level = log.level
    log.setLevel(logging.INFO)
    log.addHandler(handler)
    try:
        yield
    finally:
        log.removeHandler(handler)
        log.setLevel(level)


class _Notes(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        say(record.getMessage(), sys.stderr)


class Progress(Sink):
    """On a terminal, a bar for the files and one for the video at hand."""

    def __init__(self, files: int) -> None:
        self._total = files
        self._files: tqdm | None = None
        self._video: tqdm | None = None

    def write(self, frame: Frame, result: Count) -> None:
        if frame.seconds is None:
            return
        if self._video is None:
            layout = _VIDEO_PROGRESS if frame.duration else "{n:.0f} s of video [{elapsed}]"
            self._video = tqdm(total=frame.duration, bar_format=layout, leave=False, disable=None)
        self._video.update(min(frame.seconds, frame.duration or frame.seconds) - self._video.n)

    def end_source(self) -> None:
        if self._video is not None:
            self._video.close()
            self._video = None
        if self._files is None:
            hidden = None if self._total > 1 else True
            self._files = tqdm(total=self._total, unit=" files", leave=False, disable=hidden)
        self._files.update()

    def close(self) -> None:
        if self._files is not None:
            self._files.close()
