"""Measurements of demur and its peers. Run `python -m benchmarks --help` from a checkout."""

import os

# Speeds are per core. Set before numpy loads, and inherited by every process that is measured.
os.environ.setdefault("OMP_NUM_THREADS", "1")
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
