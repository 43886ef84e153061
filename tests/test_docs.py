"""The manual's links lead somewhere, and its examples run."""

import doctest
import importlib
import os
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import monitor

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def anchors(page):
    headings = re.findall(r"^#+ (.+)$", page.read_text(encoding="utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_a_file_and_a_heading(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"


def test_the_readme_lists_every_page():
    readme = PAGES[0].read_text(encoding="utf-8")
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in readme] == []


def test_the_library_example_runs(capsys):
    page = (ROOT / "docs" / "library.md").read_text(encoding="utf-8")
    exec(re.search(r"```python\n(.*?)```", page, re.DOTALL)[1], {})
    assert "amount: median" in capsys.readouterr().out


def test_the_walkthrough_runs_as_far_as_it_needs_no_servers(tmp_path):
    page = (ROOT / "docs" / "walkthrough.md").read_text(encoding="utf-8")
    script = "".join(re.findall(r"```sh\n(?:pip .*?\n)?(.*?)```", page, re.DOTALL))
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    run = subprocess.run(
        ["sh", "-ec", script], cwd=tmp_path, env=os.environ | {"PATH": path}, capture_output=True, text=True
    )
    assert run.returncode == 0, run.stderr
    assert re.search(r"harmful +\d+% +amount: ", run.stdout)
    assert "(1 critical)" in run.stdout
    assert (tmp_path / "model.demur").exists()


@pytest.mark.parametrize("name", ["Monitor", "Outcomes", "Reference", "Review"])
def test_a_main_class_has_an_example_that_runs(name):
    module = importlib.import_module(getattr(monitor, name).__module__)
    outcome = doctest.testmod(
        module, extraglobs={"np": np, "Monitor": monitor.Monitor, "Reference": monitor.Reference}
    )
    assert (outcome.attempted > 0, outcome.failed) == (True, 0)
