"""Making glibc reuse large blocks instead of returning them to the kernel."""

import ctypes
import platform

TRIM_THRESHOLD, MMAP_MAX = -1, -4  # from malloc.h


def keep_freed_memory() -> None:
    """Make networks faster on a CPU under Linux, where each 4 KB of a new feature map costs a page fault.

    The process then keeps its peak of memory until it ends. This cannot be undone, so crowdkit's commands
    call it and its library functions never do.
    """
    if platform.libc_ver()[0] == "glibc":
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(MMAP_MAX, 0)
        mallopt(TRIM_THRESHOLD, -1)
