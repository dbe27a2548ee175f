"""Install the sdist, a wheel and the last commit, each into a clean environment outside the
checkout, and run the README's example there. Each of the three compiles the core.

    python tests/check_packages.py PYTHON [PYTHON ...]
"""

import os
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

from test_docs import ROOT, program_of


def check(python, source, folder):
    def run(*command):
        subprocess.run(command, cwd=folder, check=True, env=os.environ | {"MPLBACKEND": "Agg"})

    run(python, "-m", "venv", "--clear", "environment")
    own_python = folder / "environment" / "bin" / "python"
    run(own_python, "-m", "pip", "install", "--quiet", source)
    run(own_python, "-c", program_of(ROOT / "README.md"))
    print(f"{python}: {source} works", flush=True)


def main(pythons):
    for python in pythons:
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            subprocess.run(
                [sys.executable, "-m", "build", "--quiet", "--sdist", "--outdir", folder, ROOT],
                check=True,
            )
            (sdist,) = folder.glob("*.tar.gz")
            subprocess.run(
                [python, "-m", "pip", "wheel", "--quiet", "--no-deps", sdist],
                cwd=folder,
                check=True,
            )
            (wheel,) = folder.glob("*.whl")
            names = zipfile.ZipFile(wheel).namelist()
            for end in (
                "py.typed",
                "_extension.pyi",
                "licenses/LICENSE",
                "eigen/NOTICE",
                "pybind11/LICENSE",
            ):
                assert any(name.endswith(end) for name in names), end
            for source in (wheel, sdist, f"git+{ROOT.as_uri()}"):
                check(python, source, folder)


if __name__ == "__main__":
    main(sys.argv[1:])
