"""scikit-learn's own installed tests of its three classes, with vorofit's in their place.

A test may fail only for a difference that docs/migrating.md lists.
"""

import importlib
import sys
from pathlib import Path

import pytest
import sklearn
from sklearn import linear_model

import vorofit as vf

# The topic on that page, and the tests that meet it.
DIFFERENCES = {}


class Swap:
    def pytest_configure(self):
        for name in ("LinearRegression", "LogisticRegression", "LogisticRegressionCV"):
            home = importlib.import_module(getattr(linear_model, name).__module__)
            ours = getattr(vf, name)
            setattr(home, name, ours)
            setattr(linear_model, name, ours)

    def pytest_collection_modifyitems(self, items):
        topics = {
            f"test_{test}": topic for topic, tests in DIFFERENCES.items() for test in tests.split()
        }
        for item in items:
            if topic := topics.get(item.originalname):
                item.add_marker(pytest.mark.xfail(reason=topic))


if __name__ == "__main__":
    page = (Path(__file__).parents[1] / "docs" / "migrating.md").read_text("utf-8")
    assert [topic for topic in DIFFERENCES if f"| {topic}" not in page] == []
    package = Path(sklearn.__file__).parent
    tests = package / "linear_model" / "tests"
    options = [
        "-q",
        "-p",
        "no:cacheprovider",
        "-c",
        "/dev/null",
        f"--rootdir={package}",
        f"--confcutdir={package}",
    ]
    files = [str(tests / "test_logistic.py"), str(tests / "test_base.py")]
    sys.exit(pytest.main([*options, *files, *sys.argv[1:]], plugins=[Swap()]))
