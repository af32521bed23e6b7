"""Making glibc reuse large blocks instead of returning them to the kernel.

Otherwise a network takes a page fault for each 4 KB of its feature maps, a third of its time on a CPU.
"""

import ctypes
import platform
from collections.abc import Iterator
from contextlib import contextmanager

TRIM_THRESHOLD, MMAP_THRESHOLD, MMAP_MAX = -1, -3, -4  # from malloc.h
USUAL_MMAP_MAX, HIGHEST_MMAP_THRESHOLD = 2**16, 2**25
KEPT_IN_A_HOST = 2**29  # bytes

_mallopt = ctypes.CDLL(None).mallopt if platform.libc_ver()[0] == "glibc" else lambda option, value: 0
_always = False


def keep_freed_memory() -> None:
    """For the rest of the process, and without limit. crowdkit's own commands call this."""
    global _always
    _always = True
    _mallopt(MMAP_MAX, 0)
    _mallopt(TRIM_THRESHOLD, -1)


@contextmanager
def reusing_memory() -> Iterator[None]:
    """For a prediction inside another program, whose own large blocks go back to the kernel as before."""
    if _always:
        yield
        return
    _mallopt(MMAP_THRESHOLD, HIGHEST_MMAP_THRESHOLD)  # any setting stops glibc from raising it by itself
    _mallopt(TRIM_THRESHOLD, KEPT_IN_A_HOST)
    _mallopt(MMAP_MAX, 0)
    try:
        yield
    finally:
        _mallopt(MMAP_MAX, USUAL_MMAP_MAX)
