"""Imports run one way, folders stay small, and monitor/ is mathematics that touches nothing."""

import ast
import subprocess
import sys
from collections import Counter
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
SOURCES = sorted((ROOT / "monitor").rglob("*.py"))
# A module belongs to its longest prefix here, and imports only from its own layer and those before it.
LAYERS = [
    *(f"monitor.{name}" for name in ("arrays", "errors", "limits", "settings", "drift", "results")),
    *(f"monitor.{name}" for name in ("performance", "status")),
    *(f"monitor.{name}" for name in ("schema", "inference", "views", "detection", "policy")),
    *(f"monitor.{name}" for name in ("fitting", "risk")),
    *(f"monitor.{name}" for name in ("reference", "c2st", "comparison", "stream", "alerts", "feedback")),
    "monitor.gate",
    "monitor",
    "connectors",
    *(f"connectors.{name}" for name in ("codecs", "files", "replay", "web")),
    *(f"connectors.kafka.{name}" for name in ("clients", "reading", "sidecar", "check")),
    *(f"connectors.{name}" for name in ("platform", "demo", "cli")),
]
MOST_FILES = 16
LIBRARIES = {
    "monitor",
    "dateutil",
    "narwhals",
    "numpy",
    "river",
    "scipy",
    "sklearn",
    "threadpoolctl",
    "msgspec",
}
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


def layer_of(module):
    return max((name for name in LAYERS if f"{module}.".startswith(f"{name}.")), key=len, default=None)


def upward_imports(module, source):
    imported = set()
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            imported |= {alias.name for alias in node.names}
        elif isinstance(node, ast.ImportFrom):
            imported |= {f"{node.module}.{alias.name}" for alias in node.names}
    return imported - {name for name in imported if layer_of(name) not in above(layer_of(module))}


def above(layer):
    return LAYERS[LAYERS.index(layer) + 1 :]


def test_imports_run_one_way():
    found = {}
    for path in (*SOURCES, *(ROOT / "connectors").rglob("*.py")):
        module = ".".join(path.relative_to(ROOT).with_suffix("").parts)
        found[module] = upward_imports(module, path.read_text(encoding="utf-8"))
    assert {module: names for module, names in found.items() if names} == {}


def test_an_upward_import_is_noticed():
    source = "from monitor.stream import learner\nfrom monitor.schema.events import Events"
    assert upward_imports("monitor.views.cells", source) == {"monitor.stream.learner"}


def test_no_folder_is_crowded():
    packages = ("monitor", "connectors", "tests", "benchmarks")
    counts = Counter(path.parent for package in packages for path in (ROOT / package).rglob("*.py"))
    assert {folder: count for folder, count in counts.items() if count > MOST_FILES} == {}


def test_monitor_has_no_worldly_import_or_call():
    assert SOURCES
    found = {path.name: trespasses(path.read_text(encoding="utf-8")) for path in SOURCES}
    assert {name: names for name, names in found.items() if names} == {}


@pytest.mark.parametrize(
    ("source", "culprit"),
    [("from connectors.files import x", "connectors"), ("import os.path", "os"), ("datetime.now()", "now")],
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
