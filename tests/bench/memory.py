"""Gives every timed command the same start in memory.

A hypervisor may take back each free block of 2 MiB after a few seconds, and its pages then cost
many times as much to touch. Left at that, a command's time would depend on the one before it.
"""

import contextlib
import mmap

MIB = 1 << 20


def make_ready(mib: int) -> None:
    """Touches so much, and frees it."""
    with mmap.mmap(-1, mib * MIB, flags=mmap.MAP_PRIVATE) as memory:
        with contextlib.suppress(OSError):
            memory.madvise(mmap.MADV_HUGEPAGE)
        memory[::mmap.PAGESIZE] = bytes(len(memory) // mmap.PAGESIZE)
