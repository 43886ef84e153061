"""Measurements of demur and its peers. Run `python -m benchmarks --help` from a checkout."""
