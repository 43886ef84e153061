"""`demur replay`."""
