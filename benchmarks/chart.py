"""Draw the headline ratios of a run.

python -m pytest benchmarks --results=results.json
python benchmarks/chart.py results.json speed.svg
"""

import argparse
import json
import re
from pathlib import Path

from matplotlib.figure import Figure

HEADLINES = {
    "descent: 50 x 3, 1000 steps": "Gradient descent, 50 x 3",
    "descent: 1M x 3, 200 steps": "Gradient descent, 1M x 3",
    "mesh: 1000 x 1000, 12 classes": "Decision regions, 1000 x 1000 mesh",
    "predict: 500k x 50, 2 classes": "Prediction, 500k x 50",
    "predict: one row of 50, 2 classes": "Prediction, one row",
    "logistic: tall": "Logistic regression, 500k x 50",
    "logistic: multiclass": "Logistic regression, 50k x 100, 10 classes",
    "logistic: text-like": "Logistic regression, sparse 50k x 50k",
    "many classes: banking77, C = 10": "Sentence embeddings, 10k x 384, 77 classes",
    "many classes: banking77, 8 rows a class": "Few-shot embeddings, 616 x 384, 77 classes",
    "many classes: MNIST sample": "Images, 5000 x 784, 10 classes",
    "many classes: banking77 tf-idf, C = 10": "Text, sparse 10k x 24k, 77 classes",
    "cross-validation: 20k x 50, 10 C x 5 folds": "Cross-validation, 20k x 50",
    "least squares: 1M x 20": "Least squares, 1M x 20",
    "polynomial: 1M points, degree 8": "Polynomial of degree 8, 1M points",
    "Dask: 1M x 30 in 8 chunks, unpenalised": "Logistic regression on Dask, 1M x 30",
}
BLUE, GREY = "#2b6cb0", "#666666"


def peer_name(peer):
    """The peer without its settings; a bare solver name is one of scikit-learn's."""
    name = peer.split(",")[0]
    return re.sub(r"^(newton-.*|lbfgs|liblinear|saga)$", r"scikit-learn \1", name)


def draw(results):
    results = sorted(results, key=lambda result: result["ratio"])
    ratios = [result["ratio"] for result in results]
    figure = Figure(figsize=(9, 0.9 + 0.33 * len(results)), layout="constrained")
    axes = figure.subplots()
    # Bars start at 1, so that a loss points left.
    labels = [HEADLINES[result["case"]] for result in results]
    axes.barh(labels, [ratio - 1 for ratio in ratios], left=1, height=0.62, color=BLUE)
    for row, (ratio, result) in enumerate(zip(ratios, results, strict=True)):
        text = f"{ratio:.{0 if ratio >= 10 else 1}f}x"
        beside = {"textcoords": "offset points", "xytext": (5, 0), "va": "center"}
        number = axes.annotate(text, (max(ratio, 1), row), weight="bold", **beside)
        peer = peer_name(result["peer"])
        axes.annotate(peer, (1, 0.5), xycoords=number, color=GREY, size="small", **beside)
    axes.set(xscale="log", xlim=(min(1, 0.9 * ratios[0]), 4 * max(ratios[-1], 3)))
    axes.set_xlabel("times faster than the fastest peer, at the same accuracy", color=GREY)
    axes.xaxis.set_major_formatter("{x:g}x")
    axes.axvline(1, color=GREY, linewidth=0.8)
    axes.tick_params(axis="y", length=0, pad=6)
    axes.tick_params(axis="x", which="minor", length=0, labelbottom=False)
    axes.margins(y=0.02)
    axes.spines[["top", "right", "left"]].set_visible(False)
    return figure


def main():
    parser = argparse.ArgumentParser(description="Draw the headline ratios of a run.")
    parser.add_argument("results", type=Path, help="the file written by --results")
    parser.add_argument("image", type=Path, help="an .svg or .png file to write")
    arguments = parser.parse_args()
    results = json.loads(arguments.results.read_text())["results"]
    headlines = [result for result in results if result["case"] in HEADLINES]
    if not headlines:
        parser.error(f"{arguments.results} has none of the headline cases")
    draw(headlines).savefig(arguments.image, dpi=160)


if __name__ == "__main__":
    main()
