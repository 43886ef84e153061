"""Settings of the whole process that many streams need."""

import ctypes
import gc
import platform
import sys
from contextlib import suppress

M_ARENA_MAX = -8
"""From glibc's malloc.h."""


def tune() -> None:
    """Call once the libraries are imported, and before anything is loaded that may be dropped again."""
    # Full collections would otherwise walk the libraries too, and stall decisions while they do.
    gc.freeze()
    if sys.platform != "win32":
        import resource

        # 32 streams hold over a thousand sockets and pipes, and the usual soft limit is 1,024.
        with suppress(ValueError):  # macOS refuses its own hard limit
            _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
            resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))


def share_one_heap() -> None:
    """As MALLOC_ARENA_MAX=1. Streams compute in turn, yet glibc would keep a heap for each one's peak."""
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).mallopt(M_ARENA_MAX, 1)
