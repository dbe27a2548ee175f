"""Neither the Python package nor the core has a cycle between its parts."""

import ast
import re
from graphlib import TopologicalSorter
from pathlib import Path

ROOT = Path(__file__).parents[1]


def test_python_imports():
    package, imports = ROOT / "python" / "vorofit", {}
    for file in package.rglob("*.py"):
        imports[file] = set()
        for node in ast.walk(ast.parse(file.read_text("utf-8"))):
            if isinstance(node, ast.ImportFrom) and node.level and node.module:
                target = file.parents[node.level - 1].joinpath(*node.module.split("."))
                imports[file].add(
                    target / "__init__.py" if target.is_dir() else target.with_suffix(".py")
                )
    order = list(TopologicalSorter(imports).static_order())
    assert order.index(package / "inference/__init__.py") < order.index(package / "__init__.py")


def test_core_folders():
    core, includes = ROOT / "cpp" / "vorofit", {}
    for file in core.glob("*/**/*.?pp"):
        folder = file.relative_to(core).parts[0]
        found = re.findall(r'#include "vorofit/(\w+)/', file.read_text("utf-8"))
        includes.setdefault(folder, set()).update(set(found) - {folder})
    TopologicalSorter(includes).prepare()
    assert [folder for folder, used in includes.items() if "solvers" in used] == []
