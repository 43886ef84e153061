"""monitor/ is mathematics alone: it imports nothing that touches the world, and touches nothing itself."""

import ast
import subprocess
import sys
from pathlib import Path

import pytest

SOURCES = sorted((Path(__file__).parents[1] / "monitor").rglob("*.py"))
LIBRARIES = {"monitor", "narwhals", "numpy", "river", "scipy", "sklearn", "threadpoolctl", "msgspec"}
WORLDLY_MODULES = {
    *("asyncio", "concurrent", "multiprocessing", "subprocess", "threading", "signal"),
    *("http", "socket", "ssl", "urllib", "logging", "os", "pathlib", "pickle", "shutil", "tempfile"),
    *("random", "secrets", "time", "uuid"),
}
WORLDLY_CALLS = {"input", "open", "print", "now", "today", "utcnow", "load", "save", "savez", "tofile"}


def trespasses(source):
    allowed = LIBRARIES | (sys.stdlib_module_names - WORLDLY_MODULES)
    modules, calls = set(), set()
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            modules |= {alias.name for alias in node.names}
        elif isinstance(node, ast.ImportFrom) and not node.level:
            modules.add(node.module)
        elif isinstance(node, ast.Call):
            calls.add(getattr(node.func, "id", None) or getattr(node.func, "attr", None))
    return {module.split(".")[0] for module in modules} - allowed | calls & WORLDLY_CALLS


def test_monitor_has_no_worldly_import_or_call():
    assert SOURCES
    found = {path.name: trespasses(path.read_text(encoding="utf-8")) for path in SOURCES}
    assert {name: names for name, names in found.items() if names} == {}


@pytest.mark.parametrize(
    ("source", "culprit"),
    [("from connectors.tables import x", "connectors"), ("import os.path", "os"), ("datetime.now()", "now")],
)
def test_a_trespass_is_noticed(source, culprit):
    assert trespasses(source) == {culprit}


AUDITED_RUN = """
import sys, threading
import numpy as np
from monitor import Monitor, Reference

def work():
    rng = np.random.default_rng(0)
    gate = Monitor(Reference.fit({"a": rng.normal(size=3000), "b": rng.normal(size=3000)}))
    gate.decide({"a": rng.normal(2, size=3000), "b": rng.normal(size=3000)})
    assert gate.status().drift_active

work()  # Lets the libraries finish their late imports.
touched = []
sys.addaudithook(lambda event, details: event.startswith(("open", "socket.", "subprocess.", "_thread.start"))
                 and touched.append((event, details)))
work()
assert not touched, touched
assert "connectors" not in sys.modules
"""


def test_monitoring_opens_no_file_socket_or_thread():
    run = subprocess.run([sys.executable, "-c", AUDITED_RUN], capture_output=True, text=True)
    assert run.returncode == 0, run.stderr
