"""Bytes to events, and decisions to bytes."""
