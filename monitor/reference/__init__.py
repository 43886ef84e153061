"""The fitted reference."""
