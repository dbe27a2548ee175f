"""Tables that defeat a solver which judges itself."""

from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
from hard_fits import routes_taken, thresholds
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from optimum import Objective, logistic_gap
from oracles import (
    classification,
    exact_least_cost,
    exact_least_squares,
    labels_from,
    peer,
)
from scipy import sparse
from sklearn import linear_model
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import log_loss
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, OneHotEncoder, PolynomialFeatures, StandardScaler

import vorofit as vf


def assert_proved(X, y, hard=None, **penalty):
    model = vf.LogisticRegression(**penalty).fit(X, y)
    assert logistic_gap(model, X, y, hard=hard, **penalty) <= model.gap_ <= 1e-8
    return model


def two_times(rng, rows):
    start, duration = 1.7e9 + 1e7 * rng.normal(size=rows), 3 * rng.normal(size=rows)
    return np.column_stack([start, start + duration]), duration


@pytest.mark.parametrize(("classes", "C", "l1_ratio"), [(4, 1, 0.5), (4, 100, 1), (2, 1000, 1)])
def test_one_hot(rng, classes, C, l1_ratio):
    X = OneHotEncoder().fit_transform(rng.integers(500, size=(2000, 10)))
    y = (X @ rng.normal(size=(X.shape[1], classes))).argmax(axis=1)
    assert assert_proved(X, y, C=C, l1_ratio=l1_ratio).score(X, y) > 0.99


@pytest.mark.parametrize(("C", "l1_ratio"), [(1, 0.5), (100, 1)])
def test_a_wide_dense_lasso(rng, C, l1_ratio):
    assert_proved(*classification(rng, 400, 600, 4), C=C, l1_ratio=l1_ratio)


@pytest.mark.parametrize("l1_ratio", [0, 1])
def test_two_times_among_20_000_sparse_columns(rng, l1_ratio):
    times, duration = two_times(rng, 20_000)
    X = sparse.hstack([times, sparse.random_array((20_000, 20_000), density=5e-4, rng=rng)])
    model = assert_proved(X, labels_from(rng, duration), hard=2, l1_ratio=l1_ratio)
    assert model.coef_[0, 1] > 0.5


def test_two_times_cost_many_classes_few_more_passes(rng):
    X, y = classification(rng, 1500, 200, 30)
    model = assert_proved(np.hstack([two_times(rng, 1500)[0], X]), y, hard=2)
    assert model.n_passes_ < 1.5 * vf.LogisticRegression().fit(X, y).n_passes_


def raw_and_centred_years(rng, rows, degree):
    years, powers = rng.integers(2005, 2021, (rows, 1)).astype(float), np.arange(1, degree + 1)
    centred = ((years - 2012) / 8) ** powers
    return years**powers, centred, labels_from(rng, centred @ rng.normal(size=degree))


@pytest.mark.parametrize("rows", [400, 30_000])
def test_raw_powers_of_years(rng, rows):
    X, centred, y = raw_and_centred_years(rng, rows, 4)
    model = assert_proved(X, y, C=np.inf)
    expected = peer(C=np.inf, solver="newton-cholesky", tol=1e-12)
    deviance = 2 * log_loss(y, expected.fit(centred, y).predict_proba(centred), normalize=False)
    summary = model.summary(X, y)
    assert summary.deviance == pytest.approx(deviance, rel=1e-8)
    # The test of the highest power does not depend on the origin.
    p = expected.predict_proba(centred).prod(axis=1)
    design = np.column_stack([np.ones(rows), centred])
    error = np.sqrt(np.linalg.inv(design.T @ (p[:, None] * design))[-1, -1])
    assert summary.statistics[-1] == pytest.approx(expected.coef_[0, -1] / error, rel=1e-3)


def test_an_optimum_that_float64_cannot_hold_names_its_columns(rng):
    Z = rng.normal(size=(300, 3))
    X = pd.DataFrame({"age": Z[:, 0], "start": np.round(1e15 + 1e11 * Z[:, 1])})
    X["end"] = X.start + np.round(30 * Z[:, 2])
    y = labels_from(rng, Z[:, 0] + 3 * Z[:, 2])
    model = vf.LogisticRegression(fit_intercept=False)
    with pytest.warns(
        ConvergenceWarning, match=r"float64 cannot hold.*\['start', 'end'\].*differences"
    ):
        model.fit(X, y)
    assert logistic_gap(model, X, y, intercept="none") <= model.gap_
    assert model.fit(X.assign(end=X.end - X.start), y).gap_ <= 1e-8


@pytest.mark.parametrize("seed", range(40))
def test_few_weighted_rows_warn_exactly_when_separated(seed):
    rng = np.random.default_rng(seed)
    X, y = classification(rng, 40, rng.integers(2, 7), rng.integers(3, 6), strength=5)
    weights = 10 ** rng.uniform(-3, 3, 40)
    model = vf.LogisticRegression(C=np.inf)
    if Objective(X, y, np.inf).is_separated():
        with pytest.warns(ConvergenceWarning, match="separation"):
            model.fit(X, y, weights)
    else:
        assert model.fit(X, y, weights).gap_ <= 1e-8


@pytest.mark.parametrize("shape", [(300, 5, 2), (60_000, 10, 2), (3000, 200, 6)])
def test_a_loose_tol_saves_passes(rng, shape):
    X, y = classification(rng, *shape)
    loose = vf.LogisticRegression(tol=1e-2).fit(X, y)
    assert logistic_gap(loose, X, y) <= loose.gap_ <= 1e-4
    assert loose.n_passes_ < vf.LogisticRegression().fit(X, y).n_passes_


@pytest.mark.parametrize("columns", [1500, 1501])
@pytest.mark.parametrize("ridge", [0, 1])
@pytest.mark.parametrize("kind", ["milliseconds", "amounts", "seconds and milliseconds"])
def test_large_columns_in_a_wide_table(rng, columns, ridge, kind):
    X, y = rng.normal(size=(100, columns)), rng.normal(size=100)
    if kind == "amounts":
        X[:, :30] = 1e8 * np.exp(X[:, :30])
    else:
        X[:, 0] = 1.7e12 + 1e10 * X[:, 0]
        X[:, 1] = X[:, 1] if kind == "milliseconds" else X[:, 0] / 1000
    routes_taken()
    model = vf.LinearRegression(ridge=ridge).fit(X, y)
    assert "reflected_least_squares" in routes_taken()
    assert model.score(X, y) > 1 - (1e-5 if ridge else 1e-15)
    assert model.rank_ == (columns if ridge else 99)


@given(
    st.integers(0, 10**6),
    st.sampled_from([0, 1e-3, 50]),
    st.booleans(),
    st.sampled_from([0, 64]),
    st.sampled_from("CF"),
)
def test_wide_tables_against_rational_arithmetic(seed, ridge, has_intercept, wide_columns, order):
    rng = np.random.default_rng(seed)
    X = np.asarray(
        (rng.normal(size=(6, 10)) + rng.choice([0, 0, 1000], 10))
        * 10.0 ** rng.choice([-3, 0, 0, 0, rng.integers(10)], 10),
        order=order,
    )
    y, weights = rng.normal(size=6), 10 ** rng.uniform(-2, 2, 6)
    routes_taken()
    with thresholds(wide_columns=wide_columns):
        model = vf.LinearRegression(ridge=ridge, fit_intercept=has_intercept).fit(X, y, weights)
    assert ("narrow_least_squares" in routes_taken()) == (wide_columns > 10)
    design = np.column_stack([X, np.ones(6)])[:, : 10 + has_intercept]
    exact = exact_least_squares(design, y, weights, [ridge or Fraction(1, 10**80)] * 10)
    assert_allclose(model.predict(X), design @ exact, atol=1e-8)
    if ridge or wide_columns == 0:
        assert_allclose(model.coef_, exact[:10], atol=1e-8 * np.abs(exact[:10]).max())


@pytest.mark.parametrize("seed", range(12))
@pytest.mark.parametrize(
    ("centre", "spread", "factor", "ridge"),
    [(1.7e9, 1e7, 1000, 0), (5e4, 1e4, 12, 1), (5e4, 1e4, 12, 0)],
)
def test_a_polynomial_of_one_variable_given_twice(seed, centre, spread, factor, ridge):
    rng = np.random.default_rng(seed)
    z, dummy = rng.normal(size=80), rng.integers(2, size=80)
    # Exact multiples at first, and then rounded ones.
    x = np.round(centre + spread * z) if seed % 2 else centre + spread * z
    X, y = np.column_stack([x, factor * x, dummy]), z**3 - z * dummy + 0.3 * rng.normal(size=80)
    model = vf.PolynomialRegression(3, ridge=ridge).fit(X, y)
    cost = np.sum((model.predict(X) - y) ** 2) + ridge * np.sum(model.coef_**2)
    powers = PolynomialFeatures(3).fit(X).powers_
    design = [
        [Fraction(value) ** (a + b) * factor**b * flag**c for a, b, c in powers.tolist()]
        for value, flag in zip(x, dummy.tolist(), strict=True)
    ]
    assert cost == pytest.approx(exact_least_cost(design, y, [0] + [ridge] * 19), rel=1e-8)


@pytest.mark.parametrize("scaler", [StandardScaler(), MinMaxScaler()], ids=repr)
@pytest.mark.parametrize("rows", [60, 20_000])
def test_a_scaler_does_not_turn_rounding_into_signal(rng, scaler, rows):
    celsius, start, length = rng.normal([[15], [1.7e9], [3600]], [[5], [1e6], [1e5]], (3, rows))
    for X, signal, rank in (
        (np.column_stack([celsius, celsius + 273.15]), celsius / 5, 1),
        (np.column_stack([start, length, start + length]), length / 1e5, 2),
    ):
        y = signal + rng.normal(size=rows)
        for model in (
            vf.LinearRegression(),
            vf.PolynomialRegression(2),
            vf.LogisticRegression(C=np.inf),
        ):
            make_pipeline(scaler, model).fit(X, y > y.mean())
            assert np.abs(model.coef_).max() < 1e3
        assert make_pipeline(scaler, vf.LinearRegression()).fit(X, y)[-1].rank_ == rank


def test_a_sentinel_in_two_columns_is_no_dependence(rng):
    X = rng.normal(size=(100, 2))
    X[0] = 1e12
    y = X @ [1, -1]
    assert_allclose(vf.LinearRegression().fit(X, y).coef_, [1, -1], rtol=1e-9)


@pytest.mark.parametrize("ridge", [0, 3])
def test_more_monomials_than_rows(rng, ridge):
    X, y = rng.normal(size=(200, 80)), rng.normal(size=200)
    routes_taken()
    model = vf.PolynomialRegression(2, ridge=ridge).fit(X, y)
    assert routes_taken() == {"wide_least_squares"}
    table = PolynomialFeatures(2, include_bias=False).fit_transform(X)
    expected = (linear_model.Ridge(ridge) if ridge else linear_model.LinearRegression()).fit(
        table, y
    )
    assert_allclose(model.coef_, expected.coef_, atol=1e-12)
    assert_allclose(model.predict(X), expected.predict(table), atol=1e-10)


@pytest.mark.parametrize(("variables", "degree"), [(1, 70), (2, 12), (6, 7)])
def test_more_monomials_than_rows_far_from_the_origin(rng, variables, degree):
    X, y = 2000 + 10 * rng.normal(size=(40, variables)), rng.normal(size=40)
    assert vf.PolynomialRegression(degree).fit(X, y).score(X, y) > 1 - 1e-9


def test_descent_on_a_wide_table(rng):
    X, y = rng.normal(size=(50, 30_000)) * rng.uniform(1, 100, 30_000) + 7, rng.normal(size=50)
    model = vf.LinearRegression(solver="gd").fit(X, y)
    assert_allclose(model.predict(X), y, atol=1e-9)
    assert model.gap_ <= 1e-8
    standard = (X - X.mean(axis=0)) / X.std(axis=0)
    costs = vf.reference.gradient_descent(
        standard, y - y.mean(), np.zeros(30_000), model.learning_rate_, 3
    )[1]
    assert_allclose(model.cost_history_[:3], costs)
