"""`demur check`."""
