"""What float64 cannot confirm is solved in longer numbers, and what it can stays as quick."""

import pickle

import dask.array as da
import numpy as np
import pandas as pd
import pytest
from hard_fits import routes_taken, thresholds
from numpy.testing import assert_allclose
from oracles import ExactFit, ExactFitWithLevel, many_digits
from sklearn.datasets import load_iris
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import KFold
from sklearn.preprocessing import PolynomialFeatures
from test_regression_search import each_form

import vorofit as vf
from vorofit.linear_model._candidates import confirm

NO_RIDGE = 1e-150  # for the oracle, whose answer is then the shortest


@pytest.fixture(autouse=True)
def _many_digits():
    with many_digits():
        yield


def clusters(kind="two", distance=1e6, rows=90, seed=0):
    """X, y, and which rows lie far out."""
    rng = np.random.default_rng(seed)
    X, is_far = rng.normal(size=(rows, 2)), rng.random(rows) < 0.55
    y = X[:, 0] * X[:, 1] + np.sin(X[:, 0]) + 0.3 * rng.normal(size=rows)
    match kind:
        case "two":
            X[is_far] += distance
        case "one place":
            X[is_far] = distance
        case "code":
            X[is_far, 0] = distance
        case "line":
            X[:8] = distance * rng.normal(size=(8, 1))
    return X, y, is_far


@each_form
@pytest.mark.parametrize("kind", ["two", "one place", "code", "line"])
@pytest.mark.parametrize("distance", [3, 1e3, 1e6, 1e9])
@pytest.mark.parametrize(("ridge", "intercept"), [(0, True), (0, False), (1, True)])
def test_clusters_at_any_distance(form, kind, distance, ridge, intercept):
    X, y, _ = clusters(kind, distance)
    exact = ExactFit(X, y, 5, ridge, intercept)
    routes_taken()
    found = vf.PolynomialRegressionCV([5], [ridge], fit_intercept=intercept).fit(form(X), y)
    assert distance > 3 or "multiprecision" not in routes_taken()
    assert found.best_score_ == pytest.approx(exact.left_out_score(), 1e-4)
    assert_allclose(found.predict(form(X)), exact.predict(X), atol=1e-4)
    assert found.rank_ == 20


@pytest.mark.parametrize("extra", ["copy", "flag", "both flags"])
@pytest.mark.parametrize("distance", [3, 1e4, 1e9])
@pytest.mark.parametrize("kind", ["two", "one place", "code"])
def test_a_true_dependence_hides_no_false_one(kind, distance, extra):
    X, y, is_far = clusters(kind, distance)
    more = {"copy": [2 * X[:, 0]], "flag": [is_far], "both flags": [y > 0, y <= 0]}[extra]
    X = np.column_stack([X, *more])
    routes_taken()
    found = vf.PolynomialRegression(3).fit(X, y)
    assert distance > 3 or "multiprecision" not in routes_taken()
    assert_allclose(found.predict(X), ExactFit(X, y, 3, NO_RIDGE).predict(X), atol=1e-4)


@pytest.mark.parametrize("degree", [2, 3, 4])
@pytest.mark.parametrize("kind", ["hinge", "imputed", "Fahrenheit", "hour", "shares"])
def test_ordinary_dependences_need_no_multiprecision(rng, kind, degree):
    x, z, y = rng.normal(size=(3, 300))
    columns = {
        "hinge": [x, np.maximum(x, 0), z],
        "imputed": [np.where(z > 1, 0.25, x), z > 1],
        "Fahrenheit": [x, 1.8 * x + 32, z],
        "hour": [np.sin(3 * x), np.cos(3 * x), z],
        "shares": [x / 10 + 0.4, z / 10 + 0.3, 0.3 - x / 10 - z / 10],
    }
    routes_taken()
    found = vf.PolynomialRegression(degree).fit(np.column_stack(columns[kind]), y)
    assert found.rank_ < found.coef_.size
    assert "multiprecision" not in routes_taken()


@pytest.mark.parametrize("columns", [1, 2])
@pytest.mark.parametrize("code", [30, 999_999])
def test_a_level_that_marks_a_code_for_missing_values(columns, code):
    X, y, is_far = clusters("code", code)
    frame = pd.DataFrame(X[:, :columns]).add_prefix("x").assign(gap=pd.Categorical(is_far))
    X = np.column_stack([X[:, :columns], is_far])
    found, exact = vf.PolynomialRegressionCV([3]).fit(frame, y), ExactFitWithLevel(X, y, 3)
    assert_allclose(found.predict(frame), exact.predict(X), atol=1e-6)
    assert found.best_score_ == pytest.approx(exact.left_out_score(), 1e-5)


@pytest.mark.parametrize("rows", [12, 19, 20, 21, 150], ids="{} rows for 20 terms".format)
@pytest.mark.parametrize("intercept", [False, True])
@pytest.mark.parametrize(("ridge", "standardize"), [(0, False), (0.1, False), (0.1, True)])
def test_it_is_exact_with_weights_and_several_targets(rng, rows, intercept, ridge, standardize):
    X, y = rng.normal(size=(rows, 2)) * [1e-3, 30] + [0, 2000], rng.normal(size=(rows, 2))
    repeats, new = rng.choice([0, 1, 4], rows), X[1:] / 2 + X[:-1] / 2
    model = vf.PolynomialRegression(
        5, ridge=ridge, fit_intercept=intercept, standardize=standardize
    )
    routes_taken()
    with thresholds(doubts_float64=True):
        model.fit(X, y, repeats)
    assert "multiprecision" in routes_taken()
    for k, target in enumerate(y.T):
        repeated = X.repeat(repeats, axis=0), target.repeat(repeats)
        exact = ExactFit(*repeated, 5, ridge or NO_RIDGE, intercept, standardize)
        assert_allclose(model.coef_[k], exact.theta[:20].astype(float), 1e-13)
        assert_allclose(
            model.predict(new)[:, k], exact.predict(new), 1e-13, 1e-10
        )  # as float64 may
    assert model.rank_ == (20 if ridge else min(20, np.count_nonzero(repeats) - intercept))


@pytest.mark.parametrize("seed", range(2))
def test_a_ridge_on_raw_powers_with_fewer_rows_than_terms(seed):
    rng = np.random.default_rng(seed)
    Z, y = rng.normal(size=(40, 3)), rng.normal(size=30)
    Z = np.column_stack([np.round(1.7e9 + 1e6 * Z[:, 0]), np.exp(2 * Z[:, 1]), Z[:, 2] > 0.5])
    Z[1] = Z[seed % 2]
    X, new = Z[:30], Z[30:]
    found, exact = vf.PolynomialRegressionCV([6], [1]).fit(X, y), ExactFit(X, y, 6, 1)
    assert found.best_score_ == pytest.approx(exact.left_out_score(), 1e-5)
    assert_allclose(found.predict(new), exact.predict(new), 1e-5)


@pytest.mark.parametrize(("degree", "centre", "spread"), [(20, 2000, 2), (18, 1.7e18, 1e15)])
def test_a_ridge_on_powers_that_cancel_or_overflow(rng, degree, centre, spread):
    X, y = np.round(centre + spread * rng.normal(size=(60, 1))), rng.normal(size=60)
    with many_digits(1000):
        expected = ExactFit(X, y, degree, 1).predict(X)
    found = vf.PolynomialRegression(degree, ridge=1).fit(X, y)
    assert_allclose(found.predict(X), expected, atol=1e-6)


@pytest.mark.parametrize("ridge", [0, 1e-20])
def test_the_rounding_of_a_copy_is_not_fitted(ridge):
    X, y, _ = clusters(distance=1e3)
    both = np.column_stack([X, 1.8 * X[:, 0] + 32])
    with thresholds(doubts_float64=True):
        found = vf.PolynomialRegression(3, ridge=ridge).fit(both, y)
    assert found.rank_ == (19 if ridge else 9)
    assert_allclose(found.predict(both), ExactFit(X, y, 3, ridge).predict(X), atol=1e-4)


def test_a_sample_of_rows_without_weight():
    X, y, _ = clusters(rows=128)
    X[1], weights = 1e12, np.arange(128) % 4 > 0
    found, exact = (
        vf.PolynomialRegression(5).fit(X, y, weights),
        ExactFit(X[weights], y[weights], 5),
    )
    assert_allclose(found.predict(X[weights]), exact.predict(X[weights]), atol=1e-6)


@each_form
def test_folds(form):
    X, y, _ = clusters()
    errors = [
        np.mean((ExactFit(X[own], y[own], 5).predict(X[test]) - y[test]) ** 2)
        for own, test in KFold(3).split(X)
    ]
    found = vf.PolynomialRegressionCV([5], cv=3).fit(form(X), y)
    assert found.best_score_ == pytest.approx(-np.mean(errors), 1e-9)


def test_such_a_model_is_used_like_any_other():
    X, y, _ = clusters()
    model = pickle.loads(pickle.dumps(vf.PolynomialRegression(5).fit(X, y)))
    expected = ExactFit(X, y, 5).predict(X)
    with pytest.warns(RuntimeWarning, match="may predict differently"):
        model.to_sklearn()
    assert_allclose(model.predict(da.from_array(X, 40)).compute(), expected, 1e-12)
    with pytest.raises(ValueError, match=r"X.*NaN"):
        model.predict([[0, np.nan]])
    with pytest.raises(ValueError, match="overflow"):
        model.predict([[0, 1e200]])
    model.intercept_ += 2
    assert_allclose(model.predict(X), expected + 2, atol=1e-12)
    model._basis["digits"][3, 2] = np.nan
    with pytest.raises(ValueError, match="damaged"):
        model.predict(X)
    model.coef_ = np.eye(20)[0]
    assert_allclose(model.predict(X), X[:, 0] + model.intercept_)


@pytest.mark.parametrize("intercept", [False, True])
def test_the_export(rng, intercept):
    X, y = rng.normal(size=(50, 2)) + 100, rng.normal(size=50)
    with thresholds(doubts_float64=True):
        model = vf.PolynomialRegression(4, fit_intercept=intercept).fit(X, y)
    assert_allclose(model.to_sklearn().predict(X), ExactFit(X, y, 4, 0, intercept).predict(X), 1e-9)


def test_it_warns_where_that_would_take_too_long():
    X, y, _ = clusters()
    with thresholds(multiprecision_cycles=1e5):
        with pytest.warns(ConvergenceWarning, match="cancel more digits"):
            vf.PolynomialRegression(6).fit(X, y)
        for cv in (None, 3):
            with pytest.warns(ConvergenceWarning) as caught:
                vf.PolynomialRegressionCV([1, 6], cv=cv).fit(X, y)
            assert "scores are in doubt" in str(caught[0].message)


def test_so_does_a_wide_ridge_whose_cost_is_right(rng):
    X = np.column_stack([np.round(1.7e9 + 1e6 * rng.normal(size=30)), rng.normal(size=(30, 2)) > 0])
    with thresholds(multiprecision_cycles=1e5), pytest.warns(ConvergenceWarning):
        vf.PolynomialRegression(6, ridge=1).fit(X, rng.normal(size=30))


@pytest.mark.parametrize("cv", [None, 5])
@pytest.mark.parametrize(("degrees", "highest"), [([1, 2, 9, 10], 2), (range(1, 11), 3)])
def test_a_search_on_real_data_needs_none(cv, degrees, highest):
    X = load_iris().data
    routes_taken()
    found = vf.PolynomialRegressionCV(degrees, cv=cv).fit(X[:, :3], X[:, 3])
    assert found.degree_ <= highest
    assert "multiprecision" not in routes_taken()


@pytest.mark.parametrize(
    ("cv", "kind", "rows", "top"), [(None, "one place", 50, 6), (3, "line", 80, 5)]
)
@pytest.mark.parametrize(("cycles", "is_scored"), [(1e13, True), (1e10, False)])
def test_above_an_overfitted_degree_a_score_is_true_or_absent(
    cv, kind, rows, top, cycles, is_scored
):
    X, y, _ = clusters(kind, rows=rows)
    with thresholds(multiprecision_cycles=cycles):
        found = vf.PolynomialRegressionCV([top, 1, top - 1], cv=cv).fit(X, y)

    def exact_score(degree):
        if cv is None:
            return ExactFit(X, y, degree, NO_RIDGE).left_out_score()
        fits = [
            (ExactFit(X[own], y[own], degree, NO_RIDGE), test) for own, test in KFold(cv).split(X)
        ]
        return -np.mean([np.mean((fit.predict(X[test]) - y[test]) ** 2) for fit, test in fits])

    expected = [exact_score(top) if is_scored else -np.inf, exact_score(1), exact_score(top - 1)]
    assert_allclose(found.scores_[:, 0], expected, 1e-5)


@pytest.mark.parametrize(
    ("errors", "ridge", "is_given_up"),
    [
        ([1, 101, 1e9], 0, True),
        ([1, 99, 1e9], 0, False),
        ([1, 101, 99.0], 0, False),
        ([101, 1, 1e9], 0, False),
        ([1, 101, 1e9], 1, False),
    ],
)
def test_an_unsure_error_alone_rules_out_no_degree(errors, ridge, is_given_up):
    def solve(at, ridge, effort):
        return 0.5 if effort > 0.01 else None

    is_due = np.array([[False], [False], [True]])
    found = confirm(np.c_[errors], np.arange(3), np.array([ridge]), ~is_due, is_due, solve)
    assert found[:, 0].tolist() == [False, False, is_given_up]


@pytest.mark.parametrize("repeats", [2, 40])
def test_few_distinct_rows_however_often_they_repeat(rng, repeats):
    X = clusters(distance=1e9, rows=8)[0].repeat(repeats, axis=0)
    y = rng.normal(size=len(X))
    found = vf.PolynomialRegression(3).fit(X, y)
    assert found.rank_ == 7
    assert_allclose(found.predict(X), y.reshape(8, -1).mean(axis=1).repeat(repeats), atol=1e-6)


@pytest.mark.parametrize("spread", [1e-3, 1])
def test_a_ridge_divides_its_coefficients_among_exact_copies(rng, spread):
    x, y = rng.normal(size=(2, 60))
    X = np.outer(207 + spread * x, [1, 2])
    expected = ExactFit(X, y, 8, 1e-4).theta[:-1].astype(float)
    found = vf.PolynomialRegression(8, ridge=1e-4).fit(X, y)
    assert_allclose(found.coef_, expected, atol=1e-6 * abs(expected).max())


def far_row(seed):
    """A few ordinary columns, some of them 0 or constant, and 999999 in all of one row."""
    rng = np.random.default_rng(seed)
    Z, y = rng.normal(size=(25, 3)), rng.normal(size=25)
    X = np.column_stack([Z[:, 0], Z[:, 1] > 2, np.round(2005 + 6 * Z[:, 2]), np.full(25, 3)])
    X[: 1 + seed % 3] = 999_999
    return X[:, rng.permutation(4)[:3]], y


@pytest.mark.filterwarnings("ignore:The least-squares coefficients cancel")
@pytest.mark.parametrize("seed", range(40))
def test_a_ridge_on_given_powers_drops_no_direction_that_matters(seed):
    X, y = far_row(seed)
    X = PolynomialFeatures(2, include_bias=False).fit_transform(X)
    # Rounding a coefficient moves the far row by about 1e-4.
    assert_allclose(vf.Ridge().fit(X, y).predict(X), ExactFit(X, y, 1, 1).predict(X), atol=2e-3)


@pytest.mark.parametrize("size", [1e2, 1e4, 1e6, 1e8])
def test_leaving_a_far_row_out_of_wide_data(rng, size):
    X, y = rng.normal(size=(12, 70)), rng.normal(size=12)
    X[4, 0] = size
    expected = ExactFit(X, y, 1, 1).left_out_score()
    assert vf.RidgeCV([1]).fit(X, y).best_score_ == pytest.approx(expected, 1e-6)


@pytest.mark.parametrize("seed", range(40))
def test_leaving_out_a_row_that_the_ridge_meets_at_almost_no_cost(seed):
    X, y = far_row(seed)
    found = vf.PolynomialRegressionCV([3], [1]).fit(X, y)
    assert found.best_score_ == pytest.approx(ExactFit(X, y, 3, 1).left_out_score(), 1e-4)


@each_form
@pytest.mark.filterwarnings("ignore:The least-squares coefficients cancel")
@pytest.mark.parametrize("seed", range(12))
def test_each_rows_own_result_is_as_exact_as_their_sum(form, seed):
    X, y = far_row(seed)
    X = PolynomialFeatures(2, include_bias=False).fit_transform(X)
    exact = ExactFit(X, y, 1, 1)
    found = vf.RidgeCV([1], scoring="r2", store_cv_results=True).fit(form(X), y)
    assert_allclose(found.cv_results_[:, 0] - y, exact.left_out_residuals(), 1e-4, 1e-6)


@pytest.mark.parametrize("rows", [8, 300], ids=["wide", "tall"])
def test_rows_keep_their_places_beside_those_of_no_weight(rng, rows):
    X, y = rng.normal(size=(rows, 9)), rng.normal(size=(rows, 2))
    weights = 4.0 * (np.arange(rows) % 4 > 0)
    data = vf.RidgeCV()._task(X, y, weights, True)
    fitter = vf._core.core.LeastSquaresFitter(data.rows)
    found = fitter.leave_out_in_multiprecision(data.objective._replace(ridge=4.0), 1.0, True)
    assert np.isnan(found.residuals[:, weights == 0]).all()
    for residuals, target in zip(found.residuals, y.T, strict=True):
        expected = ExactFit(X[weights > 0], target[weights > 0], 1, 1).left_out_residuals()
        assert_allclose(residuals[weights > 0], expected, 1e-12)
