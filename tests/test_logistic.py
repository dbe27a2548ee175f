"""LogisticRegression reaches the optimum, by every route that it can take."""

import warnings

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from optimum import Objective, logistic_gap, theta_of
from oracles import classification, labels_from, peer
from scipy import sparse
from sklearn import datasets, linear_model
from sklearn.exceptions import ConvergenceWarning

import vorofit as vf


def assert_optimal(X, y, C=1.0, l1_ratio=0.0, weights=None, hard=None):
    model = vf.LogisticRegression(C=C, l1_ratio=l1_ratio).fit(X, y, weights)
    gap = logistic_gap(model, X, y, C=C, l1_ratio=l1_ratio, weights=weights, hard=hard)
    assert gap <= model.gap_ <= 1e-8
    return model


@given(
    st.integers(20, 400),
    st.integers(1, 25),
    st.integers(2, 6),
    st.sampled_from([1e-3, 1, 1e4]),
    st.sampled_from([0, 0, 0.4, 1]),
    st.sampled_from(["free", "none", "penalised"]),
    st.booleans(),
    st.booleans(),
)
def test_small_problems_in_any_units(
    rows, columns, classes, C, l1_ratio, intercept, is_weighted, is_sparse
):
    rng = np.random.default_rng(rows)
    X, y = classification(rng, rows, columns, classes)
    X = (X + rng.choice([0, 0, 50], columns)) * 10.0 ** rng.integers(-3, 5, columns)
    X[rng.random(X.shape) < 0.5 * is_sparse] = 0
    weights = rng.exponential(size=rows) if is_weighted else None
    model = vf.LogisticRegression(C=C, l1_ratio=l1_ratio, fit_intercept=intercept != "none")
    if intercept == "penalised":
        model.set_params(solver="liblinear", multi_class="multinomial" if classes > 2 else "auto")
    model.fit(sparse.csr_array(X) if is_sparse else X, y, weights)
    assert (
        logistic_gap(model, X, y, C=C, l1_ratio=l1_ratio, weights=weights, intercept=intercept)
        < 1e-9
    )


@pytest.mark.parametrize(
    "load", [datasets.load_iris, datasets.load_wine, datasets.load_breast_cancer]
)
def test_small_problems_are_polished(load):
    X, y = load(return_X_y=True)
    objective, model = Objective(X, y), vf.LogisticRegression().fit(X, y)
    assert (
        np.abs(objective.newton_moves(theta_of(model))).max()
        < 1e-9 * np.abs(model.decision_function(X)).max()
    )
    assert model.gap_ <= 1e-13


@pytest.mark.parametrize("l1_ratio", [0, 1])
def test_digits(l1_ratio):
    assert_optimal(*datasets.load_digits(return_X_y=True), l1_ratio=l1_ratio)


@pytest.mark.parametrize(
    ("rows", "columns", "classes"),
    [(70_000, 12, 2), (30_000, 9, 7), (2500, 260, 4), (90, 900, 2), (70, 300, 3)],
)
@pytest.mark.parametrize("l1_ratio", [0, 0.7])
def test_larger_problems_with_correlated_raw_columns(rng, rows, columns, classes, l1_ratio):
    X, y = classification(rng, rows, columns, classes)
    X = (X + 2 * rng.normal(size=(rows, 1)) + rng.choice([0, 100], columns)) * rng.choice(
        [0.1, 1, 300], columns
    )
    assert_optimal(X, y, l1_ratio=l1_ratio)


@pytest.mark.parametrize(
    ("classes", "C", "l1_ratio"), [(2, 1, 0), (3, 100, 0), (2, 1, 1), (2, 50, 0.5), (3, 30, 1)]
)
def test_sparse_text(rng, classes, C, l1_ratio):
    rows, columns = 1500, 1800 // classes
    words = np.minimum(rng.zipf(1.2, (rows, 25)), 10**6) % columns
    X = sparse.coo_array(
        (np.ones(words.size), (np.arange(rows).repeat(25), words.ravel())), (rows, columns)
    )
    y = (X @ rng.normal(size=(columns, classes)) + rng.gumbel(size=(rows, classes))).argmax(axis=1)
    assert_optimal(X, y, C, l1_ratio)


@pytest.mark.parametrize("rows", [1000, 60_000])
@pytest.mark.parametrize("C", [1, np.inf])
class TestWhatCouldFoolTheSolver:
    def test_unix_times(self, rng, rows, C):
        X = rng.normal(size=(rows, 2))
        y = labels_from(rng, X @ [2, 1])
        X[:, 1] = 1.7e9 + 1e6 * X[:, 1]
        assert_optimal(X, y, C)
        assert_optimal(sparse.csr_array(X), y, C)

    def test_signal_in_the_difference_of_two_times(self, rng, rows, C):
        start, duration = (
            1.7e9 + np.round(1e7 * rng.normal(size=rows)),
            np.round(3 * rng.normal(size=rows)),
        )
        y = labels_from(rng, duration / 2)
        assert_optimal(np.column_stack([start, start + duration]), y, C)

    @pytest.mark.parametrize("row", [0, 777])
    @pytest.mark.parametrize("size", [1e6, 1e12])
    @pytest.mark.parametrize("l1_ratio", [0, 1])
    def test_a_sentinel_on_the_right_side(self, rng, rows, C, row, size, l1_ratio):
        X = rng.normal(size=(rows, 3))
        y = labels_from(rng, X @ [1, 1, 0])
        X[row, 0], y[row] = size, 1
        assert assert_optimal(X, y, C, l1_ratio).coef_[0, 0] > 0.5

    def test_a_sentinel_on_the_wrong_side(self, rng, rows, C):
        X = rng.normal(size=(rows, 3))
        y = labels_from(rng, X @ [1, 1, 0])
        X[777, 0], y[777] = 1e9, 0
        assert_optimal(X, y, C)

    def test_rare_columns_and_a_rare_class(self, rng, rows, C):
        X, y = classification(rng, rows, 6, 3, strength=1)
        y[rng.choice(rows, 9, replace=False)] = 3
        rare = np.zeros((rows, 2))
        for label in range(4):
            rare[np.flatnonzero(y == label)[-3:-1], 0] = 1000
            rare[np.flatnonzero(y == label)[-1], 1] = 1e-3
        assert_optimal(np.hstack([X, rare]), y, C)

    def test_sorted_rows_and_a_few_heavy_weights(self, rng, rows, C):
        X, y = classification(rng, rows, 4, 3)
        weights = np.ones(rows)
        weights[rng.choice(rows, 5)] = rows
        order = np.argsort(y)
        assert_optimal(X[order], y[order], C, weights=weights)

    @pytest.mark.parametrize("classes", [2, 3])
    def test_constant_and_repeated_columns(self, rng, rows, C, classes):
        X, y = classification(rng, rows, 3, classes)
        X = np.column_stack([X, np.full(rows, 0.1), X[:, 0], np.zeros(rows)])
        model = (
            vf.LogisticRegression(C=C, warm_start=True)
            .fit(X + rng.normal(size=X.shape), y)
            .fit(X, y)
        )
        assert logistic_gap(model, X, y, C=C) < 1e-7
        assert_array_equal(model.coef_[:, [3, 5]], 0)


@pytest.mark.parametrize("factor", [1e-4, 1e-180, 1e180])
def test_rescaling_a_column_changes_no_prediction(rng, factor):
    X = rng.normal(size=(500, 2))
    y = labels_from(rng, X @ [0.5, 3])
    expected = peer(C=np.inf, solver="newton-cholesky", tol=1e-14).fit(X, y)
    scaled = X * [1, factor]
    found = vf.LogisticRegression(C=np.inf).fit(scaled, y)
    assert_allclose(found.predict_proba(scaled), expected.predict_proba(X), rtol=1e-9)


def test_float32_is_fitted_as_the_same_values_in_float64(rng):
    X, y = classification(rng, 900, 20)
    X = (X + 2000 * np.eye(20)[0]).astype(np.float32)
    assert_array_equal(
        assert_optimal(X, y).coef_, vf.LogisticRegression().fit(X.astype(float), y).coef_
    )


@given(st.integers(0, 10**6), st.integers(2, 4), st.sampled_from([0, 0.5, 1]))
def test_weights_are_repeats_and_order_is_nothing(seed, classes, l1_ratio):
    rng = np.random.default_rng(seed)
    X, y = classification(rng, 120, 4, classes)
    weights = rng.choice([0, 1, 1, 2, 200], 120, p=[0.2, 0.3, 0.3, 0.16, 0.04])
    weights[:classes] = 1
    model = vf.LogisticRegression(l1_ratio=l1_ratio)
    repeated = rng.permutation(np.arange(120).repeat(weights))
    objective = Objective(X[repeated], y[repeated], l1_ratio=l1_ratio)
    assert objective.gap(model.fit(X, y, weights)) < 1e-15
    assert objective.gap(model.fit(X[repeated], y[repeated])) < 1e-15


def test_a_class_of_zero_weight_is_kept_but_not_fitted(rng):
    X, y = classification(rng, 150, 3, 3)
    found = vf.LogisticRegression().fit(X, y, y != 1)
    assert_array_equal(found.classes_, [0, 1, 2])
    assert -1000 < found.intercept_[1] <= -40
    # Softmax of two classes penalises both rows, which for their difference halves the penalty.
    found.coef_, found.intercept_ = (
        np.diff(each[::2], axis=0) for each in (found.coef_, found.intercept_)
    )
    assert logistic_gap(found, X[y != 1], y[y != 1], C=2) < 1e-15


@pytest.mark.parametrize("rows", [200, 80_000])
@pytest.mark.parametrize(
    "kind", ["complete", "one category", "the reference category", "one class of three"]
)
def test_separation_is_named(rng, rows, kind):
    X, y = classification(rng, rows, 3, strength=1)
    in_category = np.arange(rows) >= rows - 3
    if kind == "complete":
        y = X[:, 0] > 0.3
    elif kind == "one class of three":
        y = np.where(X[:, 0] > 1, 2, y)
    else:
        X[:, 2], y = in_category == (kind == "one category"), np.where(in_category, 1, y)
    with pytest.warns(ConvergenceWarning, match="separation.*finite C"):
        model = vf.LogisticRegression(C=np.inf).fit(X, y)
    assert np.isfinite(model.coef_).all()


def test_a_solver_that_is_cut_short_says_so():
    with pytest.warns(ConvergenceWarning, match="max_iter=1"):
        model = vf.LogisticRegression(max_iter=1).fit(*datasets.load_breast_cancer(return_X_y=True))
    assert_array_equal(model.n_iter_, [1])


@pytest.mark.parametrize("solver", ["lbfgs", "newton-cg", "newton-cholesky"])
@pytest.mark.parametrize("old", [{"max_iter": 1}, {"max_iter": 3}, {"max_iter": 10}])
@pytest.mark.parametrize("load", [datasets.load_breast_cancer, datasets.load_digits])
def test_old_settings_are_no_worse_than_in_scikit_learn(load, solver, old):
    X, y = load(return_X_y=True)
    objective = Objective(X, y)
    with warnings.catch_warnings(action="ignore"):
        ours, theirs = (
            objective.value_of(library.LogisticRegression(solver=solver, **old).fit(X, y))
            for library in (vf, linear_model)
        )
    assert ours <= theirs * (1 + 1e-8)


def test_a_hessian_from_sampled_rows(rng):
    X, y = classification(rng, 12_000, 40, 8)
    model = assert_optimal(X + rng.normal(size=(len(X), 3)) @ rng.normal(size=(3, 40)), y)
    assert model.n_passes_ < 20


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("kind", ["rare levels in raw units", "separable clusters", "heavy tails"])
def test_curvature_that_changes_violently_on_the_way(seed, kind):
    rng = np.random.default_rng(seed)
    X, y = rng.normal(size=(3000, 150)), rng.integers(2, size=3000)
    if kind == "heavy tails":
        X = np.exp(3 * X[:, :100])
        y = labels_from(rng, X @ rng.normal(size=100))
    elif kind == "separable clusters":
        X = (X + rng.normal(size=(2, 150))[y]) * 10 ** rng.uniform(-3, 5, 150)
    else:
        X[:, 2:] = np.eye(148)[np.minimum(rng.zipf(2, 3000), 148) - 1]
        X, y = X * 10 ** rng.uniform(-4, 5, 150), labels_from(rng, X[:, 0] - 3)
    assert_optimal(X, y)


@pytest.mark.parametrize(("shape", "l1_ratio"), [((12_000, 160), 1), ((2500, 500), 0)])
def test_many_columns_do_not_hide_the_difference_of_two_times(rng, shape, l1_ratio):
    X = rng.normal(size=shape)
    duration = np.round(30 * X[:, 1])
    y = labels_from(rng, X[:, 2:100].sum(axis=1) / 10 + duration / 100)
    X[:, 0] = 1.7e9 + np.round(1e7 * X[:, 0])
    X[:, 1] = X[:, 0] + duration
    assert_optimal(X, y, l1_ratio=l1_ratio, hard=2)
