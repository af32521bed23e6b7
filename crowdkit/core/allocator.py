"""Making glibc reuse large blocks instead of returning them to the kernel."""

import ctypes
import platform
import weakref

TRIM_THRESHOLD, MMAP_MAX = -1, -4  # from malloc.h
BLOCK_BYTES = 2**25 - 2**16  # glibc raises its threshold for mmap only for blocks under 32 MB
RESERVE_BLOCKS = 24


def keep_freed_memory() -> None:
    """Make networks faster on a CPU under Linux, where each 4 KB of a new feature map costs a page fault.

    The process then keeps its peak of memory until it ends. This cannot be undone, so crowdkit's commands
    call it and its library functions never do.
    """
    if platform.libc_ver()[0] == "glibc":
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(MMAP_MAX, 0)
        mallopt(TRIM_THRESHOLD, -1)


def reserve_memory(owner: object) -> None:
    """Keep a gap of 768 MB in glibc's heap for as long as `owner` lives. It changes no setting.

    malloc looks for a gap before it maps new pages, so feature maps reuse this one without page faults.
    Only the part of it that has been used takes up memory.
    """
    if platform.libc_ver()[0] != "glibc":
        return
    libc = ctypes.CDLL(None)
    libc.malloc.restype, libc.free.argtypes = ctypes.c_void_p, [ctypes.c_void_p]
    libc.free(libc.malloc(BLOCK_BYTES))  # from now on, blocks of this size come from the heap
    *below, top = sorted(libc.malloc(BLOCK_BYTES) or 0 for _ in range(RESERVE_BLOCKS + 1))
    for block in below:  # the heap shrinks only from its top, so these become the gap
        libc.free(block)

    def release() -> None:
        libc.free(top)
        libc.malloc_trim(0)

    weakref.finalize(owner, release).atexit = False
