"""What a whole `demur` command costs."""

import os
import resource
import subprocess
import time
from dataclasses import dataclass
from functools import partial

import psutil

from benchmarks.environments import installed

MEGABYTE = 1e6


@dataclass(frozen=True)
class Cost:
    wall: float
    cpu: float
    peak_megabytes: float


def run_demur(*arguments, expect=0, memory_cap=None):
    """`expect` is the exit status. `memory_cap` is in bytes of address space."""
    cap = memory_cap and partial(resource.setrlimit, resource.RLIMIT_AS, (memory_cap, memory_cap))
    command = [installed("") / "bin/demur", *map(str, arguments)]
    start = time.perf_counter()
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, preexec_fn=cap)
    watched, peak = psutil.Process(process.pid), 0
    # The kernel's own peak would include this process's memory, from before the exec.
    while not (ended := os.wait4(process.pid, os.WNOHANG))[0]:
        peak = max(peak, watched.memory_info().rss)
        time.sleep(0.005)
    _, status, usage = ended
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode != expect:
        raise subprocess.CalledProcessError(process.returncode, process.args)
    return Cost(time.perf_counter() - start, usage.ru_utime + usage.ru_stime, peak / MEGABYTE)
