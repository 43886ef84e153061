"""Partitions to one ordered stream."""
