"""A polynomial in correlated variables is exact, and needs no longer numbers for it."""

import numpy as np
import pandas as pd
import pytest
from hard_fits import routes_taken, thresholds
from numpy.testing import assert_allclose
from oracles import ExactFit, ExactFitWithLevel, many_digits
from scipy import sparse
from sklearn import config_context
from sklearn.model_selection import KFold
from test_regression_search import each_form

import vorofit as vf

each_side = pytest.mark.parametrize("gain", [1, np.inf], ids=["sheared", "plain"])


@pytest.fixture(autouse=True)
def _many_digits():
    with many_digits():
        yield


def correlated(remainder, columns=2, rows=90, seed=0):
    rng = np.random.default_rng(seed)
    Z = rng.normal(size=(rows, columns))
    y = np.sin(Z[:, 0]) + Z[:, 0] * Z[:, -1] + 0.3 * rng.normal(size=rows)
    X = remainder * Z + rng.normal(size=(rows, 1)) * [1, -2, 1][:columns]
    return X * [10, 1e-3, 1][:columns] + [2000, 0, 5][:columns], y


@each_form
@each_side
@pytest.mark.parametrize("remainder", [1, 1e-2, 1e-5])
@pytest.mark.parametrize("intercept", [False, True])
@pytest.mark.parametrize("outlier", [1, 1e4])
def test_fits_and_leave_one_out(form, gain, remainder, intercept, outlier):
    X, y = correlated(remainder)
    X[7, 1] *= outlier
    exact = ExactFit(X, y, 4, 0, intercept)
    routes_taken()
    with thresholds(shear_gain=gain):
        found = vf.PolynomialRegressionCV([4], fit_intercept=intercept).fit(form(X), y)
    assert ("sheared_basis" in routes_taken()) == (gain == 1)
    assert found.best_score_ == pytest.approx(exact.left_out_score(), 1e-4)
    assert_allclose(found.predict(form(X)), exact.predict(X), atol=1e-6)
    assert_allclose(found.coef_, exact.theta[:14].astype(float), 1e-5)


@pytest.mark.parametrize(("remainder", "is_sheared"), [(3, False), (0.3, True), (1e-3, True)])
def test_high_degrees_stay_in_float64(remainder, is_sheared):
    X, y = correlated(remainder, rows=400)
    routes_taken()
    found = vf.PolynomialRegressionCV(cv=3).fit(X, y)
    routes = routes_taken()
    assert "multiprecision" not in routes
    assert ("sheared_basis" in routes) == is_sheared
    errors = [
        np.mean((ExactFit(X[own], y[own], 9).predict(X[test]) - y[test]) ** 2)
        for own, test in KFold(3).split(X)
    ]
    assert found.scores_[8, 0] == pytest.approx(-np.mean(errors), 1e-6)


def test_errors_intervals_and_export():
    X, y = correlated(1e-4, columns=3)
    model, exact = vf.PolynomialRegression(3).fit(X, y), ExactFit(X, y, 3)
    variance = np.sum((exact.predict(X) - y) ** 2) / (90 - 20)
    errors = np.sqrt(variance * np.diag(exact.inverse).astype(float))
    summary = model.summary(X, y)
    assert_allclose(summary.standard_errors, np.roll(errors, 1), 1e-7)
    assert_allclose(summary.interval(X).mean(axis=1), exact.predict(X), atol=1e-8)
    for output in ("default", "pandas"):
        with config_context(transform_output=output):
            assert_allclose(model.to_sklearn().predict(X), exact.predict(X), atol=1e-8)
    assert_allclose(model.predict(sparse.csr_array(X)), exact.predict(X), atol=1e-8)
    model.coef_ = np.eye(19)[1]
    assert_allclose(
        model.predict(X) - model.intercept_, X[:, 1], atol=1e-15 * abs(model.intercept_)
    )


def test_levels_and_weights(rng):
    X, y = correlated(1e-4)
    levels, repeats = np.arange(90) % 2, rng.integers(3, size=90)
    frame = pd.DataFrame({"a": X[:, 0], "level": pd.Categorical(levels), "b": X[:, 1]})
    X = np.column_stack([X, levels])
    expected = ExactFitWithLevel(X.repeat(repeats, axis=0), y.repeat(repeats), 3).predict(X)
    model = vf.PolynomialRegression(3).fit(frame, y, repeats)
    assert_allclose(model.predict(frame), expected, atol=1e-8)
    assert_allclose(model.to_sklearn().predict(frame), expected, atol=1e-8)


def test_a_copy_beside_them_counts_once():
    X, y = correlated(1e-2)
    both = np.column_stack([X[:, 0], X[:, 0] + 273.15, X[:, 1]])
    found = vf.PolynomialRegression(4).fit(both, y)
    assert found.rank_ == 14
    assert_allclose(found.predict(both), ExactFit(X, y, 4).predict(X), atol=1e-7)


@each_side
@pytest.mark.parametrize("seed", range(30))
def test_a_few_rows_off_the_line_hide_no_power_of_the_remainder(gain, seed):
    X, y = correlated(1e-5, seed=seed)
    X[: 1 + seed % 8] = [2000 + seed, 1e-3]
    with thresholds(shear_gain=gain):
        found = vf.PolynomialRegression(3).fit(X, y)
    assert_allclose(found.predict(X), ExactFit(X, y, 3).predict(X), atol=1e-4)


@pytest.mark.parametrize("seed", range(20))
def test_a_ridge_on_their_high_powers(seed):
    X, y = correlated(1e-5, seed=seed)
    X[:, 1] *= 1e7
    X[seed, seed % 2] = 999_999
    found = vf.PolynomialRegression(8, ridge=1e-4, fit_intercept=False).fit(X, y)
    assert_allclose(found.predict(X), ExactFit(X, y, 8, 1e-4, False).predict(X), atol=1e-3)


@pytest.mark.parametrize("seed", range(30))
def test_leaving_out_rows_that_only_a_weak_ridge_leaves_any_freedom(seed):
    rng = np.random.default_rng(seed)
    X = np.round(128 * (rng.normal(size=(70, 1)) + [1e-3, 1e-3, 0.1] * rng.normal(size=(70, 3))))
    y = rng.normal(size=70)
    found = vf.PolynomialRegressionCV([4], [1e-4]).fit(X, y)
    assert found.best_score_ == pytest.approx(ExactFit(X, y, 4, 1e-4).left_out_score(), 2e-4)
