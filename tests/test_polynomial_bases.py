"""A polynomial is exact beside far rows, and under a ridge that acts like them."""

import pickle
from functools import cache

import dask.array as da
import numpy as np
import pandas as pd
import pytest
from hard_fits import routes_taken
from numpy.testing import assert_allclose
from oracles import ExactFit, ExactFitWithLevel, many_digits
from sklearn.model_selection import KFold
from test_regression_search import FORMS, each_form

import vorofit as vf

KINDS = ["cell", "row", "two sentinels", "many sentinels", "same rows", "cells", "timestamps"]


@pytest.fixture(autouse=True)
def _many_digits():
    with many_digits():
        yield


@cache
def table(kind, size, rows=80, columns=2):
    rng = np.random.default_rng(KINDS.index(kind))
    X = rng.normal(size=(rows, columns))
    y = X[:, 0] ** 2 * X[:, 1] + np.sin(X[:, 0]) + 0.3 * rng.normal(size=rows)
    far = rng.permutation(rows)
    match kind:
        case "cell":
            X[far[0], 1] = size
        case "row":
            X[far[0]] *= size
        case "two sentinels" | "many sentinels":
            X[far[: 2 if kind == "two sentinels" else 12], 0] = size - 1
        case "same rows":
            X[far[:5]] = -size
        case "cells":
            X[far[:6], rng.integers(columns, size=6)] = size ** rng.uniform(0.4, 1, 6)
        case "timestamps":
            X[:, 0] = np.round(size + 30 * X[:, 0])
            X[far[0], 0] = 0
    return X, y


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("size", [20, 300, 3e6, 1e9])
@pytest.mark.parametrize(
    ("degree", "ridge", "intercept"), [(3, 0, True), (4, 0, False), (5, 0, True), (3, 0.1, True)]
)
def test_the_fit_is_exact(kind, size, degree, ridge, intercept):
    X, y = table(kind, size)
    exact = ExactFit(X, y, degree, ridge, intercept)
    # New rows, among the usual ones and beside each far one.
    new = X + np.array([0, 0.25]) if "sentinels" in kind else X[1:] / 2 + X[:-1] / 2
    for form in FORMS.values():
        model = vf.PolynomialRegression(degree, ridge=ridge, fit_intercept=intercept)
        model = pickle.loads(pickle.dumps(model.fit(form(X), y)))
        assert_allclose(model.predict(X), exact.predict(X), 1e-7, 1e-7)
        assert_allclose(model.predict(new), exact.predict(new), 1e-5, 1e-6)
        assert model.rank_ == model.coef_.size


@each_form
@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("cv", [None, 3])
def test_the_search_is_exact(form, kind, cv):
    X, y = table(kind, 1e6)
    found = vf.PolynomialRegressionCV([1, 2, 4], cv=cv).fit(form(X), y)
    for degree, (score,) in zip(found.degrees_, found.scores_, strict=True):
        if cv:
            expected = -np.mean(
                [
                    np.mean((ExactFit(X[own], y[own], degree).predict(X[test]) - y[test]) ** 2)
                    for own, test in KFold(cv).split(X)
                ]
            )
        else:
            expected = ExactFit(X, y, degree).left_out_score()
        assert score == pytest.approx(expected, 1e-5)
    assert form is not FORMS["Dask"] or found.n_passes_ <= (6 if cv else 4)


@each_form
@pytest.mark.parametrize("count", [1, 63, 64, 65, 66, 200])
def test_both_sides_of_the_most_rows_that_are_set_apart(form, count):
    rng = np.random.default_rng(count)
    X, y = rng.normal(size=(1100, 3)), rng.normal(size=1100)
    X[rng.permutation(1099)[:count], 0], X[-1, 2] = 99_999, 1e8
    model = vf.PolynomialRegression(3).fit(form(X), y)
    assert_allclose(model.predict(X), ExactFit(X, y, 3).predict(X), atol=1e-7)


def test_skewed_columns(rng):
    X, y = rng.lognormal(sigma=2, size=(300, 2)), rng.normal(size=300)
    found, exact = vf.PolynomialRegressionCV([9]).fit(X, y), ExactFit(X, y, 9)
    assert_allclose(found.predict(X), exact.predict(X), atol=1e-5)
    assert found.best_score_ == pytest.approx(exact.left_out_score(), 1e-4)


def test_coefficients_errors_and_export():
    X, y = table("cell", 3e6)
    model, exact = vf.PolynomialRegression(3).fit(X, y), ExactFit(X, y, 3)
    assert_allclose(model.coef_, exact.theta[:-1].astype(float), 1e-9)
    variance = np.sum((exact.predict(X) - y) ** 2) / (80 - 10)
    errors = np.sqrt(variance * np.diag(exact.inverse).astype(float))
    summary = model.summary(X, y)
    assert_allclose(summary.standard_errors, np.roll(errors, 1), 1e-7)
    assert_allclose(summary.interval(X).mean(axis=1), exact.predict(X), atol=1e-8)
    usual = X[np.abs(X).max(axis=1) < 10]
    with pytest.warns(RuntimeWarning, match="above all at outliers"):
        assert_allclose(model.to_sklearn().predict(usual), exact.predict(usual), atol=1e-8)
    model.coef_ = np.eye(9)[0]
    assert_allclose(model.predict(X), X[:, 0] + model.intercept_)


def test_levels_and_weights(rng):
    X, y = table("same rows", 1e7)
    levels, repeats = np.arange(80) % 2, rng.integers(3, size=80)
    frame = pd.DataFrame({"a": X[:, 0], "level": pd.Categorical(levels), "b": X[:, 1]})

    X = np.column_stack([X, levels])
    expected = ExactFitWithLevel(X.repeat(repeats, axis=0), y.repeat(repeats), 3).predict(X)
    found = vf.PolynomialRegression(3).fit(frame, y, repeats)
    assert_allclose(found.predict(frame), expected, atol=1e-8)


def test_a_copy_of_a_column_adds_nothing():
    X, y = table("row", 1e6)
    both = np.column_stack([X, 4 * X[:, 0]])
    found = vf.PolynomialRegression(3).fit(both, y)
    assert found.rank_ == 9
    assert_allclose(found.predict(both), ExactFit(X, y, 3).predict(X), atol=1e-7)


@pytest.mark.parametrize("seed", range(8))
@pytest.mark.parametrize("code", [999, 999_999])
def test_codes_for_missing_values_in_columns_of_few_values(seed, code):
    rng = np.random.default_rng(seed)
    X, y = rng.normal(size=(150, 3)), rng.normal(size=150)
    X[:, 1], X[:, 2] = 1e-4 * X[:, 1] * (X[:, 1] > 1), X[:, 2] > 0
    X[rng.random(X.shape) < 0.1] = code
    found, exact = vf.PolynomialRegressionCV([3]).fit(X, y), ExactFit(X, y, 3, 1e-150)
    assert found.rank_ == 18  # x2 has three values
    assert_allclose(found.predict(X), exact.predict(X), atol=1e-6)


def test_a_flag_for_missing_values(rng):
    X, y = rng.normal(size=(100, 3)), rng.normal(size=100)
    X[:10, 0], X[:, 2] = 999_999, np.arange(100) < 10
    found = vf.PolynomialRegression(3).fit(X, y)
    assert_allclose(found.predict(X), ExactFit(X, y, 3, 1e-150).predict(X), atol=1e-7)


@each_form
@pytest.mark.parametrize(("columns", "degree"), [(1, 4), (1, 10), (2, 6)])
@pytest.mark.parametrize(("centre", "spread"), [(2000, 10), (1.7e9, 1e6), (1.7e9, 1e3)])
def test_a_ridge_on_raw_powers_far_from_the_origin(rng, form, columns, degree, centre, spread):
    X, y = np.round(centre + spread * rng.normal(size=(50, columns))), rng.normal(size=50)
    routes_taken()
    ridges = [1e-3, 1e-2, 0.1, 1]
    found = vf.PolynomialRegressionCV([degree], ridges).fit(form(X), y)
    if spread == 1e3:
        assert ("steep_ridge" in routes_taken()) == (degree > 4)
    expected = [ExactFit(X, y, degree, ridge).left_out_score() for ridge in ridges]
    assert_allclose(found.scores_[0], expected, 1e-5)
    exact = ExactFit(X, y, degree, found.ridge_)
    assert_allclose(found.predict(X), exact.predict(X), atol=1e-6)


def test_leaving_out_where_a_ridge_is_hardly_above_the_noise():
    for seed in range(12):
        rng = np.random.default_rng(seed)
        X = np.column_stack([2e4 * rng.lognormal(sigma=1.5, size=50), np.full(50, 3.0)])
        X[:4], y = 999, rng.normal(size=50)
        found = vf.PolynomialRegressionCV([4], [1]).fit(X, y)
        assert found.best_score_ == pytest.approx(ExactFit(X, y, 4, 1).left_out_score(), 1e-4)


def test_coefficients_that_overflow_leave_the_predictions(rng):
    X, y = rng.normal(size=(40, 2)), rng.normal(size=40)
    with pytest.warns(RuntimeWarning, match="overflows float64"):
        model = vf.PolynomialRegression(3).fit(2.0**-400 * X, y)
    assert_allclose(model.predict(2.0**-400 * X), ExactFit(X, y, 3).predict(X))


@pytest.mark.parametrize("size", [1e8, 1e10])
def test_both_sides_of_the_largest_term_at_rows_that_others_explain(rng, size):
    X, y = rng.normal(size=(300, 2)), rng.normal(size=300)
    X[:70, 0] = size
    assert_allclose(
        vf.PolynomialRegression(3).fit(X, y).predict(X), ExactFit(X, y, 3).predict(X), atol=1e-6
    )


@pytest.mark.parametrize("chunks", [1, 40], ids=["as they are", "thinned"])
def test_far_rows_from_many_chunks(rng, chunks):
    X, y = rng.normal(size=(1600, 2)), rng.normal(size=1600)
    X[::50, 1] = 999_999
    routes_taken()
    found = vf.PolynomialRegression(3).fit(da.from_array(X, (1600 // chunks, -1)), y)
    assert "multiprecision" not in routes_taken()
    assert_allclose(found.predict(X), ExactFit(X, y, 3).predict(X), atol=1e-7)


@pytest.mark.parametrize("columns", [1, 2])
def test_neighbouring_outliers_cost_dask_no_further_round(rng, columns):
    X, y = rng.normal(size=(400, columns)), rng.normal(size=400)
    X[7:10, 0] = 1e3, -1e6, 3e4
    found = vf.PolynomialRegressionCV([3]).fit(da.from_array(X, (150, -1)), y)
    assert found.n_passes_ == 4
    assert found.best_score_ == pytest.approx(ExactFit(X, y, 3).left_out_score(), 1e-5)


def test_a_chunk_whose_dependence_is_spread_over_many_terms():
    rng = np.random.default_rng(169)
    X = rng.normal(size=(100, 2))
    y = np.sin(X[:, 0]) + X[:, 0] ** 2 * X[:, 1] + 0.3 * rng.normal(size=100)
    X[43] *= 1e4
    found = vf.PolynomialRegressionCV([1, 5]).fit(da.from_array(X, (37, -1)), y)
    assert found.scores_[0, 0] == pytest.approx(ExactFit(X, y, 1).left_out_score(), 1e-6)


def test_nothing_but_zeros_without_an_intercept():
    model = vf.PolynomialRegression(3, fit_intercept=False).fit(np.zeros((20, 2)), np.ones(20))
    assert (model.rank_, model.coef_.tolist()) == (0, [0] * 9)


def test_a_damaged_basis_is_refused():
    X, y = table("cell", 3e6)
    model = vf.PolynomialRegression(3).fit(X, y)
    model._basis["elimination"]["pivots"].append(8)
    with pytest.raises(ValueError, match="damaged"):
        model.predict(X)
