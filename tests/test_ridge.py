"""Ridge, and least squares on sparse data of any size."""

import tracemalloc

import dask.array as da
import numpy as np
import pytest
from exact_elastic_net import ExactElasticNet, hard_table
from hard_fits import routes_taken, thresholds
from numpy.testing import assert_allclose
from oracles import exact_least_cost
from scipy import sparse
from sklearn import linear_model
from test_elastic_net import regression

import vorofit as vf

FORMS = [np.asarray, sparse.csr_array, lambda X: da.from_array(X, (17, -1))]


def thin(rng, rows, columns, density=0.05):
    X = sparse.random_array((rows, columns), density=density, rng=rng, format="csr")
    return X, X @ rng.normal(size=columns) + 2 + 0.1 * rng.normal(size=rows)


@pytest.mark.parametrize("shape", [(60, 7), (25, 90)], ids=str)
@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize(("targets", "alpha"), [(None, 2), (1, 2), (3, 2), (3, [5, 0.1, 5])])
@pytest.mark.parametrize("intercept", [True, False])
def test_the_answer_and_its_shapes_are_scikit_learns(rng, shape, form, targets, alpha, intercept):
    X, y = regression(rng, *shape, targets)
    weights = rng.uniform(0.5, 2, len(y))
    found = vf.Ridge(alpha, fit_intercept=intercept).fit(form(X), y, weights)
    expected = linear_model.Ridge(np.array(alpha, ndmin=1), fit_intercept=intercept).fit(
        X, y, weights
    )
    assert_allclose(found.coef_, expected.coef_, atol=1e-11, strict=True)
    assert_allclose(found.intercept_, expected.intercept_, atol=1e-10, strict=True)
    assert_allclose(found.predict(X), expected.predict(X), atol=1e-10, strict=True)
    assert found.solver_ == "direct"
    assert not hasattr(found, "gap_")


@pytest.mark.parametrize("direct_price", [0, 1e30])
def test_a_sparse_ridge_on_hard_tables(direct_price):
    for seed in range(40):
        rng = np.random.default_rng(seed)
        X, y = hard_table(rng, rng.choice([8, 60]))
        alpha, intercept = rng.choice([1, 1e-4]), seed % 4 > 0
        with thresholds(direct_price=direct_price, richest_model=seed % 2 * 4, wide_columns=0):
            model = vf.Ridge(alpha * len(y), fit_intercept=intercept).fit(sparse.csr_array(X), y)
        gap = ExactElasticNet(X, y, None, alpha, 0, intercept).gap(model.coef_, model.intercept_)
        assert hasattr(model, "gap_") == (direct_price > 0)
        assert gap <= getattr(model, "gap_", 1e-10) <= 1e-8, seed


@pytest.mark.parametrize("direct_columns", [0, 10_000])
def test_sparse_least_squares_on_hard_tables(direct_columns):
    for seed in range(40):
        rng = np.random.default_rng(seed)
        X, y = hard_table(rng, rng.choice([5, 60]))
        with thresholds(direct_columns=direct_columns, wide_columns=0):
            model = vf.LinearRegression().fit(sparse.csr_array(X), y)
        least = exact_least_cost(np.column_stack([X, np.ones(len(y))]), y, [])
        assert (
            np.sum((model.predict(X) - y) ** 2) <= least * (1 + 1e-5) + 1e-10 * len(y) * y.var()
        ), seed
        assert (model.rank_ is None) == (direct_columns == 0)


@pytest.mark.parametrize("columns", [10_000, 10_001])
@pytest.mark.parametrize("intercept", [True, False])
def test_wide_sparse_data_gets_the_shortest_coefficients(rng, columns, intercept):
    X, y = thin(rng, 80, columns, 0.004)
    X, y, weights = (
        X[np.arange(90) % 80],
        y[np.arange(90) % 80] + np.arange(90) // 80,
        rng.uniform(1, 2, 90),
    )
    tracemalloc.start()
    model = vf.LinearRegression(fit_intercept=intercept).fit(X, y, weights)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 8 * 90 * columns / 4
    expected = linear_model.LinearRegression(fit_intercept=intercept).fit(X.toarray(), y, weights)
    assert_allclose(model.coef_, expected.coef_, atol=1e-11)
    assert model.rank_ == (80 - intercept if columns <= 10_000 else None)


@pytest.mark.parametrize("levels", [600, 12_000])
@pytest.mark.parametrize("form", [sparse.csr_array, lambda X: da.from_array(X, (20_000, -1))])
def test_fixed_effects(rng, levels, form):
    """The slopes are those of the deviations from each level's mean."""
    rows = 30_000
    level, Z = np.arange(rows) % levels, rng.normal(size=(rows, 2))
    X = np.column_stack([Z[:, 0], np.round(1.7e9 + 1e7 * Z[:, 1])])
    y = Z @ [1, -2] + rng.normal(size=levels)[level] + rng.normal(size=rows)
    dummies = sparse.csr_array((np.ones(rows), (np.arange(rows), level)))
    within = np.column_stack([X - [0, 1.7e9], y])
    within -= dummies @ (dummies.T @ within / dummies.sum(axis=0)[:, None])
    slopes = np.linalg.lstsq(within[:, :2] / [1, 1e7], within[:, 2])[0] / [1, 1e7]
    model = vf.LinearRegression().fit(form(sparse.hstack([X, dummies], format="csr")), y)
    assert_allclose(model.coef_[:2], slopes, 1e-11)
    assert model.rank_ == (levels + 1 if levels < 10_000 else None)


@pytest.mark.parametrize("shape", [(3000, 2000), (1500, 30_000)], ids=str)
def test_a_large_sparse_ridge_iterates_to_its_gap(rng, shape):
    X, y = thin(rng, *shape, 20 / shape[1])
    routes_taken()
    model = vf.Ridge(0.5).fit(X, y)
    assert not {"narrow_least_squares", "wide_least_squares"} & routes_taken()
    exact = linear_model.Ridge(0.5, tol=1e-13).fit(X, y)
    costs = [
        np.sum((each.predict(X) - y) ** 2) + 0.5 * each.coef_ @ each.coef_
        for each in (model, exact)
    ]
    assert costs[0] / costs[1] - 1 <= model.gap_ <= 1e-8
    assert model.n_iter_.shape == (1,)
    assert vf.LinearRegression(ridge=0.5).fit(X, y).gap_ == model.gap_


@pytest.mark.parametrize("form", [sparse.csr_array, sparse.csc_array])
@pytest.mark.parametrize("intercept", [False, True])
@pytest.mark.parametrize("extra", ["none", "copies", "timestamps"])
@pytest.mark.parametrize(("alpha", "is_blocked"), [(1e-3, True), (1, True), (1e4, False)])
def test_common_words_beside_rare_ones(rng, form, intercept, extra, alpha, is_blocked):
    rows, words = np.arange(300).repeat(12), (900 * rng.random(3600) ** 4).astype(int)
    X, y = (
        sparse.csr_array((rng.random(3600), (rows, words)), (300, 900)).toarray(),
        rng.normal(size=300),
    )
    if extra == "copies":
        X[:, 1:4] = X[:, :1]
    if extra == "timestamps":
        X[:, -1] = np.round(rng.normal(1.7e9, 1e6, 300))
    weights = rng.integers(3, size=300)
    routes_taken()
    with thresholds(direct_price=1e9):
        model = vf.Ridge(alpha, fit_intercept=intercept).fit(form(X), y, weights)
    if extra != "timestamps":  # which are heavy alone
        assert ("blocked_least_squares" in routes_taken()) == is_blocked
    # A ridge is least squares on more rows.
    roots = np.sqrt(weights)[:, None]
    design = np.block(
        [[roots * (X - intercept * X[0]), roots * intercept], [np.sqrt(alpha) * np.eye(900, 901)]]
    )
    targets = np.append(roots[:, 0] * y, np.zeros(900))
    basis = np.linalg.qr(design[:, : 900 + intercept])[0]
    least = np.sum((targets - basis @ (basis.T @ targets)) ** 2)
    cost = weights @ (model.predict(X) - y) ** 2 + alpha * model.coef_ @ model.coef_
    assert model.gap_ <= 1e-8
    assert cost == pytest.approx(least, rel=1e-8, abs=0)


def test_descent_on_wide_sparse_data(rng):
    X, y = thin(rng, 30, 200, 0.2)
    model = vf.LinearRegression(ridge=1, solver="gd", tol=1e-6).fit(X, y)
    assert_allclose(
        model.predict(X), linear_model.Ridge().fit(X.toarray(), y).predict(X), atol=1e-4
    )
