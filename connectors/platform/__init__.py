"""Any number of streams in one process, kept in step with their files."""
