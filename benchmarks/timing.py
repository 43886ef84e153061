"""CPU time of a call. Peers' environments import this too."""

import time


def cpu_seconds(work, *arguments, **options):
    start = time.process_time()
    work(*arguments, **options)
    return time.process_time() - start


def median_seconds(work, items):
    """The median wall time of `work` on each item."""
    times = []
    for item in items:
        start = time.perf_counter()
        work(item)
        times.append(time.perf_counter() - start)
    return sorted(times)[len(times) // 2]
