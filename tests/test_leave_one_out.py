"""Leave-one-out agrees with fits that lack each row in turn."""

import numpy as np
import pandas as pd
import pytest
from exact_elastic_net import hard_table
from hard_fits import routes_taken, thresholds
from numpy.testing import assert_allclose
from oracles import exact_least_squares
from scipy import sparse
from sklearn import linear_model, model_selection
from sklearn.preprocessing import PolynomialFeatures
from test_elastic_net import regression
from test_regression_search import ALPHAS, each_form, pipeline, refitted

import vorofit as vf
from vorofit.linear_model import _leave_one_out


@each_form
@pytest.mark.parametrize("shape", [(70, 9), (30, 29), (25, 90)], ids=str)
@pytest.mark.parametrize("targets", [None, 1, 3])
@pytest.mark.parametrize(
    "parameters",
    [
        {},
        {"fit_intercept": False},
        {"alpha_per_target": True},
        {"scoring": "neg_mean_absolute_error"},
    ],
    ids=str,
)
def test_leave_one_out_is_scikit_learns(rng, form, shape, targets, parameters):
    X, y = regression(rng, *shape, targets)
    weights = rng.uniform(0.5, 2, len(y))
    found = vf.RidgeCV(ALPHAS[::-1], store_cv_results=True, **parameters).fit(form(X), y, weights)
    expected = linear_model.RidgeCV(ALPHAS[::-1], store_cv_results=True, **parameters).fit(
        X, y, weights
    )
    for name in ("cv_results_", "alpha_", "coef_", "intercept_"):
        assert_allclose(getattr(found, name), getattr(expected, name), 1e-5, 1e-7, strict=True)
    assert_allclose(found.best_score_, expected.best_score_, 1e-6)


@pytest.mark.parametrize("rows", [4, 14])
def test_leave_one_out_on_hard_tables(rows):
    for seed in range(12):
        X, y = hard_table(np.random.default_rng(seed), rows)
        design, alphas = np.column_stack([X, np.ones(rows)]), [1e-2, 0.1, 1, 100]
        found = vf.RidgeCV(alphas, store_cv_results=True).fit(X, y).cv_results_
        for position in (0, 3):
            ridges = [alphas[position]] * X.shape[1]
            for row in (0, rows - 1):
                others = np.arange(rows) != row
                shifted = design - np.append(X[row], 0)
                left_out = (
                    exact_least_squares(shifted[others], y[others], None, ridges)[-1] - y[row]
                )
                assert found[row, position] == pytest.approx(left_out**2, 1e-3), seed


@pytest.mark.parametrize("difference", [1e-1, 1e-2, 1e-5])
def test_leave_one_out_on_each_side_of_the_need_for_a_second_product(rng, difference):
    X, y = rng.normal(size=(30, 3)), rng.normal(size=30)
    alike = np.column_stack([X[:, :2], X[:, 0] + difference * X[:, 2]])
    found = vf.RidgeCV([1e-30], store_cv_results=True).fit(alike, y).cv_results_[:, 0]
    left_out = model_selection.LeaveOneOut()
    expected = model_selection.cross_val_predict(linear_model.LinearRegression(), X, y, cv=left_out)
    assert_allclose(found, (expected - y) ** 2, 1e-6)


def test_leaving_a_row_out_of_a_polynomial_through_every_point(rng):
    x = np.linspace(0, 1, 8)[:, None]
    y = x[:, 0] + 0.01 * rng.normal(size=8)
    shared = {"cv": model_selection.LeaveOneOut(), "scoring": "neg_mean_squared_error"}
    expected = [
        model_selection.cross_val_score(pipeline(degree, 0), x, y, **shared).mean()
        for degree in range(1, 11)
    ]
    assert_allclose(vf.PolynomialRegressionCV().fit(x, y).scores_[:, 0], expected, 1e-6)
    thrice = np.repeat(x[:3], 3, axis=0)
    assert (
        vf.PolynomialRegressionCV()
        .fit(thrice, np.repeat([0, 2, 1], 3) + 0.01 * rng.normal(size=9))
        .degree_
        == 2
    )


@each_form
@pytest.mark.parametrize("standardize", [False, True])
@pytest.mark.parametrize("size", [1e2, 1e4, 1e8])
def test_a_row_that_decides_a_coefficient_is_refitted(rng, form, standardize, size):
    X, y = regression(rng, 50, 4, 2)
    X[:, 2], X[[7, 49], [2, 0]] = 0, size
    found = vf.RidgeCV([1e-9, 1], scoring="r2", store_cv_results=True, standardize=standardize).fit(
        form(X), y
    )
    scaled = X / X.std(axis=0) if standardize else X
    for position, alpha in enumerate(found.alphas):
        expected = model_selection.cross_val_predict(
            vf.Ridge(alpha), scaled, y, cv=model_selection.LeaveOneOut()
        )
        assert_allclose(found.cv_results_[..., position], expected, 1e-5)


@pytest.mark.parametrize(("columns", "degree"), [(2, 4), (2, 9), (2, 10), (4, 6)])
def test_leaving_out_of_a_few_timestamps(rng, columns, degree):
    X, y = np.round(1.7e9 + 1e6 * rng.normal(size=(30, columns))), rng.normal(size=30)
    X, y = (X[:12], y[:12]) if degree == 4 else (X, y)
    found = vf.PolynomialRegressionCV([degree]).fit(X, y)
    assert_allclose(found.predict(X), y, atol=1e-7)
    expected = refitted(vf.PolynomialRegression(degree), X, y, None)
    assert found.best_score_ == pytest.approx(expected, 1e-6)


def left_out_by_svd(design, y, weights=None, ridge=0, intercept=True, rows=None):
    """prediction - y of the shortest fit without each of these rows."""
    residuals = []
    for row in range(len(y)) if rows is None else rows:
        own = np.ones(len(y)) if weights is None else weights.copy()
        own[row] = 0
        x, t = (each - intercept * np.average(each, 0, own) for each in (design, y))
        left, sizes, right = np.linalg.svd(np.sqrt(own)[:, None] * x, full_matrices=False)
        gains = np.divide(sizes, sizes**2 + ridge, where=sizes > 1e-11 * sizes[0], out=0 * sizes)
        residuals.append(x[row] @ right.T * gains @ left.T @ (np.sqrt(own) * t.T).T - t[row])
    return np.array(residuals)


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("dependence", ["repeats", "few values", "a copy", "dummies"])
@pytest.mark.parametrize(("columns", "degree"), [(64, 1), (65, 1), (150, 1), (4, 4), (5, 4)])
@pytest.mark.parametrize("intercept", [True, False])
def test_leaving_out_of_dependent_wide_rows(rng, form, dependence, columns, degree, intercept):
    X, y, weights = rng.normal(size=(60, columns)), rng.normal(size=(60, 2)), rng.uniform(1, 3, 60)
    weights[5] = 0
    if dependence == "repeats":
        X[[1, 2, 40]] = X[[0, 0, 39]]
    elif dependence == "few values":
        X[:, 2:] = X[:, [1]] > 0
    elif dependence == "a copy":
        X[:, 1:] = X[:, :3].sum(axis=1, keepdims=True) * np.arange(1, columns) / columns
    else:
        X = np.eye(max(columns, 40))[rng.integers(40, size=60), :columns]
    design = PolynomialFeatures(degree, include_bias=False).fit_transform(X)
    expected = weights @ left_out_by_svd(design, y, weights, 0, intercept) ** 2 / weights.sum()
    routes_taken()
    for numbers, work in ((1 << 23, 0), (2000, 0), (1 << 23, 2e8)):
        with thresholds(unit_target_numbers=numbers, refitted_work=work):
            search = vf.PolynomialRegressionCV([degree], fit_intercept=intercept)
            assert search.fit(form(X), y, weights).best_score_ == pytest.approx(-expected.mean())
    assert ("unit_targets" in routes_taken()) == (design.shape[1] > 64)


def test_one_repeated_row_does_not_rule_out_the_best_degree(rng):
    X = rng.normal(size=(520, 32))
    X[1], y = X[0], X[:, 0] * X[:, 1] + 0.01 * rng.normal(size=520)
    y[1] = y[0] + 0.01
    found = vf.PolynomialRegressionCV([1, 2]).fit(X, y)
    assert found.degree_ == 2
    design, rows = PolynomialFeatures(2, include_bias=False).fit_transform(X), [0, 1, 2, 519]
    by_row = vf.RidgeCV([1e-40], scoring="r2", store_cv_results=True).fit(design, y).cv_results_
    residuals = by_row[:, 0] - y
    assert_allclose(residuals[rows], left_out_by_svd(design, y, rows=rows), 1e-7)
    assert found.best_score_ == pytest.approx(-np.mean(residuals**2))


@pytest.mark.parametrize("standardize", [False, True])
@pytest.mark.parametrize("work", [0, 2e8])
def test_a_weak_ridge_on_many_powers(rng, standardize, work):
    X, y = rng.uniform(0, 1, size=(60, 2)), rng.normal(size=60)
    X[1] = X[0]
    design = PolynomialFeatures(11, include_bias=False).fit_transform(X)
    design /= design.std(axis=0) if standardize else 1
    routes_taken()
    with thresholds(refitted_work=work):
        found = vf.PolynomialRegressionCV([11], [1e-13, 1e-3], standardize=standardize).fit(X, y)
    assert ("unit_targets" in routes_taken()) == (work == 0)
    expected = [np.mean(left_out_by_svd(design, y, None, ridge) ** 2) for ridge in found.ridges_]
    assert_allclose(-found.scores_[0], expected, 1e-5)


@pytest.mark.parametrize("scale", [1, 1e2, 1e3, 1e6, 1e8, 1e12])
@pytest.mark.parametrize("alphas", [[0.1, 1, 10], np.logspace(-2, 2, 12)], ids=len)
def test_a_weak_ridge_on_wide_data_with_a_repeated_row(rng, scale, alphas):
    X, y = scale * rng.normal(size=(21, 80)), rng.normal(size=21)
    X[1] = X[0]
    found = vf.RidgeCV(alphas, store_cv_results=True).fit(X, y).cv_results_
    for alpha, squares in zip(alphas, found.T, strict=True):
        residuals = left_out_by_svd(X, y, None, alpha)
        assert_allclose(squares, residuals**2, 1e-5)
        last = vf.Ridge(alpha).fit(X[:-1], y[:-1]).predict(X[-1:])
        assert_allclose(last - y[-1], residuals[-1], 1e-6)


@pytest.mark.parametrize("outlier", [1e5, 3e6, 1e7, 3e7])
def test_an_outlier_without_an_intercept(outlier):
    for seed in range(8):
        rng = np.random.default_rng(seed)
        X, y = rng.normal(size=(50, 2)), rng.normal(size=50)
        X[3, 0], others = outlier, np.arange(50) != 3
        # That row's error dwarfs the others'.
        error = pipeline(3, 0, intercept=False).fit(X[others], y[others]).predict(X[[3]]) - y[3]
        found = vf.PolynomialRegressionCV([3], fit_intercept=False).fit(X, y)
        assert found.best_score_ == pytest.approx(-(error.item() ** 2) / 50, 1e-5)


def test_more_levels_of_one_row_than_can_be_refitted(rng):
    levels = np.append(np.arange(510), np.arange(190) % 10 + 510)
    X, y = np.column_stack([np.eye(520)[levels], rng.normal(size=700)]), rng.normal(size=700)
    found = vf.RidgeCV([1e-7], scoring="r2", store_cv_results=True).fit(X, y).cv_results_[:, 0]
    rows = [0, 509, 699]
    assert_allclose((found - y)[rows], left_out_by_svd(X, y, None, 1e-7, rows=rows), 1e-5)
    with pytest.raises(ValueError, match=r"510 fits without a row.*limit is 500"):
        vf.PolynomialRegressionCV([1]).fit(X, y)


@pytest.mark.parametrize("slope", [0, 10])
@pytest.mark.parametrize(
    ("name", "value"),
    [("_CHEAP_REFITS", 3000), ("_CHEAP_REFITS", 1e9), ("_NUMBERS_REFITTED_AT_ONCE", 1)],
)
def test_only_a_degree_that_has_lost_is_spared_costly_refits(rng, monkeypatch, slope, name, value):
    monkeypatch.setattr(_leave_one_out, name, value)
    x = rng.normal(size=200)
    y = slope * x**2 + rng.normal(size=200)
    X = np.column_stack([x, np.eye(200)[:, :15]])
    found = vf.PolynomialRegressionCV([1, 2]).fit(X, y)
    for degree, (score,) in zip(found.degrees_, found.scores_, strict=True):
        if value == 3000 and slope and degree == 1:
            assert score == -np.inf
            continue
        design = PolynomialFeatures(degree, include_bias=False).fit_transform(X)
        assert score == pytest.approx(-np.mean(left_out_by_svd(design, y) ** 2))


@pytest.mark.parametrize(("singles", "sign"), [(3, 1), (3, -1), (520, -1)])
def test_levels_of_one_row(rng, singles, sign):
    """With a positive sign, one of them is the reference level."""
    x, levels = rng.normal(size=600), sign * np.arange(600).clip(max=singles)
    y, weights = 10 * x**2 + rng.normal(size=600), rng.uniform(1, 2, 600)
    frame = pd.DataFrame({"x": x, "level": pd.Categorical(levels)})
    found = vf.PolynomialRegressionCV([1, 2]).fit(frame, y, weights)
    dummies = pd.get_dummies(frame["level"], drop_first=True).to_numpy(float)
    for degree, (score,) in zip(found.degrees_, found.scores_, strict=True):
        powers, alone = np.vander(x, degree + 1)[:, :-1], np.abs(levels) < np.abs(levels).max()
        residuals = np.empty(600)
        residuals[~alone] = left_out_by_svd(powers[~alone], y[~alone], weights[~alone])
        if sign > 0:
            design = np.column_stack([powers, dummies])
            residuals[alone] = left_out_by_svd(design, y, weights, rows=np.flatnonzero(alone))
        else:
            others = linear_model.LinearRegression().fit(powers[~alone], y[~alone], weights[~alone])
            residuals[alone] = others.predict(powers[alone]) - y[alone]
        assert score == pytest.approx(-np.average(residuals**2, weights=weights))


@pytest.mark.parametrize("is_alone", [False, True])
def test_a_far_row_counts_against_a_wide_degree_that_could_win(rng, is_alone):
    X, y = rng.normal(size=(40, 12)), rng.normal(size=40)
    X[0], X[2], y[2] = 1e9, X[1], y[1]
    with thresholds(refitted_work=0):
        found = vf.PolynomialRegressionCV([2] if is_alone else [0, 2]).fit(X, y)
    error = pipeline(2, 0).fit(X[1:], y[1:]).predict(X[:1]).item() - y[0]
    if is_alone:
        assert found.best_score_ == pytest.approx(-(error**2) / 40)
    else:
        assert found.degree_ == 0
        assert -np.inf < found.scores_[1, 0] < 2 * found.best_score_


def test_the_only_row_of_a_level(rng):
    x, level = rng.normal(size=60), np.append(np.arange(59) % 2, 2)
    frame, y = (
        pd.DataFrame({"x": x, "level": pd.Categorical(level)}),
        x**3 + level + 0.1 * rng.normal(size=60),
    )
    found = vf.PolynomialRegressionCV(range(1, 7)).fit(frame, y)
    for degree, (score,) in zip(found.degrees_, found.scores_, strict=True):
        design = np.column_stack([np.vander(x, degree + 1)[:, :-1], level == 1, level == 2])
        assert score == pytest.approx(refitted(pipeline(1, 0), design, y, None))


@pytest.mark.parametrize(
    ("shape", "count"), [((70, 9), 3), ((70, 9), 4), ((25, 90), 11), ((25, 90), 12)]
)
def test_both_sides_of_the_number_of_ridges_that_share_a_factor(rng, shape, count):
    X, y = regression(rng, *shape)
    alphas, weights = np.logspace(-2, 3, count), rng.uniform(0.5, 2, len(y))
    found = vf.RidgeCV(alphas, store_cv_results=True).fit(X, y, weights)
    expected = linear_model.RidgeCV(alphas, store_cv_results=True).fit(X, y, weights)
    assert_allclose(found.cv_results_, expected.cv_results_, 1e-7)


@pytest.mark.parametrize("alpha", [1e-14, 1e-10, 1e-9, 1e-7, 1e-4])
def test_a_ridge_that_only_breaks_ties_needs_no_multiprecision(rng, alpha):
    X, y = rng.normal(size=(60, 80)), rng.normal(size=60)
    X[1] = X[0]
    with thresholds(multiprecision_cycles=0):
        found = vf.RidgeCV([alpha]).fit(X, y)
    assert -found.best_score_ == pytest.approx(np.mean(left_out_by_svd(X, y, None, alpha) ** 2))
