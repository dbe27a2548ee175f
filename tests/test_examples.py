"""The example scripts run, print their results and write their figures."""

import runpy
import sys
from pathlib import Path

import matplotlib.pyplot as plt
import pytest

EXAMPLES = Path(__file__).parents[1] / "examples"


@pytest.mark.parametrize(
    ("script", "n_figures", "results"),
    [
        ("polynomial_descent.py", 3, ["after 1000 steps      6.2691   34.1046    3.9503"]),
        (
            "logistic_voronoi.py",
            28,
            ["[2.75 2.25]", "determinant 42.08", "hexagonal, multinomial: 0.9879", "one-vs-rest: "],
        ),
    ],
)
def test_example(script, n_figures, results, tmp_path, monkeypatch, capsys):
    folder = tmp_path / "new" / "figures"
    monkeypatch.setattr(sys, "argv", [script, str(folder)])
    runpy.run_path(str(EXAMPLES / script), run_name="__main__")
    plt.close("all")
    printed = capsys.readouterr().out
    assert [text for text in [*results, str(folder.resolve())] if text not in printed] == []
    assert len(list(folder.glob("*.png"))) == n_figures
