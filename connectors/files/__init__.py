"""Tables in files and folders: CSV, TSV, Parquet and JSON Lines, also compressed."""

from connectors.files.parts import read_batches
from connectors.files.whole import Table, read_table

__all__ = ["Table", "read_batches", "read_table"]
