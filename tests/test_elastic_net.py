"""Lasso, ElasticNet and the constrained fits reach the optimum, by every route."""

import warnings

import dask.array as da
import numpy as np
import pandas as pd
import pytest
from exact_elastic_net import ExactElasticNet, hard_table
from hard_fits import routes_taken, thresholds
from numpy.testing import assert_allclose, assert_array_equal
from oracles import LAYOUTS, mixed_frame
from scipy import optimize, sparse
from sklearn import linear_model
from sklearn.exceptions import ConvergenceWarning
from sklearn.preprocessing import StandardScaler
from threadpoolctl import threadpool_limits

import vorofit as vf

TIGHT = {"tol": 1e-13, "max_iter": 100_000}
ROUTES = {
    "digest": ({"digest_price": 0}, "digested_least_squares"),
    "Hessian": ({"digest_price": 1e30}, "lasso_on_hessian"),
    "samples": ({"digest_price": 1e30, "sample_scale": 0.002}, "sampled_hessian"),
    "columns": ({"digest_price": 1e30, "hessian_price": 1e30}, "lasso_on_columns"),
    "products": (
        {"digest_price": 1e30, "hessian_price": 1e30, "column_copy_bytes": 0},
        "lasso_on_products",
    ),
}


def regression(rng, rows, columns, targets=None):
    X = rng.normal(size=(rows, columns)) + 0.5 * rng.normal(size=(rows, 1)) + 1
    shape = () if targets is None else (targets,)
    return X, X[:, :4] @ rng.normal(size=(4, *shape)) + 3 + rng.normal(size=(rows, *shape))


def hard_fit(seed):
    """The fit, its true gap, and whether it warned."""
    rng = np.random.default_rng(seed)
    X, y = hard_table(rng, rng.choice([8, 40, 120]))
    weights = [None, rng.exponential(size=len(y)), rng.integers(4, size=len(y)) + (y == y[0])][
        seed % 3
    ]
    l1_ratio, positive = rng.choice([1, 1, 0.5, 0.01, 0]), rng.random() < 0.25
    intercept, standardize = rng.random() < 0.8, rng.random() < 0.3
    alpha = rng.choice([1e-1, 1e-3, 1e-6]) * (y.std() if l1_ratio == 1 else 1)
    variances = np.average((X - X[0] - np.average(X - X[0], 0, weights)) ** 2, 0, weights)
    scales = np.sqrt(np.where(variances > 0, variances, 1)) if standardize else 1.0
    model = vf.ElasticNet(
        alpha,
        l1_ratio=l1_ratio,
        fit_intercept=intercept,
        positive=positive,
        standardize=standardize,
    )
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        model.fit(sparse.csr_array(X) if seed % 4 == 0 else X, y, weights)
    assert not positive or model.coef_.min() >= 0
    exact = ExactElasticNet(X, y, weights, alpha, l1_ratio, intercept, positive, scales)
    return model, exact.gap(model.coef_, model.intercept_), bool(caught)


@pytest.mark.parametrize("name", ROUTES)
def test_the_gap_is_a_true_bound_on_hard_tables(name):
    lowered, route = ROUTES[name]
    routes_taken()
    for seed in range(60):
        with thresholds(**lowered):
            model, gap, has_warned = hard_fit(seed)
        assert gap <= model.gap_ <= 1e-8, seed
        assert not has_warned, seed
    assert route in routes_taken()


@pytest.mark.parametrize("shape", [(300, 12), (40, 150), (900, 450)], ids=str)
@pytest.mark.parametrize("form", [np.asarray, sparse.csc_array])
@pytest.mark.parametrize(
    "parameters",
    [{}, {"l1_ratio": 1}, {"positive": True}, {"l1_ratio": 1, "fit_intercept": False}],
    ids=str,
)
def test_the_objective_is_scikit_learns(rng, shape, form, parameters):
    X, y = regression(rng, *shape, 2)
    weights = rng.uniform(0.5, 2, len(y))
    found = vf.ElasticNet(0.1, tol=1e-7, **parameters).fit(form(X), y, weights)
    expected = linear_model.ElasticNet(0.1, **parameters, **TIGHT).fit(X, y, weights)
    assert_allclose(found.coef_, expected.coef_, atol=1e-6, strict=True)
    assert_array_equal(found.coef_ == 0, expected.coef_ == 0)
    assert_allclose(found.predict(X), expected.predict(X), atol=1e-5, strict=True)
    assert_array_equal(found.sparse_coef_.toarray(), found.coef_)
    assert found.dual_gap_.shape == (2,) == np.shape(found.n_iter_)


@pytest.mark.parametrize("shape", [(200, 9), (20, 90)], ids=str)
@pytest.mark.parametrize(
    "form", [np.asarray, sparse.csr_array, lambda X: da.from_array(X, (70, -1))]
)
@pytest.mark.parametrize("ridge", [0, 2])
def test_positive_least_squares(rng, shape, form, ridge):
    X, y = regression(rng, *shape)
    design = np.vstack([X - X.mean(axis=0), np.sqrt(ridge) * np.eye(shape[1])])
    least = optimize.nnls(design, np.append(y - y.mean(), np.zeros(shape[1])))[1] ** 2
    for model in (vf.LinearRegression(ridge=ridge, positive=True), vf.Ridge(ridge, positive=True)):
        coef = model.fit(form(X), y).coef_
        assert coef.min() >= 0
        assert np.sum((model.predict(X) - y) ** 2) + ridge * coef @ coef == pytest.approx(
            least, 1e-8, 1e-18
        )
        assert model.gap_ <= 1e-8


@pytest.mark.parametrize("name", ["Lasso", "ElasticNet", "Ridge"])
@pytest.mark.parametrize("shape", [(200, 6), (30, 80)], ids=str)
@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_standardize_is_a_scaler_whose_units_are_undone(rng, name, shape, intercept, form):
    X, y = regression(rng, *shape)
    X = np.column_stack([X * np.geomspace(1e-8, 1e8, shape[1]), np.full(len(y), 0.3)])
    weights = rng.uniform(0.5, 2, len(y))
    scales = StandardScaler().fit(X, sample_weight=weights).scale_
    found = getattr(vf, name)(0.05, fit_intercept=intercept, standardize=True, tol=1e-7).fit(
        form(X), y, weights
    )
    expected = getattr(linear_model, name)(0.05, fit_intercept=intercept, **TIGHT).fit(
        X / scales, y, weights
    )
    assert_allclose(found.coef_ * scales, expected.coef_, atol=1e-6)
    assert_allclose(found.intercept_, expected.intercept_, atol=1e-5)


@pytest.mark.parametrize("layout", LAYOUTS.values(), ids=LAYOUTS)
@pytest.mark.parametrize("shape", [(150, 20), (30, 500)], ids=str)
def test_layouts(rng, layout, shape):
    X, y = regression(rng, *shape)
    X = X.astype(np.float32)
    expected = linear_model.LassoCV(alphas=[1, 0.3, 0.1], **TIGHT).fit(X.astype(float), y)
    found = vf.LassoCV(alphas=[1, 0.3, 0.1]).fit(layout(X), y)
    assert_allclose(found.mse_path_, expected.mse_path_, 1e-4)
    assert_allclose(found.coef_, expected.coef_, atol=1e-5)


def test_a_frame_keeps_every_level(rng):
    frame, _, y = mixed_frame(rng)
    dummies = pd.get_dummies(frame, dtype=float).drop(columns="town_unused")
    found = vf.ElasticNet(0.01).fit(frame, y)
    assert len(found.get_feature_names_out()) == 8
    assert_allclose(
        found.predict(frame),
        linear_model.ElasticNet(0.01, **TIGHT).fit(dummies, y).predict(dummies),
        atol=1e-6,
    )


@pytest.mark.parametrize("shape", [(50, 4), (10, 80)], ids=str)
def test_the_ends_of_the_penalty(rng, shape):
    X, y = regression(rng, *shape)
    none = vf.Lasso(1e3).fit(X, y)
    assert not none.coef_.any()
    assert none.intercept_ == pytest.approx(y.mean())
    assert_allclose(
        vf.Lasso(0).fit(X, y).coef_, linear_model.LinearRegression().fit(X, y).coef_, atol=1e-10
    )
    assert_allclose(
        vf.ElasticNet(0.5, l1_ratio=0).fit(X, y).coef_,
        linear_model.Ridge(0.5 * len(y)).fit(X, y).coef_,
        atol=1e-10,
    )
    for model in (vf.Lasso(), vf.LassoCV(), vf.LinearRegression(positive=True)):
        assert_allclose(model.fit(X, np.full(len(y), 0.1)).predict(X), 0.1, 1e-15)


@pytest.mark.parametrize("shape", [(300, 12), (40, 150)], ids=str)
def test_a_warm_start_never_harms(rng, shape):
    X, y = regression(rng, *shape)
    expected = linear_model.Lasso(0.05, positive=True, **TIGHT).fit(X, y)
    for earlier in [(X, y), (1e-9 * X, -1e9 * y), (X[:, :5], y)]:
        model = vf.Lasso(0.06, warm_start=True).fit(*earlier)
        assert_allclose(
            model.set_params(alpha=0.05, positive=True).fit(X, y).coef_, expected.coef_, atol=1e-5
        )


def test_too_few_iterations_warn_with_a_true_gap(rng):
    X, y = rng.normal(size=(400, 3000)), rng.normal(size=400)
    with pytest.warns(ConvergenceWarning, match="max_iter=1 "):
        short = vf.Lasso(1e-3, max_iter=1).fit(X, y)
    cost = lambda model: np.mean((model.predict(X) - y) ** 2) / 2 + 1e-3 * np.abs(model.coef_).sum()  # noqa: E731
    assert 1e-8 < cost(short) / cost(vf.Lasso(1e-3).fit(X, y)) - 1 <= short.gap_


@pytest.mark.parametrize("shape", [(20_000, 40), (100, 3000)], ids=str)
@pytest.mark.parametrize(
    "estimator", [vf.LassoCV(alphas=20, eps=0.02), vf.RidgeCV(np.logspace(-1, 3, 6))], ids=repr
)
def test_the_bits_do_not_depend_on_the_threads(rng, shape, estimator):
    X, y = regression(rng, *shape)
    found = []
    for threads in (1, 3):
        with threadpool_limits(threads, user_api="vorofit"):
            estimator.fit(X, y)
        found.append(
            np.append(
                estimator.coef_,
                getattr(estimator, "mse_path_", None)
                if hasattr(estimator, "mse_path_")
                else estimator.scores_,
            )
        )
    assert_array_equal(*found)


@pytest.mark.parametrize("scale", [1e-170, 1e160])
@pytest.mark.parametrize("shape", [(61, 4), (21, 70)], ids=str)
def test_extreme_units(rng, scale, shape):
    X, y = regression(rng, *shape)
    expected = (
        linear_model.ElasticNet(0.1, **TIGHT).fit(X / X.std(axis=0), y).predict(X / X.std(axis=0))
    )
    found = vf.ElasticNet(0.1, standardize=True).fit(scale * X, y)
    assert_allclose(found.predict(scale * X), expected, atol=1e-5)
    assert not vf.Lasso(1e308).fit(X, y).coef_.any()


@pytest.mark.parametrize("name", ROUTES)
@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_a_constraint_does_not_drift_along_dependent_dummies(name, form):
    for seed in range(12):
        rng = np.random.default_rng(seed)
        first, second = rng.integers(4, size=600), rng.integers(3, size=600)
        X = np.column_stack([np.eye(4)[first], np.eye(3)[second], 1.7e9 + 60 * np.arange(600)])
        y = second - first + rng.normal(size=600)
        with thresholds(**ROUTES[name][0]):
            model = vf.LinearRegression(positive=True).fit(form(X), y)
        assert model.coef_.max() < 100, seed
        assert (
            ExactElasticNet(X, y, None, 0, 1, True, True).gap(model.coef_, model.intercept_)
            <= model.gap_
            <= 1e-8
        )


def test_a_constraint_leaves_the_first_level_free():
    frame, y = pd.DataFrame({"level": pd.Categorical(list("aabbcc"))}), [3, 3, 2, 2, 1, 1]
    assert_allclose(vf.LinearRegression(positive=True).fit(frame, y).predict(frame), y)


def test_the_gap_of_a_pure_ridge_counts_the_intercepts_rounding():
    steps = np.arange(12.0)
    X, y = 1.7e12 + steps[:, None], 0.3 * steps + 1e-3 * np.sin(steps)
    with pytest.warns(ConvergenceWarning, match="float64"):
        model = vf.ElasticNet(1e-6, l1_ratio=0).fit(X, y)
    assert (
        1e-4 < ExactElasticNet(X, y, None, 1e-6, 0).gap(model.coef_, model.intercept_) <= model.gap_
    )
