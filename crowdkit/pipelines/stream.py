"""The one loop over photos and videos: sources give frames, stages add to a result, and sinks keep it."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Generator, Iterable, Sequence
from contextlib import ExitStack, closing
from functools import partial
from pathlib import Path

import numpy as np

from crowdkit.errors import InputError
from crowdkit.io.background import WriteBehind, read_ahead
from crowdkit.structures import Count, Frame

LARGE_MEGAPIXELS = 30  # a larger picture is neither read ahead nor written behind

# Takes a frame and what earlier stages found in it. It may hold state: a source's frames come in order.
Stage = Callable[[Frame, Count], Count]


class UnusableSourceError(InputError):
    """Raised by a source or a stage. The rest of that source is skipped, and the other sources go on."""


class Source(ABC):
    """Where frames come from."""

    path: Path

    @abstractmethod
    def frames(self) -> Generator[Frame, None, None]: ...

    def preloaded(self) -> "Source":
        """A source of the same frames that starts sooner. This runs while the source before it is in use."""
        return self

    def reader_of(self, frame: Frame) -> Callable[[], np.ndarray] | None:
        """A function that gives that frame's pixels again without holding them, if there can be one."""
        return None


class Sink(ABC):
    """Where results go."""

    @abstractmethod
    def write(self, frame: Frame, result: Count) -> None: ...

    def end_source(self) -> None:  # noqa: B027
        """Called after each source, even one that gave no frame or was interrupted."""

    def close(self) -> None:  # noqa: B027
        """Called once, whatever ends the run."""


def stream(
    sources: Iterable[Source],
    stages: Sequence[Stage],
    sinks: Sequence[Sink],
    on_error: Callable[[InputError], None],
) -> Generator[Count, None, None]:
    """Yield each frame's result once the sinks have it. `on_error` is told of each unusable source."""
    with ExitStack() as at_the_end:
        for sink in sinks:
            at_the_end.callback(sink.close)
        for source in at_the_end.enter_context(closing(read_ahead(each.preloaded() for each in sources))):
            with ExitStack() as after_the_source:
                for sink in sinks:
                    after_the_source.callback(sink.end_source)
                try:
                    yield from _results(source, stages, sinks)
                except UnusableSourceError as error:
                    on_error(error)


def _results(source: Source, stages: Sequence[Stage], sinks: Sequence[Sink]) -> Generator[Count, None, None]:
    with closing(source.frames()) as frames:
        for frame in frames:
            result = _nothing_found(source, frame)
            for stage in stages:
                result = stage(frame, result)
            for sink in sinks:
                sink.write(frame, result)
            yield result


def _nothing_found(source: Source, frame: Frame) -> Count:
    return Count(
        count=0,
        points=np.empty((0, 2), np.float32),
        scores=np.empty(0, np.float32),
        source=frame.source,
        size=frame.size,
        frame=None if frame.seconds is None else frame.number,
        seconds=None if frame.seconds is None else round(frame.seconds, 3),
        read_pixels=source.reader_of(frame),
    )


def is_large(frame: Frame) -> bool:
    width, height = frame.size
    return width * height > LARGE_MEGAPIXELS * 1e6


class InBackground(Sink):
    """Runs slow sinks on a second thread, while the next frame is counted."""

    def __init__(self, sinks: Sequence[Sink]) -> None:
        self._sinks = sinks
        self._writer = WriteBehind()
        self._in_turn = False

    def write(self, frame: Frame, result: Count) -> None:
        self._in_turn = is_large(frame)
        self._writer.submit(partial(self._call_each, "write", frame, result))

    def end_source(self) -> None:
        self._writer.follow_with(partial(self._call_each, "end_source"))
        if self._in_turn:
            self._writer.wait()

    def close(self) -> None:
        self._writer.follow_with(partial(self._call_each, "close"))
        self._writer.wait()

    def _call_each(self, method: str, *arguments: object) -> None:
        with ExitStack() as calls:  # one sink's failure leaves no other's file unfinished
            for sink in reversed(self._sinks):
                calls.callback(getattr(sink, method), *arguments)
