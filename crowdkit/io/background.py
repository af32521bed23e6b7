"""Reading and writing on a second thread, one item at a time, so that memory stays bounded."""

from collections.abc import Callable, Generator, Iterator
from concurrent.futures import Future, ThreadPoolExecutor, wait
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
    """Runs jobs in order while the caller goes on. A job's error is raised by the next `submit` or `wait`."""

    def __init__(self) -> None:
        self._thread = ThreadPoolExecutor(1)
        self._jobs: list[Future[None]] = []

    def submit(self, job: Callable[[], None]) -> None:
        """Wait for the jobs before it, and start it."""
        self.wait()
        self.follow_with(job)

    def follow_with(self, job: Callable[[], None]) -> None:
        """Queue a job that holds little memory, without waiting. It runs even if an earlier one fails."""
        self._jobs.append(self._thread.submit(job))

    def wait(self) -> None:
        wait(self._jobs)  # if this is interrupted, the next call waits again
        jobs, self._jobs = self._jobs, []
        for job in jobs:
            job.result()
