"""DuckDB, set up to read one local file in little memory."""

import glob
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from monitor.errors import InputError

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

SETTINGS = """
    SET enable_progress_bar = false;
    SET enable_external_file_cache = false;
    SET disable_parquet_prefetching = true;
    SET streaming_buffer_size = '1MB';
"""
"""Left to itself, it reads whole row groups ahead and keeps what it has read."""


@contextmanager
def database(refusal: str) -> Iterator["DuckDBPyConnection"]:
    """Any error becomes `refusal`, with DuckDB's words in place of its braces."""
    import duckdb

    try:
        with duckdb.connect(
            config={"autoinstall_known_extensions": False, "temp_directory": "", "threads": 1}
        ) as connection:
            connection.execute(SETTINGS)
            yield connection
    except duckdb.Error as error:
        raise InputError(refusal.format(str(error).splitlines()[0])) from None


def literal(path: Path) -> str:
    """DuckDB would take the name for a pattern."""
    return glob.escape(str(path.resolve()))
