"""Gives every timed command the same start in memory.

A hypervisor may take back each free block of 2 MiB after a few seconds, and its pages then cost
many times as much to touch. Left at that, a command's time would depend on the one before it, and
any that runs for long, as the rivals do, would seem slower than it is.
"""

import contextlib
import mmap
from collections.abc import Iterator

MIB = 1 << 20
GRACE_SECONDS = 2
MOST_LASTING_MIB = 2560  # more would crowd the inputs out of the cache


def touched(mib: int, huge: bool) -> mmap.mmap:
    memory = mmap.mmap(-1, mib * MIB, flags=mmap.MAP_PRIVATE)
    with contextlib.suppress(OSError):
        memory.madvise(mmap.MADV_HUGEPAGE if huge else mmap.MADV_NOHUGEPAGE)
    memory[::mmap.PAGESIZE] = bytes(len(memory) // mmap.PAGESIZE)
    return memory


@contextlib.contextmanager
def ready(mib: int, seconds: float) -> Iterator[None]:
    """Touches and frees so much. For a long run, as much again but for a page in each MiB."""
    must_last = seconds > GRACE_SECONDS and mib <= MOST_LASTING_MIB
    with touched(mib if must_last else 1, huge=False) as lasting:
        with touched(mib, huge=True):
            for start in range(0, len(lasting), MIB):
                lasting.madvise(mmap.MADV_DONTNEED, start, MIB - mmap.PAGESIZE)
        yield
