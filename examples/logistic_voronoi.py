"""Study 2: the regions of a logistic regression, and the Voronoi diagram closest to them.

Usage: python examples/logistic_voronoi.py [folder for the figures]
"""

import sys
from functools import partial
from pathlib import Path
from timeit import repeat

import matplotlib.pyplot as plt
import numpy as np
from sklearn.datasets import make_moons
from sklearn.pipeline import make_pipeline

import vorofit as vf
from vorofit import datasets, plot, voronoi
from vorofit.features import BarycenterDistances, SquaredFeatures

folder = Path(sys.argv[1] if len(sys.argv) > 1 else "figures")
folder.mkdir(parents=True, exist_ok=True)
np.set_printoptions(precision=6, suppress=True, linewidth=100)

classic = partial(vf.LogisticRegression, solver="liblinear")  # one-vs-rest, intercept penalised
one_vs_rest = partial(vf.LogisticRegression, multi_class="ovr")
multinomial = vf.LogisticRegression


def save(ax, name, **settings):
    ax.set(**settings)
    ax.figure.savefig(folder / f"{name}.png", dpi=120)
    plt.close(ax.figure)


print("Plain Voronoi diagrams")
three = voronoi.diagram([[1, 2], [3, 4], [4, 1]])
print("vertex of three sites:", three.vertices[0])
save(plot.voronoi_diagram(three), "three_sites")
four = [[1, 1], [2, 4], [4, 1], [6, 3]]
save(plot.voronoi_diagram(four, delaunay=True, circumcircles=True), "four_sites")
save(plot.voronoi_diagram(datasets.hexagonal_lattice()), "lattice")

print("\nIris, classic fit")
X, y = datasets.load_iris_2d()
species = np.array(["setosa", "versicolor", "virginica"])[y]
model = classic().fit(X, species)
L, B = model.coef_, model.intercept_
print(f"L =\n{L}\nB = {B}\nscores at (1, 2): {model.decision_function([[1, 2]])[0]}")

matrix, right_side = voronoi.linear_system(L, B)
print(f"pair system, of rank {np.linalg.matrix_rank(matrix)}:\n{np.c_[matrix, right_side]}")
matrix[-1] = [1, 0, 0, 0, 0, 0]
for anchor in (3, 6):
    right_side[-1] = anchor
    solution = np.linalg.solve(matrix, right_side).reshape(3, 2)
    print(f"last equation P[0, 0] = {anchor}: determinant {np.linalg.det(matrix):.4f}", end=", ")
    print(f"agreement {voronoi.agreement(solution, L, B, X):.0%}")
sites = voronoi.voronoi_estimation_from_lr(L, B, C=[1, 0], D=3)
print(f"exact sites anchored at 3:\n{sites}")

sepal = {"xlabel": "sepal length (cm)", "ylabel": "sepal width (cm)"}
box = np.column_stack([X.min(axis=0) - 1, X.max(axis=0) + 1]).ravel()
save(plot.points(X, species), "iris_points", title="Iris", **sepal)
for lines in ("pairs", "rest"):
    ax = plot.decision_regions(model, X, species, lines=lines, bounds=box)
    save(ax, f"iris_{lines}", title="Iris, classic fit", **sepal)
ax = plot.decision_regions(model, X, species, sites=sites, bounds=(2.5, 8.5, -0.3, 5))
save(ax, "iris_sites", title="Exact sites: each border is a bisector", **sepal)

print("\nTraining accuracy")
data = {
    "grid": datasets.make_grid(random_state=0),
    "spaced_grid": datasets.make_grid(spacing=3, random_state=0),
    "circle": datasets.make_circle(random_state=0),
    "hexagonal": datasets.make_hexagonal(),
    "moons": make_moons(400, noise=0.1, random_state=0),
}
for layout, name, model, lines in [
    ("grid", "classic", classic(), "rest"),
    ("grid", "squares", make_pipeline(SquaredFeatures(), classic()), None),
    ("grid", "free_intercept", one_vs_rest(), "rest"),
    ("grid", "multinomial", multinomial(), "pairs"),
    ("circle", "classic", classic(), "rest"),
    ("spaced_grid", "classic", classic(), None),
    ("grid", "barycenters", make_pipeline(BarycenterDistances(), classic()), None),
    ("hexagonal", "multinomial", multinomial(), None),
    ("moons", "k_means", make_pipeline(BarycenterDistances(4), multinomial(C=100)), None),
]:
    X, y = data[layout]
    case, accuracy = f"{layout}, {name}".replace("_", " "), model.fit(X, y).score(X, y)
    print(f"{case}: {accuracy:.4f}")
    title = f"{case.capitalize()}: training accuracy {accuracy:.1%}"
    save(plot.decision_regions(model, X, y, lines=lines), f"{layout}_{name}", title=title)

print("\nAgreement of the closest Voronoi diagram, on fresh points of the data's box")
for layout in ("grid", "spaced_grid", "circle", "hexagonal"):
    X, y = data[layout]
    save(plot.points(X, y), f"{layout}_points", title=layout.replace("_", " ").capitalize())
    uniform = np.random.default_rng(0).uniform(X.min(axis=0), X.max(axis=0), (24_000, 2))
    for name, model in [("classic", classic()), ("multinomial", multinomial())]:
        L, B = model.fit(X, y).coef_, model.intercept_
        sites = voronoi.voronoi_estimation_from_lr(L, B, X=uniform[:4000])
        share = voronoi.agreement(sites, L, B, uniform[4000:])
        case = f"{layout}, {name}".replace("_", " ")
        print(f"{case}: {share:.1%}")
        title = f"{case.capitalize()}: the nearest site is the\n"
        title += f"predicted class on {share:.1%} of the data's box"
        ax = plot.decision_regions(model, X, y, sites=sites, voronoi=True)
        save(ax, f"{layout}_{name}_voronoi", title=title)

print("\nTime to fit the spaced grid, best of 5")
for name, model in [("one-vs-rest", classic()), ("multinomial", multinomial())]:
    seconds = min(repeat(partial(model.fit, *data["spaced_grid"]), number=1, repeat=5))
    print(f"{name}: {1000 * seconds:.2f} ms")

print(f"\nThe figures are in {folder.resolve()}")
