"""Tables in files: CSV, TSV, Parquet and JSON Lines, also gzipped."""

from connectors.files.formats import read_batches
from connectors.files.whole import Table, read_table

__all__ = ["Table", "read_batches", "read_table"]
