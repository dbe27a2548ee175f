"""Dual ascent and its certificate, and prediction with many classes."""

import hard_fits
import numpy as np
import pytest
from hard_fits import routes_taken, thresholds
from numpy.testing import assert_allclose, assert_array_equal
from optimum import logistic_gap
from oracles import LAYOUTS, embeddings
from scipy import sparse, special
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import KFold

import vorofit as vf

ALWAYS_DUAL = hard_fits.THRESHOLDS["dual"]


def fit_by_dual(X, y, weights=None, **arguments):
    with thresholds(**ALWAYS_DUAL):
        return vf.LogisticRegression(**arguments).fit(X, y, weights)


def checked_solver(seed):
    rng = np.random.default_rng(seed)
    classes, columns = rng.choice([3, 9, 17, 40]), rng.choice([5, 20, 33])
    X, y = embeddings(rng, classes * rng.choice([1, 3, 12]), columns, classes)
    X = [X, np.maximum(X, 0) * 4, X + 1e4 * (seed % 2), sparse.csr_array(X * (X > 0.2))][seed % 4]
    weights = [None, rng.exponential(size=len(y)), 1 + (np.arange(len(y)) >= classes) * 9.0][
        seed % 3
    ]
    C, intercept = (
        10.0 ** rng.integers(-2, 3),
        ["free", "free", "none", "free", "penalised"][seed % 5],
    )
    model = fit_by_dual(
        X,
        y,
        weights,
        C=C,
        fit_intercept=intercept != "none",
        multi_class="multinomial",
        solver="liblinear" if intercept == "penalised" else "lbfgs",
    )
    gap = logistic_gap(model, X, y, C=C, weights=weights, intercept=intercept)
    assert gap <= model.gap_ <= 1e-8, seed
    return model.solver_


def test_dual_ascent_proves_its_own_answer():
    """It is forced on tables that do not suit it, and may leave a few of them."""
    assert [checked_solver(seed) for seed in range(40)].count("dual-ascent") >= 37


@pytest.mark.parametrize("C", [1, 100, 1e4])
def test_embeddings_take_that_route_by_default(rng, C):
    X, y = embeddings(rng, 600, 160, 40)
    order = np.argsort(y)
    model = vf.LogisticRegression(C=C).fit(X[order], y[order])
    assert model.solver_ == "dual-ascent"
    assert logistic_gap(model, X, y, C=C) <= model.gap_ <= 1e-8


@pytest.mark.parametrize("missing_bytes", [0, 1])
def test_probabilities_too_large_to_keep_take_the_other_route(rng, missing_bytes):
    X, y = embeddings(rng, 300, 4, 60)
    with thresholds(**ALWAYS_DUAL, dual_bytes=300 * (4 * 60 - 32 * 4) - missing_bytes):
        model = vf.LogisticRegression().fit(X, y)
    assert (model.solver_ == "dual-ascent") == (missing_bytes == 0)
    assert logistic_gap(model, X, y) <= model.gap_ <= 1e-8


def test_the_bound_of_a_loose_fit_is_near_its_gap(rng):
    X, y = embeddings(rng, 300, 20, 12)
    loose, tight = fit_by_dual(X, y, tol=1e-2), fit_by_dual(X, y)
    assert loose.n_passes_ < tight.n_passes_
    assert loose.gap_ / 30 < logistic_gap(loose, X, y) <= loose.gap_ <= 1e-4


def test_a_tolerance_beyond_float32_goes_on_in_float64(rng):
    X, y = embeddings(rng, 300, 20, 12)
    routes_taken()
    model = fit_by_dual(X, y, tol=1e-7)
    assert "dual_ascent" in routes_taken()
    assert model.solver_ != "dual-ascent"
    assert logistic_gap(model, X, y) <= model.gap_ <= 1e-13


def test_a_poor_choice_is_left(rng):
    X, y = rng.normal(size=(3000, 200)) * np.geomspace(0.3, 100, 200), rng.integers(16, size=3000)
    routes_taken()
    model = vf.LogisticRegression().fit(X, y)
    assert "dual_ascent" in routes_taken()
    assert model.solver_ != "dual-ascent"
    assert logistic_gap(model, X, y) <= model.gap_ <= 1e-8


@pytest.mark.parametrize("form", LAYOUTS.values(), ids=LAYOUTS)
def test_any_form_of_the_rows(rng, form):
    X, y = embeddings(rng, 200, 30, 11)
    X = np.round(10 * X.astype(float))
    model = fit_by_dual(form(X), y, C=0.1)
    assert model.solver_ == "dual-ascent"
    assert logistic_gap(model, X, y, C=0.1) <= model.gap_ <= 1e-8


@pytest.mark.parametrize("rows", [1024, 1025])
def test_fortran_order_on_both_sides_of_the_copy(rng, rows):
    X, y = embeddings(rng, rows, 1024, 5)
    model = fit_by_dual(np.asfortranarray(X), y)
    assert model.solver_ == "dual-ascent"
    assert logistic_gap(model, X, y) <= model.gap_ <= 1e-8


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("intercept", ["free", "none"])
def test_columns_that_dwarf_the_rest_keep_that_route(rng, form, intercept):
    X, y = embeddings(rng, 400, 30, 12)
    start = 1.7e9 + 1e7 * rng.normal(size=400)
    amounts = 1e4 * rng.gamma(4, size=400)
    X = np.column_stack([start, start + 3 * rng.normal(size=400) + y % 2, amounts, amounts, X])
    model = fit_by_dual(form(X), y, fit_intercept=intercept == "free")
    assert model.solver_ == "dual-ascent"
    assert logistic_gap(model, X, y, intercept=intercept, hard=4) <= model.gap_ <= 1e-8


@pytest.mark.parametrize(("C", "is_tried"), [(1e7, True), (1e11, False)])
def test_a_penalty_too_weak_for_float32(rng, C, is_tried):
    X, y = embeddings(rng, 300, 5, 9)
    routes_taken()
    model = fit_by_dual(X, y, C=C)
    assert ("dual_ascent" in routes_taken()) == is_tried
    assert logistic_gap(model, X, y, C=C) <= model.gap_ <= 1e-8


@pytest.mark.parametrize("C", [0.003, 0.3])
def test_a_strong_ridge_needs_only_the_diagonal(rng, C):
    X, y = embeddings(rng, 2000, 300, 5)
    routes_taken()
    with thresholds(dual_price=1e30):
        model = vf.LogisticRegression(C=C).fit(X, y)
    assert ("diagonal_model" in routes_taken()) == (C < 0.1)
    assert logistic_gap(model, X, y, C=C) <= model.gap_ <= 1e-8


def test_a_gradient_large_enough_to_be_summed_in_waves(rng):
    X, y = embeddings(rng, 4000, 700, 200)
    theta = rng.normal(size=(700, 200))
    residuals = special.softmax(X @ theta, axis=1) - np.eye(200)[y]
    assert_allclose(vf.grad(X, y, theta, loss="softmax"), X.T @ residuals / 4000, atol=1e-15)


def test_a_memory_map(rng, tmp_path):
    X, y = embeddings(rng, 600, 160, 40)
    np.save(tmp_path / "X.npy", X)
    mapped = vf.LogisticRegression().fit(np.load(tmp_path / "X.npy", mmap_mode="r"), y)
    assert_array_equal(mapped.coef_, vf.LogisticRegression().fit(X, y).coef_)


def test_rows_and_classes_of_no_weight(rng):
    X, y = embeddings(rng, 400, 20, 10)
    weights = rng.integers(0, 3, len(y))
    model = fit_by_dual(X, y, weights, class_weight={3: 0})
    kept = np.arange(10) != 3
    assert model.solver_ == "dual-ascent"
    assert 3 not in model.predict(X)
    model.coef_, model.intercept_ = model.coef_[kept], model.intercept_[kept]
    assert logistic_gap(model, X, y, weights=weights * (y != 3)) <= model.gap_ <= 1e-8


@pytest.mark.parametrize("bad", [np.nan, np.inf])
def test_a_bad_value_is_named(rng, bad):
    X, y = embeddings(rng, 40_000, 4, 10)
    X[31_234, 2] = bad
    with pytest.raises(ValueError, match="row 31234, column 2"):
        fit_by_dual(X, y)


def test_a_warm_start_saves_passes_and_a_wild_one_does_no_harm(rng):
    X, y = embeddings(rng, 400, 30, 20)
    model = fit_by_dual(X, y, C=100, warm_start=True)
    cold = model.n_passes_
    with thresholds(**ALWAYS_DUAL):
        assert model.fit(X, y).n_passes_ < 0.6 * cold
        model.coef_ = 1e30 * rng.normal(size=model.coef_.shape)
        model.fit(X, y)
    assert logistic_gap(model, X, y, C=100) <= model.gap_ <= 1e-8


def test_max_iter_is_honoured(rng):
    X, y = embeddings(rng, 2000, 8, 10)
    with pytest.warns(ConvergenceWarning, match="max_iter=1 "):
        model = fit_by_dual(X * np.geomspace(1, 300, 8), y, C=100, max_iter=1)
    assert model.n_passes_ < 120


def test_one_row_a_class_and_over_a_thousand_classes(rng):
    X, y = embeddings(rng, 1100, 16, 1100)
    model = vf.LogisticRegression().fit(X, y)
    assert logistic_gap(model, X, y, hard=0) <= model.gap_ <= 1e-8


@pytest.mark.parametrize("form", [np.asarray, np.asfortranarray, sparse.csr_array])
@pytest.mark.parametrize("route", ["dual", "as shipped"])
def test_every_fit_of_a_path_is_the_optimum_of_its_fold(rng, form, route):
    X, y = embeddings(rng, 150, 12, 6)
    folds = list(KFold(3, shuffle=True, random_state=0).split(X))
    folds.append((rng.integers(150, size=200), np.arange(20)))  # with repeats, in any order
    Cs = [0.01, 1, 30, 1000]
    with thresholds(**hard_fits.THRESHOLDS[route]):
        search = vf.LogisticRegressionCV(Cs=Cs, cv=folds, use_legacy_attributes=False).fit(
            form(X), y
        )
    assert (search.solver_ == "dual-ascent") == (route == "dual")
    model = vf.LogisticRegression()
    for (train, _), path in zip(folds, search.coefs_paths_[:, 0], strict=True):
        for C, theta in zip(Cs, path, strict=True):
            model.coef_, model.intercept_ = theta[:, :-1], theta[:, -1]
            assert logistic_gap(model, X[train], y[train], C=C) <= 1e-8


@pytest.mark.parametrize("shape", [(3000, 40, 2), (60, 400, 2), (600, 160, 40)])
@pytest.mark.parametrize("l1_ratio", [0, 1])
def test_a_fold_does_not_read_its_test_rows(rng, shape, l1_ratio):
    X, y = embeddings(rng, *shape)
    train = np.flatnonzero(np.arange(len(y)) % 7 != 3)
    spoilt = np.full_like(X, np.nan)
    spoilt[train] = X[train]
    search = vf.LogisticRegressionCV(
        Cs=[10], l1_ratios=[l1_ratio], cv=[(train, train)], refit=False
    )
    assert logistic_gap(search.fit(spoilt, y), X[train], y[train], C=10, l1_ratio=l1_ratio) <= 1e-8


def test_a_verbose_search_shows_the_gap_and_changes_nothing(rng, capsys):
    X, y = embeddings(rng, 600, 160, 40)
    shown = vf.LogisticRegressionCV(Cs=2, cv=2, verbose=1).fit(X, y)
    assert "refit, gap " in (text := capsys.readouterr().err)
    assert "4/4" in text
    assert_array_equal(shown.coef_, vf.LogisticRegressionCV(Cs=2, cv=2).fit(X, y).coef_)


def model_of(coef, intercept):
    model = vf.LogisticRegression()
    model.coef_, model.intercept_, model.classes_ = coef, intercept, np.arange(max(len(coef), 2))
    model.n_features_in_ = coef.shape[1]
    return model


@pytest.mark.parametrize(
    ("rows", "columns", "classes"),
    [
        (127, 48, 12),
        (128, 48, 12),
        (999, 47, 12),
        (999, 48, 11),
        (1001, 201, 131),
        (128, 16_384, 12),
        (128, 16_385, 12),
    ],
)
@pytest.mark.parametrize(
    ("scale", "dtype"),
    [(1, "f4"), (1, "f8"), (1e-30, "f4"), (1e-60, "f8"), (1e25, "f4"), (1e60, "f8")],
)
def test_labels_are_those_of_float64_at_near_ties(rng, rows, columns, classes, scale, dtype):
    X, coef = (
        (scale * rng.normal(size=(rows, columns))).astype(dtype),
        rng.normal(size=(classes, columns)) / scale,
    )
    coef[1::2] = coef[:-1:2] * (1 + 1e-9 * rng.normal(size=coef[1::2].shape))
    coef[-1] = 2 * coef[-1]
    coef[-2] = coef[-1]
    intercept = np.full(classes, 5.0)
    expected = (X.astype(np.longdouble) @ coef[:-1].T).argmax(axis=1)
    assert_array_equal(model_of(coef, intercept).predict(X), expected)


def test_screened_labels_refuse_what_is_not_finite(rng):
    X, model = rng.normal(size=(500, 64)), model_of(rng.normal(size=(20, 64)), np.zeros(20))
    X[321, 7] = np.nan
    with pytest.raises(ValueError, match="row 321, column 7"):
        model.predict(X)
    X[321, 7], model.coef_[5, 5] = 0, np.nan
    with pytest.raises(ValueError, match="coef contains NaN"):
        model.predict(X)


@pytest.mark.parametrize("lines", [1, 3, 19])
@pytest.mark.parametrize("rows", [1, 45, 30_000])
def test_csc_is_read_as_it_is(rng, monkeypatch, rows, lines):
    # Unsorted, with entries given twice and with empty columns.
    offsets = np.append(0, np.sort(rng.integers(20 * rows, size=50)).repeat(2))
    X = sparse.csc_array(
        (rng.normal(size=offsets[-1]), rng.integers(rows, size=offsets[-1]), offsets), (rows, 100)
    )
    model = model_of(rng.normal(size=(lines, 100)), rng.normal(size=lines))
    scores = X.toarray() @ model.coef_.T + model.intercept_
    scores = np.hstack([0 * scores, scores]) if lines == 1 else scores
    monkeypatch.setattr(sparse.csc_array, "tocsr", None)
    assert_allclose(model.predict_proba(X), special.softmax(scores, axis=1), rtol=1e-11)
    assert_array_equal(model.predict(X), scores.argmax(axis=1))
    monkeypatch.undo()
    X.data[0] = np.nan
    with pytest.raises(ValueError, match=f"NaN at row {X.indices[0]}"):
        model.decision_function(X)
