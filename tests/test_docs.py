"""Every Python block of the manual runs, a page at a time, and every link leads somewhere.

Run this file to draw the figures of the tutorials again.
"""

import inspect
import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import vorofit as vf

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
DOWNLOAD = "banking77.csv"


def program_of(page):
    return "\n".join(re.findall(r"^```python\n(.*?)^```", page.read_text("utf-8"), re.M | re.S))


def run(page, folder):
    """Returns the figures that it draws, and what it prints."""
    (folder / "page.py").write_text(program := program_of(page), "utf-8")
    if DOWNLOAD in program:
        shutil.copy(Path(os.environ["VOROFIT_REFERENCE_DATA"], "tables", DOWNLOAD), folder)
    result = subprocess.run(
        [sys.executable, "page.py"],
        cwd=folder,
        env=os.environ | {"MPLBACKEND": "Agg"},
        capture_output=True,
        text=True,
    )
    assert result.returncode == 0, result.stderr
    assert "ConvergenceWarning" not in result.stderr
    return list(folder.glob("*.png")), result.stdout


@pytest.mark.parametrize("page", list(filter(program_of, PAGES)), ids=lambda page: page.name)
def test_snippets_run(page, tmp_path, request):
    if DOWNLOAD in program_of(page):
        request.getfixturevalue("reference_data")
    figures, printed = run(page, tmp_path)
    if page.parent.name == "tutorials":
        text = page.read_text("utf-8")
        assert {figure.name for figure in figures} == set(re.findall(r"\]\((\w+\.png)\)", text))
        for output in re.findall(r"^```text\n(.*?)^```", text, re.M | re.S):
            assert output in printed


def test_links():
    links = [
        (page.parent / target).resolve()
        for page in PAGES
        for target in re.findall(r"\]\(([\w./]+)[#)]", page.read_text("utf-8"))
    ]
    assert {page.resolve() for page in PAGES[1:]} <= set(links)
    assert [link for link in links if not link.exists()] == []


def public_objects():
    modules = [vf, vf.datasets, vf.features, vf.plot, vf.voronoi]
    found = {
        f"{each.__name__}.{name}": getattr(each, name) for each in modules for name in each.__all__
    }
    return {name: each for name, each in found.items() if callable(each)}


def listed(documented, section):
    body = re.search(rf"^{section}\n-+\n(.*?)(\n\n|\Z)", inspect.getdoc(documented), re.M | re.S)
    heads = re.findall(r"^\S[^:\n]*", body[1] if body else "", re.M)
    return {name.strip(" *") for head in heads for name in head.split(",")}


@pytest.mark.parametrize("name", public_objects())
def test_the_reference_gives_every_parameter_and_attribute(name):
    documented = public_objects()[name]
    assert f"::: {name}\n" in (ROOT / "docs" / "reference.md").read_text("utf-8")
    if hasattr(documented, "fit"):
        X = pd.DataFrame(np.random.default_rng(0).normal(size=(40, 2)), columns=["a", "b"])
        fitted = vars(documented().fit(X, np.arange(40) % 2))
        assert {key for key in fitted if key[-1] == "_"} <= listed(documented, "Attributes")
    if documented is vf.Summary:
        assert {key for key in documented.__annotations__ if key[0] != "_"} <= listed(
            documented, "Attributes"
        )
    elif documented not in (vf.DivergenceError, vf.voronoi.Diagram):  # which users do not build
        assert set(inspect.signature(documented).parameters) == listed(documented, "Parameters")


if __name__ == "__main__":
    for tutorial in (ROOT / "docs" / "tutorials").glob("*.md"):
        with tempfile.TemporaryDirectory() as scratch:
            drawn, shown = run(tutorial, Path(scratch))
            print(shown)
            for file in drawn:
                shutil.copy(file, tutorial.parent)
