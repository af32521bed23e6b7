"""Reading and writing on a second thread, one item at a time, so that memory stays bounded."""

from collections.abc import Callable, Generator, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

T = TypeVar("T")


def read_ahead(items: Iterator[T], cancel: Callable[[], None] = lambda: None) -> Generator[T, None, None]:
    """Make each item, none of which is None, while the caller works on the one before.

    Args:
        cancel: Called at the end, to cut short the making of an item that is no longer wanted.
    """
    with ThreadPoolExecutor(1) as thread:
        try:
            coming = thread.submit(next, items, None)
            while (item := coming.result()) is not None:
                coming = thread.submit(next, items, None)
                yield item
        finally:
            cancel()


class WriteBehind:
    """Runs jobs in order while the caller goes on. A job's error is raised by the next call."""

    def __init__(self) -> None:
        self._thread = ThreadPoolExecutor(1)
        self._job: Future[None] | None = None

    def submit(self, job: Callable[[], None]) -> None:
        self.wait()
        self._job = self._thread.submit(job)

    def wait(self) -> None:
        if job := self._job:
            job.exception()  # if this is interrupted, the next call waits again
            self._job = None
            job.result()
