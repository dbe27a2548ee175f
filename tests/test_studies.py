"""The numbers of the two studies."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.datasets import load_iris
from sklearn.pipeline import make_pipeline

import vorofit as vf
from vorofit import datasets, voronoi
from vorofit.features import BarycenterDistances, SquaredFeatures

# The study's iris fit, which stopped a little short of the optimum.
L = np.array([[-2.49579289, 4.01011301], [0.49709451, -1.63380222], [1.15921404, -1.77736568]])
B = np.array([0.81713932, 1.22543562, -2.22516119])
SITES = [[3, 4.12377262], [5.03684606, 0.2827372], [5.48745959, 0.18503334]]
IRIS, SPECIES = datasets.load_iris_2d()


def classic():
    return vf.LogisticRegression(solver="liblinear")


def test_descent_follows_the_closed_form_of_its_iterates():
    x, y = datasets.make_polynomial(random_state=0)
    X = np.hstack([x**2, x, np.ones_like(x)])
    start = np.random.default_rng(0).standard_normal((3, 1))
    theta, history = vf.gradient_descent(X, y[:, None], start, alpha=0.01, n_iterations=1000)

    optimum = np.linalg.lstsq(X, y[:, None])[0]
    contraction = np.eye(3) - 0.01 * X.T @ X / len(X)
    for steps in (1, 10, 1000):
        expected = optimum + np.linalg.matrix_power(contraction, steps) @ (start - optimum)
        assert_allclose(history[steps - 1], np.mean((X @ expected[:, 0] - y) ** 2) / 2)
    assert_allclose(theta, expected)


def test_classic_fit_of_iris():
    model = classic().fit(IRIS, SPECIES)
    optimum = [[-2.495860, 4.010248], [0.496953, -1.634060], [1.159214, -1.777366]]
    assert_allclose(model.coef_, optimum, atol=2e-6)
    assert_allclose(model.intercept_, [0.817095, 1.227058, -2.225161], atol=2e-6)
    scores = [[6.34157245, -1.54507432, -4.6206785]]
    assert_allclose(model.decision_function([[1, 2]]), scores, atol=2e-3)
    assert_allclose(vf.decision_function([[1, 2]], L, B), scores, atol=1e-7)


def test_vertex_of_three_sites():
    assert_allclose(voronoi.diagram([[1, 2], [3, 4], [4, 1]]).vertices, [[2.75, 2.25]])


def test_the_lattice_has_regular_hexagons():
    sites = datasets.hexagonal_lattice()
    cells = voronoi.diagram(sites).cells((-5, 7, -3, 7))
    for index in np.arange(25).reshape(5, 5)[1:-1, 1:-1].ravel():
        assert_allclose(np.linalg.norm(cells[index] - sites[index], axis=1), [3**-0.5] * 6)


def test_pair_system_of_iris():
    matrix, right_side = voronoi.linear_system(L, B)
    assert matrix.shape == (6, 6)
    assert np.linalg.matrix_rank(matrix) == 5
    first_rows = [
        [-2.992887, 5.643915, -2.992887, 5.643915, 0, 0, 0.816593],
        [0.780516, 0.413897, -0.780516, -0.413897, 0, 0, 0],
    ]
    assert_allclose(np.column_stack([matrix, right_side])[:2], first_rows, atol=1e-6)

    matrix[-1], right_side[-1] = np.eye(6)[0], 3
    assert np.linalg.det(matrix) == pytest.approx(42.0777, abs=1e-4)
    assert_allclose(np.linalg.solve(matrix, right_side).reshape(3, 2), SITES, atol=1e-6)
    right_side[-1] = 6
    assert voronoi.agreement(np.linalg.solve(matrix, right_side).reshape(3, 2), L, B, IRIS) == 0


def test_anchored_sites_of_iris():
    assert_allclose(voronoi.voronoi_estimation_from_lr(L, B, [1, 0], 3), SITES, atol=1e-6)
    with pytest.raises(ValueError, match="wrong side"):
        voronoi.voronoi_estimation_from_lr(L, B, [1, 0], 6)


@pytest.mark.parametrize("given_points", [True, False])
@pytest.mark.parametrize("X", [IRIS, load_iris().data], ids=["two columns", "four columns"])
def test_sites_of_iris_are_exact(X, given_points):
    model = classic().fit(X, SPECIES)
    scores = model.coef_, model.intercept_
    sites = voronoi.voronoi_estimation_from_lr(*scores, X=X if given_points else None)
    around = np.random.default_rng(0).normal(X.mean(axis=0), 3, (5000, X.shape[1]))
    assert voronoi.agreement(sites, *scores, np.vstack([X, around])) == 1


@pytest.mark.parametrize(
    ("make", "options", "model", "low", "high"),
    [
        (datasets.make_grid, {}, classic(), 0.63, 0.74),
        (datasets.make_grid, {}, make_pipeline(SquaredFeatures(), classic()), 0.93, 0.98),
        (datasets.make_grid, {}, vf.LogisticRegression(multi_class="ovr"), 0.89, 0.95),
        (datasets.make_grid, {}, vf.LogisticRegression(), 0.96, 1),
        (datasets.make_circle, {}, classic(), 0.93, 0.99),
        (datasets.make_grid, {"spacing": 3}, classic(), 0.78, 0.85),
        (datasets.make_grid, {}, make_pipeline(BarycenterDistances(), classic()), 0.97, 1),
    ],
    ids=["classic", "squares", "free intercept", "multinomial", "circle", "spaced", "barycenters"],
)
def test_training_accuracy_over_five_draws(make, options, model, low, high):
    draws = [make(**options, random_state=seed) for seed in range(5)]
    assert low <= np.mean([model.fit(*draw).score(*draw) for draw in draws]) <= high


def test_training_accuracy_on_the_hexagonal_set():
    X, y = datasets.make_hexagonal()
    assert vf.LogisticRegression().fit(X, y).score(X, y) == pytest.approx(0.9879, abs=1e-4)
