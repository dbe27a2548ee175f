import re

import numpy as np
import pandas as pd
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from oracles import LAYOUTS, correct_digits, exact_least_squares, exact_powers, with_intercept
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import Ridge
from sklearn.preprocessing import PolynomialFeatures

import vorofit as vf

NIST = [
    "Norris",
    "Pontius",
    "NoInt1",
    "NoInt2",
    "Filip",
    "Longley",
    *(f"Wampler{n}" for n in range(1, 6)),
]


@pytest.mark.parametrize("name", NIST)
def test_nist_certified_values(reference_data, name):
    lines = (reference_data / "nist" / f"{name}.dat").read_text().splitlines()
    certified = np.array(
        [line.split()[1:] for line in lines[30:60] if re.match(r"\s*B\d", line)], float
    )
    table = np.loadtxt(lines[60:])
    X, y, has_intercept = table[:, 1:], table[:, 0], not name.startswith("NoInt")
    degree = len(certified) - has_intercept
    is_linear = degree == X.shape[1]
    model = (
        vf.LinearRegression(fit_intercept=has_intercept)
        if is_linear
        else vf.PolynomialRegression(degree)
    ).fit(X, y)
    assert correct_digits(with_intercept(model)[-len(certified) :], certified[:, 0]) >= 13
    assert_allclose(model.summary(X, y).standard_errors, certified[:, 1], rtol=1e-11, atol=1e-14)


@given(
    st.integers(0, 10**6),
    st.integers(2, 7),
    st.integers(0, 10),
    st.booleans(),
    st.sampled_from([0, 0, 1e-9, 3]),
)
@example(5865, 2, 2, True, 0)  # an intercept that is only the rounding of y
def test_ill_conditioned_tables_against_rational_arithmetic(
    seed, columns, log_condition, is_weighted, ridge
):
    rng = np.random.default_rng(seed)
    left, right = (
        np.linalg.qr(rng.normal(size=(30, columns)))[0],
        np.linalg.qr(rng.normal(size=(columns, columns)))[0],
    )
    X = (
        left * np.logspace(0, -log_condition, columns) @ right + rng.normal(size=columns)
    ) * 10.0 ** rng.integers(-6, 7, columns)
    y = X @ (rng.normal(size=columns) / np.abs(X).max(axis=0)) + rng.choice(
        [0, 1e-6, 1]
    ) * rng.normal(size=30)
    weights = rng.exponential(size=30) if is_weighted else None
    model = vf.LinearRegression(ridge=ridge).fit(X, y, weights)
    exact = exact_least_squares(
        np.column_stack([np.ones(30), X]), y, weights, [0] + [ridge] * columns
    )
    assert model.rank_ == columns
    assert correct_digits(with_intercept(model), exact) >= 13


@given(
    st.integers(0, 10**6),
    st.integers(2, 10),
    st.sampled_from([0, 3, 2000, 1.7e9]),
    st.booleans(),
    st.sampled_from([0, 0, 0.5]),
)
def test_polynomials_against_rational_arithmetic(seed, degree, centre, has_intercept, ridge):
    rng = np.random.default_rng(seed)
    x, y = centre + max(1, centre / 100) * rng.normal(size=25), rng.normal(size=25)
    degree = min(degree, 4) if ridge else degree
    model = vf.PolynomialRegression(degree, fit_intercept=has_intercept, ridge=ridge).fit(
        x[:, None], y
    )
    first = 1 - has_intercept
    exact = exact_least_squares(
        exact_powers(x, degree)[:, first:], y, None, ([0] + [ridge] * degree)[first:]
    )
    assert correct_digits(with_intercept(model)[first:], exact) >= 13


def test_a_large_ill_conditioned_table_is_refined_and_an_easy_one_read_once(rng):
    X = np.vander(np.arange(21.0), 6)[:, :-1]
    y = X.sum(axis=1) + 1 + 1e4 * rng.normal(size=21)
    model = vf.LinearRegression().fit(np.tile(X, (3000, 1)), np.tile(y, 3000))
    assert (
        correct_digits(
            with_intercept(model), exact_least_squares(np.column_stack([np.ones(21), X]), y)
        )
        >= 13
    )
    X = rng.normal(size=(50_000, 10))
    assert vf.LinearRegression().fit(X, X.sum(axis=1) + 1 + rng.normal(size=len(X))).n_passes_ == 1


@given(
    st.integers(2, 400),
    st.integers(1, 130),
    st.sampled_from([(), (1,), (3,)]),
    st.booleans(),
    st.booleans(),
    st.sampled_from(list(LAYOUTS)),
)
def test_any_shape_against_the_pseudo_inverse(
    rows, columns, targets, has_intercept, is_weighted, layout
):
    rng = np.random.default_rng(rows)
    X, y = rng.normal(size=(rows, columns)) + 1, rng.normal(size=(rows, *targets))
    weights = np.append(1, rng.integers(0, 4, rows - 1)) if is_weighted else np.ones(rows, int)
    model = vf.LinearRegression(fit_intercept=has_intercept).fit(
        LAYOUTS[layout](X), y, weights if is_weighted else None
    )
    X, y = X.repeat(weights, axis=0), y.repeat(weights, axis=0)
    means = X.mean(axis=0) * has_intercept, y.mean(axis=0) * has_intercept
    coef = (
        np.linalg.pinv(X - means[0], rcond=1e-10)
        @ (y - means[1])
        * (np.abs(X - means[0]).max() > 1e-10)
    )
    assert_allclose(model.coef_, coef.T, atol=1e-9, strict=True)
    assert_allclose(model.intercept_, means[1] - means[0] @ coef, atol=1e-8)
    assert model.rank_ == np.linalg.matrix_rank(X - means[0], tol=1e-9)
    assert model.predict(X).shape == y.shape


@pytest.mark.parametrize("shape", [(200, 6), (30, 200)])
def test_ridge_is_alpha(rng, shape):
    X, y, weights = (
        rng.normal(size=shape) + 5,
        rng.normal(size=(shape[0], 2)),
        rng.exponential(size=shape[0]),
    )
    found, expected = (
        vf.LinearRegression(ridge=7).fit(X, y, weights),
        Ridge(alpha=7).fit(X, y, weights),
    )
    assert_allclose(found.coef_, expected.coef_, atol=1e-12)
    assert_allclose(found.predict(X), expected.predict(X), atol=1e-11)


@pytest.mark.parametrize("scales", [(1e6, 0.1), (1e170, 1e-170)])
def test_rank_is_judged_after_scaling(rng, scales):
    Z = rng.normal(size=(100, 2))
    model = vf.LinearRegression().fit(Z * scales, Z.sum(axis=1))
    assert model.rank_ == 2
    assert_allclose(model.coef_ * scales, 1, rtol=1e-13)


@pytest.mark.parametrize("rows", [50, 20_000])
def test_dependent_columns_get_the_least_norm_in_the_users_units(rng, rows):
    large, small, celsius = rng.normal(size=(3, rows)) * [[1e6], [1e-6], [10]]
    dummies = np.eye(3)[np.arange(rows) % 3]
    X = np.column_stack(
        [large, 2 * large, small, np.full(rows, 0.1), dummies, celsius, celsius + 273.15]
    )
    model = vf.LinearRegression().fit(
        X, 5e-6 * large + 1e6 * small + dummies @ [1, 2, 6] + 4 * celsius
    )
    assert model.rank_ == 5
    assert_allclose(model.coef_, [1e-6, 2e-6, 1e6, 0, -2, -1, 3, 2, 2], rtol=1e-10)


def test_a_wide_table_with_repeated_rows(rng):
    X, y = rng.normal(size=(20, 1600)), rng.normal(size=20)
    X[1] = X[0]
    model = vf.LinearRegression().fit(X, y)
    assert model.rank_ == 18
    assert_allclose(model.coef_, np.linalg.pinv(X - X.mean(axis=0), rcond=1e-10) @ y, atol=1e-13)


@pytest.mark.parametrize(("centre", "step"), [(2007, 1), (1.7e9, 86_400)])
def test_an_exact_cubic_far_from_the_origin(centre, step):
    offsets = np.arange(-17.0, 18)
    x, y = centre + step * offsets, offsets**3 - 4 * offsets + 2
    model = vf.PolynomialRegression(3).fit(x[:, None], y)
    assert_allclose(model.predict(x[:, None]), y, atol=1e-11)
    assert correct_digits(with_intercept(model), exact_least_squares(exact_powers(x, 3), y)) >= 14


@pytest.mark.parametrize("has_intercept", [True, False])
@pytest.mark.parametrize("rows", [12, 300])
def test_several_variables_give_scikit_learns_monomials(rng, has_intercept, rows):
    X = pd.DataFrame(
        {"a": rng.normal(size=rows) + 1, "b": rng.random(rows), "flag": np.arange(rows) % 2}
    )
    y, monomials = rng.normal(size=rows), PolynomialFeatures(3, include_bias=False).fit(X)
    model = vf.PolynomialRegression(3, fit_intercept=has_intercept).fit(X, y)
    table = monomials.transform(X)
    expected = np.linalg.pinv(table - has_intercept * table.mean(axis=0), rcond=1e-11) @ y
    assert_array_equal(model.get_feature_names_out(), monomials.get_feature_names_out())
    assert_allclose(model.coef_, expected, rtol=1e-7, atol=1e-8)
    assert_allclose(model.predict(X), table @ expected + model.intercept_, atol=1e-7)


def test_a_high_degree_predicts_well(rng):
    x = np.linspace(10, 12, 3000)
    model = vf.PolynomialRegression(60).fit(x[:, None], np.sin(20 * x))
    assert_allclose(model.predict(x[:, None]), np.sin(20 * x), atol=1e-12)


@pytest.mark.parametrize(
    "model", [vf.LinearRegression(ridge=2), vf.PolynomialRegression(3)], ids=repr
)
def test_descent_reaches_the_direct_answer_on_raw_columns(rng, model):
    X = rng.uniform(500, 4000, (200, 2)) * [1, 1e-3]
    y = X @ [0.1, 30] + 10 * rng.normal(size=200)
    direct = model.set_params(solver="auto").fit(X, y).predict(X)
    model.set_params(solver="gd", tol=1e-7).fit(X, y)
    assert_allclose(model.predict(X), direct, atol=1e-4)
    assert len(model.cost_history_) == model.n_iter_
    assert (np.diff(model.cost_history_) <= 0).all()
    cost = (np.sum((model.predict(X) - y) ** 2) + model.ridge * np.sum(model.coef_**2)) / 400
    assert model.cost_history_[-1] == pytest.approx(cost)


def test_descent_takes_the_steps_of_the_numpy_path_and_says_when_it_fails(rng):
    X, y = rng.normal(size=(80, 3)) * [1, 50, 1e4] + 7, rng.normal(size=80)
    with pytest.warns(ConvergenceWarning, match="max_iter=5"):
        model = vf.LinearRegression(solver="gd", learning_rate=0.1, max_iter=5).fit(X, y)
    standard = (X - X.mean(axis=0)) / X.std(axis=0)
    theta, costs = vf.reference.gradient_descent(standard, y - y.mean(), np.zeros(3), 0.1, 5)
    assert_allclose(model.coef_ * X.std(axis=0), theta)
    assert_allclose(model.cost_history_, costs)
    with pytest.raises(vf.DivergenceError, match="stable learning_rate"):
        vf.LinearRegression(solver="gd", learning_rate=50).fit(X, y)


@pytest.mark.parametrize(("degree", "far"), [(3, 1e9), (5, 99_999), (8, -999)])
def test_one_far_point_does_not_blur_the_others(degree, far):
    x = np.append(np.linspace(0, 1, 39), far)
    y = np.sin(6 * x)
    model = vf.PolynomialRegression(degree).fit(x[:, None], y)
    assert (
        correct_digits(with_intercept(model), exact_least_squares(exact_powers(x, degree), y)) >= 13
    )
    assert model.predict([[far]])[0] == pytest.approx(y[-1])


def test_weights_do_not_move_a_wide_fit_that_interpolates(rng):
    X, y = (rng.normal(size=(12, 70)) + 1e3) * 10 ** rng.uniform(-4, 4, 70), rng.normal(size=12)
    model = vf.LinearRegression(fit_intercept=False)
    plain = model.fit(X, y).coef_
    assert_allclose(
        model.fit(X, y, np.geomspace(1, 1e9, 12)).coef_, plain, atol=1e-9 * np.abs(plain).max()
    )


@pytest.mark.parametrize("columns", [2, 100])
def test_weights_whose_squares_vanish_are_named(rng, columns):
    X, y = rng.normal(size=(30, columns)), rng.normal(size=30)
    expected = np.linalg.lstsq(X - X.mean(axis=0), y - y.mean())[0]
    assert_allclose(
        vf.LinearRegression().fit(X, y, np.full(30, 1e-200)).coef_, expected, atol=1e-12
    )
    with pytest.raises(ValueError, match="sample_weight or y so small"):
        vf.LinearRegression().fit(X, y, np.full(30, 1e-300))
