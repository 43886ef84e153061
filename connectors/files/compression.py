"""Compressed files, known by how they begin."""

import bz2
import gzip
import io
import lzma
import zipfile
import zlib
from collections.abc import Callable
from typing import Any

import zstandard

from monitor.errors import InputError


def _zip_member(file: Any) -> Any:
    archive = zipfile.ZipFile(file)
    names = [name for name in archive.namelist() if not name.startswith("__MACOSX") and name[-1] != "/"]
    if {"[Content_Types].xml", "mimetype"}.intersection(names):
        raise InputError("it is an Excel or OpenDocument workbook. Save the sheet as CSV.")
    if len(names) != 1:
        raise InputError(f"it is a zip archive of {len(names)} files. Unpack it, and name the folder.")
    try:
        return archive.open(names[0])
    except RuntimeError as error:
        raise InputError(f"it is a zip archive that cannot be opened ({error}). Unpack it.") from None


class _Zstandard(io.RawIOBase):
    """The library's own reader takes a truncated file for a whole one."""

    def __init__(self, file: Any) -> None:
        self._file, self._ready = file, memoryview(b"")
        self._frame: Any = None

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        while not self._ready:
            ended = self._frame is None or self._frame.eof
            if not (data := (ended and self._frame and self._frame.unused_data) or self._file.read(1024)):
                if ended:
                    return 0
                raise EOFError("it ends inside a frame")
            self._frame = zstandard.ZstdDecompressor().decompressobj() if ended else self._frame
            self._ready = memoryview(self._frame.decompress(data))
        size = min(len(buffer), len(self._ready))
        buffer[:size], self._ready = self._ready[:size], self._ready[size:]
        return size


COMPRESSIONS: dict[bytes, tuple[str, Callable[[Any], Any]]] = {
    rb"\x1f\x8b": ("gzip", gzip.open),
    rb"BZh\d(1AY|\x17rE)": ("bzip2", bz2.open),
    rb"\xfd7zXZ": ("xz", lzma.open),
    rb"\x28\xb5\x2f\xfd": ("Zstandard", _Zstandard),
    rb"PK(\x03\x04|\x05\x06)": ("zip", _zip_member),
}
DAMAGE = (OSError, EOFError, zlib.error, lzma.LZMAError, zstandard.ZstdError, zipfile.BadZipFile)
