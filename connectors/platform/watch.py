"""Notices that a file has changed."""

import stat
from pathlib import Path

LOOK_EVERY = 0.25
"""Seconds. Polling follows a ConfigMap's swap of links, and works on network volumes."""
RELOAD_AGAIN_AFTER = 30.0
"""Seconds. What was refused may work later, once a file or topic exists or the broker is back."""


class FileWatch:
    """Reports each change once the file has stayed the same for two looks, so that it is not half written."""

    def __init__(self, path: Path | None) -> None:
        self.path = path
        self._reported = self._seen = self._signature()

    def changed(self) -> bool:
        before, self._seen = self._seen, self._signature()
        if self._seen != before or self._seen == self._reported:
            return False
        self._reported = self._seen
        return True

    def _signature(self) -> tuple[int, ...] | None:
        """None for a missing file, and for a pipe, which cannot be read twice."""
        try:
            found = self.path.stat() if self.path else None
        except OSError:
            return None
        if found is None or stat.S_ISFIFO(found.st_mode):
            return None
        return found.st_ino, found.st_size, found.st_mtime_ns, found.st_ctime_ns
