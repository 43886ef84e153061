"""An environment for demur and for each peer, since their requirements conflict."""

import json
import os
import subprocess
import sys
from functools import cache
from pathlib import Path

from benchmarks.figures import RESULTS

ROOT = Path(__file__).parents[1]
REQUIREMENTS = {
    "alibi": ["alibi-detect==0.13.0", "torch==2.9.1"],
    "evidently": ["evidently==0.7.23", "pandas<3"],
    "nannyml": ["nannyml==0.13.1", "statsmodels", "pandas<3"],
    "quix": ["quixstreams==3.28.1"],
}
VARIABLES = {
    "DO_NOT_TRACK": "1",
    "NML_DISABLE_USAGE_LOGGING": "1",
    "PYTHONWARNINGS": "ignore",
    # Without this, alibi-detect's MMD calibration fragments the heap into tens of gigabytes.
    "GLIBC_TUNABLES": "glibc.malloc.tcache_count=0:glibc.malloc.mxfast=0",
}


def python_of(environment):
    """The interpreter of a peer's environment, made on first use. None is demur's own."""
    if environment is None:
        return sys.executable
    folder = RESULTS.resolve() / "environments" / environment
    python, ready = folder / "bin/python", folder / "ready"
    if not ready.exists():
        _create(folder, "--compile-bytecode", *REQUIREMENTS[environment])
        ready.touch()
    return python


@cache
def installed(extra):
    """A fresh environment with demur as a user installs it, and without the development tools.

    river and scikit-learn import pandas and pyarrow where they find them, at a cost of 60 MB.
    """
    folder = RESULTS.resolve() / "environments" / f"demur{extra}"
    package = f"{ROOT}[{extra}]" if extra else ROOT
    options = "--compile-bytecode", "--reinstall-package=demur", f"--constraint={ROOT / 'requirements.lock'}"
    _create(folder, *options, package)
    return folder


def _create(folder, *requirements):
    uv = [sys.executable, "-m", "uv", "--quiet"]
    subprocess.run([*uv, "venv", "--clear", "--python", sys.executable, folder], check=True)
    subprocess.run([*uv, "pip", "install", "--python", folder / "bin/python", *requirements], check=True)


def command(environment, function, *arguments):
    return [python_of(environment), "-m", "benchmarks.peers", function, json.dumps(arguments)]


def call(environment, function, *arguments):
    """Run `module:function` in a process of its own, and return its result."""
    variables = os.environ | (VARIABLES if environment else {})
    output = subprocess.check_output(command(environment, function, *arguments), cwd=ROOT, env=variables)
    return json.loads(output.splitlines()[-1])
