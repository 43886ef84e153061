"""Settings of the whole process that a long-running sidecar needs."""

import ctypes
import gc
import platform
import sys
from contextlib import suppress

M_TRIM_THRESHOLD, M_MMAP_THRESHOLD, M_ARENA_MAX = -1, -3, -8
"""From glibc's malloc.h."""
MALLOC_OPTIONS = {M_ARENA_MAX: 1, M_MMAP_THRESHOLD: 4 << 20, M_TRIM_THRESHOLD: 32 << 20}
"""Left alone, glibc keeps each thread's peak, and a training's large arrays long after they are freed."""


def tune() -> None:
    """Call once the libraries are imported, and before anything is loaded that may be dropped again."""
    # Full collections would otherwise walk the libraries too, and stall decisions while they do.
    gc.freeze()
    if platform.libc_ver()[0] == "glibc":
        for option, value in MALLOC_OPTIONS.items():
            ctypes.CDLL(None).mallopt(option, value)
    if sys.platform != "win32":
        import resource

        # 32 streams hold over a thousand sockets and pipes, and the usual soft limit is 1,024.
        with suppress(ValueError):  # macOS refuses its own hard limit
            _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
            resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))
