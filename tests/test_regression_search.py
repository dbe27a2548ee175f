"""The searches of least squares agree with fitting each fold or leaving out each row."""

import dask
import dask.array as da
import numpy as np
import pandas as pd
import pytest
import sklearn
from exact_elastic_net import hard_table
from hard_fits import routes_taken, thresholds
from numpy.testing import assert_allclose, assert_array_equal
from oracles import exact_least_cost, exact_least_squares, exact_powers, mixed_frame, with_intercept
from scipy import sparse
from sklearn import linear_model, model_selection
from sklearn.base import clone
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures, StandardScaler
from test_elastic_net import TIGHT, regression

import vorofit as vf
from vorofit._core.records import LeastSquaresObjective
from vorofit._data.data import LocalData

SPLITTERS = {
    "consecutive": lambda rows: 4,
    "shuffled": lambda rows: model_selection.KFold(3, shuffle=True, random_state=0),
    "time": lambda rows: model_selection.TimeSeriesSplit(3, gap=2),
    "overlapping": lambda rows: model_selection.ShuffleSplit(6, test_size=0.3, random_state=0),
    "bootstrap": lambda rows: [(np.arange(rows) ** 2 % rows, np.arange(1, rows, 3))] * 2,
}
FORMS = {
    "dense": np.asarray,
    "sparse": sparse.csr_array,
    "Dask": lambda X: da.from_array(X, (37, -1)),
}
ALPHAS = np.logspace(-4, 5, 10)
each_form = pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)


@pytest.mark.parametrize("splitter", SPLITTERS.values(), ids=SPLITTERS)
@pytest.mark.parametrize(
    ("shape", "form"),
    [*(((101, 8), form) for form in FORMS), ((41, 450), "dense"), ((41, 450), "sparse")],
)
def test_paths_are_scikit_learns(rng, splitter, shape, form):
    X, y = regression(rng, *shape)
    weights, shared = (
        rng.uniform(0.5, 2, len(y)),
        {"cv": splitter(len(y)), "alphas": 15, "eps": 0.03},
    )
    routes_taken()
    found = vf.ElasticNetCV(l1_ratio=[0.5, 1], tol=1e-6, **shared).fit(FORMS[form](X), y, weights)
    assert ("screened_least_squares" in routes_taken()) == (shape[1] > 400)
    expected = linear_model.ElasticNetCV(l1_ratio=[0.5, 1], **shared, **TIGHT).fit(X, y, weights)
    for name in ("alphas_", "mse_path_", "alpha_", "l1_ratio_", "coef_", "intercept_"):
        assert_allclose(getattr(found, name), getattr(expected, name), 1e-5, 1e-6, strict=True)
    assert form != "Dask" or found.n_passes_ <= 4


@pytest.mark.parametrize(
    "parameters", [{"positive": True}, {"fit_intercept": False}, {"alphas": [0.1, 0, 1]}], ids=str
)
@pytest.mark.parametrize("digest_price", [0, 1e30])
@pytest.mark.filterwarnings(
    "ignore:.*(alpha=0|no regularization|L1 regularization|Objective did not)"
)
def test_options_of_a_path(rng, parameters, digest_price):
    X, y = regression(rng, 80, 6)
    parameters = {"alphas": 8} | parameters
    with thresholds(digest_price=digest_price, screened_columns=0):
        found = vf.LassoCV(**parameters, tol=1e-6).fit(X, y)
    expected = linear_model.LassoCV(**parameters, tol=1e-13, max_iter=5000).fit(X, y)
    assert_allclose(found.alphas_, expected.alphas_)
    assert_allclose(found.mse_path_, expected.mse_path_, 1e-5)


@pytest.mark.parametrize(
    "lowered",
    [{"digest_price": 0}, {"digest_price": 1e30}, {"digest_price": 1e30, "screened_columns": 0}],
    ids=str,
)
def test_paths_on_hard_tables(lowered):
    """Each fold against single fits, which test_elastic_net.py holds to the exact minimum."""
    for seed in range(25):
        X, y = hard_table(np.random.default_rng(seed), 90)
        alphas, standardize = y.std() * np.array([0.1, 1e-2, 1e-4]), seed % 2 == 0
        with thresholds(**lowered):
            found = vf.ElasticNetCV(l1_ratio=0.9, alphas=alphas, cv=3, standardize=standardize).fit(
                X, y
            )
        for alpha, errors in zip(alphas, found.mse_path_, strict=True):
            single = vf.ElasticNet(alpha, l1_ratio=0.9, standardize=standardize)
            expected = model_selection.cross_val_score(
                single, X, y, cv=3, scoring="neg_mean_squared_error"
            )
            assert_allclose(errors, -expected, 2e-3, err_msg=seed)


@pytest.mark.parametrize(
    ("rows", "columns", "is_digested"),
    [(41, 20, False), (42, 20, True), (13_000, 5999, True), (13_000, 6000, False)],
)
def test_the_shapes_that_may_be_digested(rows, columns, is_digested):
    data = LocalData(np.broadcast_to(1.0, (rows, columns)), np.ones(rows), None)
    with thresholds(digest_price=0):
        lasso = LeastSquaresObjective(1, 1, True, 0, [], lasso=1)
        assert vf._core.core.digest_pays(data, lasso, 5, 100) == is_digested


def own_scorer(model, X, y):
    return -np.abs(model.predict(X) - y).max() - 1e-3 * X[0, 0]


@each_form
@pytest.mark.parametrize("shape", [(90, 7), (40, 90)], ids=str)
@pytest.mark.parametrize(
    "scoring", [None, "neg_root_mean_squared_error", "neg_median_absolute_error", own_scorer]
)
@pytest.mark.parametrize("targets", [None, 2])
def test_ridge_in_folds_is_scikit_learns(rng, form, shape, scoring, targets):
    X, y = regression(rng, *shape, targets)
    weights = None if callable(scoring) else rng.uniform(0.5, 2, len(y))
    shared = {"cv": SPLITTERS["shuffled"](len(y)), "scoring": scoring}
    found = vf.RidgeCV([30, 0.1, 3], **shared).fit(form(X), y, weights)
    expected = linear_model.RidgeCV([30, 0.1, 3], **shared).fit(X, y, weights)
    for name in ("best_score_", "alpha_", "coef_"):
        assert_allclose(getattr(found, name), getattr(expected, name), 1e-8, 1e-10)


def pipeline(degree, ridge, standardize=False, intercept=True):
    last = (
        linear_model.Ridge(ridge, solver="svd")
        if ridge
        else linear_model.LinearRegression(tol=1e-14)
    )
    steps = [StandardScaler(with_mean=False)] * standardize
    return make_pipeline(
        PolynomialFeatures(degree, include_bias=False),
        *steps,
        last.set_params(fit_intercept=intercept),
    )


@each_form
@pytest.mark.parametrize("cv", [None, 4])
@pytest.mark.parametrize(("rows", "columns"), [(50, 1), (45, 2), (16, 3)])
@pytest.mark.parametrize("intercept", [True, False])
def test_polynomial_scores_are_those_of_a_pipeline(rng, form, cv, rows, columns, intercept):
    X = rng.uniform(-1, 2, (rows, columns))
    y = X[:, 0] ** 3 - X[:, -1] + 0.2 * rng.normal(size=rows)
    degrees, ridges = [3, 1, 4], [0.5, 0] if rows > 20 else [0.5, 0.01]
    found = vf.PolynomialRegressionCV(degrees, ridges, cv, fit_intercept=intercept).fit(form(X), y)
    shared = {"cv": cv or model_selection.LeaveOneOut(), "scoring": "neg_mean_squared_error"}
    expected = [
        [
            model_selection.cross_val_score(
                pipeline(degree, ridge, False, intercept), X, y, **shared
            ).mean()
            for ridge in ridges
        ]
        for degree in degrees
    ]
    assert_allclose(found.scores_, expected, 1e-7)
    assert (
        found.best_score_
        == found.scores_.max()
        == found.scores_[degrees.index(found.degree_), ridges.index(found.ridge_)]
    )
    best = pipeline(found.degree_, found.ridge_, False, intercept).fit(X, y)
    assert_allclose(found.predict(X), best.predict(X), atol=1e-9)
    assert_allclose(found.coef_, best[-1].coef_, atol=1e-8)


@pytest.mark.parametrize(("rows", "columns"), [(60, 1), (60, 2), (30, 6)])
@pytest.mark.parametrize("intercept", [True, False])
def test_standardised_monomials(rng, rows, columns, intercept):
    X = rng.uniform(10, 50, (rows, columns))
    y = np.sin(X[:, 0] / 8) + 0.1 * rng.normal(size=rows)
    shared, peer = (
        {"standardize": True, "fit_intercept": intercept},
        pipeline(4, 0.1, True, intercept),
    )
    single = vf.PolynomialRegression(4, ridge=0.1, **shared).fit(X, y)
    assert_allclose(single.predict(X), peer.fit(X, y).predict(X), atol=1e-9)
    errors = {"scoring": "neg_mean_squared_error"}
    in_folds = vf.PolynomialRegressionCV([2, 4], [0.1], 3, **shared).fit(X, y)
    assert in_folds.scores_[1, 0] == pytest.approx(
        model_selection.cross_val_score(peer, X, y, cv=3, **errors).mean()
    )
    scaled = peer[:-1].fit_transform(X)
    left_out = model_selection.cross_val_score(
        peer[-1], scaled, y, cv=model_selection.LeaveOneOut(), **errors
    )
    assert vf.PolynomialRegressionCV([4], [0.1], **shared).fit(X, y).best_score_ == pytest.approx(
        left_out.mean()
    )


@pytest.mark.parametrize("cv", [None, model_selection.KFold(4, shuffle=True, random_state=0)])
def test_the_degree_of_years_and_of_exact_data(rng, cv):
    years = np.arange(1980.0, 2025)
    exact = ((years - 2000) / 10) ** 3 - years / 7
    assert vf.PolynomialRegressionCV(cv=cv).fit(years[:, None], exact).degree_ == 3
    y = exact + 0.3 * rng.normal(size=45)
    found = vf.PolynomialRegressionCV(cv=cv).fit(years[:, None], y)
    centred = vf.PolynomialRegressionCV(cv=cv).fit((years[:, None] - 2000) / 20, y)
    assert_allclose(found.scores_, centred.scores_, 1e-8)
    assert_allclose(
        with_intercept(found), exact_least_squares(exact_powers(years, found.degree_), y), 1e-13
    )


@each_form
@pytest.mark.parametrize("cv", [None, 3])
def test_degree_zero_is_the_mean(rng, form, cv):
    X, y, weights = rng.normal(size=(90, 2)), 5 + rng.normal(size=90), rng.uniform(0.5, 2, 90)
    search = vf.PolynomialRegressionCV([0, 6], cv=cv)
    for model in (vf.PolynomialRegression(0), search, vf.PolynomialRegressionCV([0], cv=cv)):
        model.fit(form(X), y, weights)
        assert_allclose(model.predict(X), np.average(y, weights=weights))
        assert_allclose(model.to_sklearn().predict(X), model.predict(X))
        assert model.coef_.size == model.get_feature_names_out().size == 0
    errors = [
        (
            np.average(y[test], weights=weights[test]),
            np.average(
                (y[test] - np.average(y[train], weights=weights[train])) ** 2, weights=weights[test]
            ),
        )[1]
        for train, test in model_selection.KFold(cv or 90).split(X)
    ]
    assert search.scores_[0, 0] == pytest.approx(
        -np.average(errors, weights=None if cv else weights)
    )


def refitted(estimator, X, y, cv):
    """By single fits, which other tests hold to exact arithmetic."""
    cv = cv or model_selection.LeaveOneOut()
    return model_selection.cross_val_score(
        estimator, X, y, cv=cv, scoring="neg_mean_squared_error"
    ).mean()


@each_form
@pytest.mark.parametrize("cv", [None, 5])
@pytest.mark.parametrize("outlier", [2, 5, 999, 1e9])
def test_a_far_point_counts_against_a_high_degree(rng, form, cv, outlier):
    x = rng.uniform(0, 1, (40, 1))
    y, x[3] = np.sin(6 * x[:, 0]) + 0.1 * rng.normal(size=40), outlier
    degrees, ridges = [0, 1, 4, 10], [0, 1e-3]
    found = vf.PolynomialRegressionCV(degrees, ridges, cv).fit(form(x), y)
    expected = [
        [refitted(vf.PolynomialRegression(degree, ridge=ridge), x, y, cv) for ridge in ridges]
        for degree in degrees
    ]
    assert_allclose(found.scores_, expected, 1e-5)


def test_no_ridge_is_not_standardised_whatever_came_before(rng):
    X, y = rng.normal(size=(15, 80)) * np.geomspace(1, 100, 80), rng.normal(size=15)
    found = vf.PolynomialRegressionCV([1], [1, 0], 3, standardize=True).fit(X, y)
    assert found.scores_[0, 1] == pytest.approx(refitted(pipeline(1, 0), X, y, 3))


@each_form
def test_a_product_that_is_always_zero_has_no_scale(rng, form):
    X, y = rng.normal(size=(40, 2)), rng.normal(size=40)
    X[:20, 0] = X[20:, 1] = 0
    found = vf.PolynomialRegression(3, ridge=1, standardize=True).fit(form(X), y)
    peer = pipeline(3, 1, True).fit(X, y)
    assert_allclose(found.coef_, peer[-1].coef_ / peer[-2].scale_, atol=1e-10)


@each_form
def test_folds_that_pass_through_their_rows_do_not_see_an_outlier(rng, form):
    X, y = rng.normal(size=(15, 12)), rng.normal(size=15)
    X[7, 0] = 300
    found = vf.PolynomialRegressionCV([2], cv=3).fit(form(X), y)
    assert found.best_score_ == pytest.approx(refitted(pipeline(2, 0), X, y, 3), 1e-5)


@pytest.mark.parametrize(("rows", "columns"), [(40, 12), (150, 60)])
@pytest.mark.parametrize("outlier", [10, 1e3, 1e5, 1e6, 1e9])
@pytest.mark.parametrize("has_repeat", [False, True])
def test_a_wide_polynomial_passes_through_the_rows_beside_outliers(
    rng, rows, columns, outlier, has_repeat
):
    X, y = rng.normal(size=(rows, columns)), rng.normal(size=rows)
    X[0] = outlier
    if has_repeat:
        X[2], y[2] = X[1], y[1]
    assert_allclose(vf.PolynomialRegression(2).fit(X, y).predict(X), y, atol=1e-7)


@pytest.mark.parametrize("rows", [40, 200])
@pytest.mark.parametrize("outlier", [1e3, 1e8, 1e9])
def test_a_row_of_outliers_hides_no_product(rng, rows, outlier):
    X = rng.normal(size=(rows, 12))
    y, X[0] = X[:, 0] * X[:, 1] - X[:, 2] * X[:, 3], outlier
    assert_allclose(vf.PolynomialRegression(2).fit(X, y).predict(X), y, atol=1e-7)


def test_a_steep_ridge_is_at_its_minimum():
    for seed in range(3):
        rng = np.random.default_rng(seed)
        X, y = np.round(2000 + 12 * rng.normal(size=(50, 2))), rng.normal(size=50)
        model = vf.PolynomialRegression(7, ridge=1).fit(X, y)
        powers = PolynomialFeatures(7).fit(X).powers_.tolist()
        design = np.array([[int(a) ** i * int(b) ** j for i, j in powers] for a, b in X], object)
        cost = np.sum((model.predict(X) - y) ** 2) + model.coef_ @ model.coef_
        assert cost <= (1 + 1e-7) * exact_least_cost(design, y, [0] + [1] * 35), seed


def test_mostly_empty_columns_and_the_mean_of_a_wide_table(rng):
    X, y = regression(rng, 30, 60)
    spread = sparse.csr_array(
        (X.ravel(), np.tile(np.arange(1, 61) * 100, 30), np.arange(31) * 60), (30, 9000)
    )
    for estimator in (
        vf.LassoCV(alphas=5, eps=0.1, standardize=True),
        vf.PolynomialRegressionCV([0, 1], [1]),
    ):
        assert_allclose(
            clone(estimator).fit(spread, y).predict(spread),
            estimator.fit(X, y).predict(X),
            atol=1e-3,
        )


def test_a_scorer_without_weights(rng):
    X, y = regression(rng, 40, 4)
    with pytest.warns(UserWarning, match="takes no sample_weight"):
        found = vf.RidgeCV(cv=2, scoring=own_scorer).fit(X, y, np.ones(40))
    assert found.best_score_ == pytest.approx(
        linear_model.RidgeCV(cv=2, scoring=own_scorer).fit(X, y).best_score_
    )


@pytest.mark.parametrize("kind", [vf.Lasso, vf.LassoCV, vf.RidgeCV, vf.PolynomialRegressionCV])
@pytest.mark.parametrize("shape", [(61, 4), (9, 70)], ids=str)
def test_targets_whose_squares_vanish_are_refused(rng, kind, shape):
    X, y = regression(rng, *shape)
    with pytest.raises(ValueError, match="y so small"):
        (kind([1]) if kind is vf.PolynomialRegressionCV else kind()).fit(X, 1e-170 * y)


def test_levels_in_a_polynomial_search(rng):
    frame, _, y = mixed_frame(rng, 60)
    y = y + 10 * frame.pay**2 + 10 * (frame["rank"] == 1)
    found = vf.PolynomialRegressionCV([1, 2, 3], [0, 100]).fit(frame, y)
    single = vf.PolynomialRegression(found.degree_).fit(frame, y)
    assert (found.degree_, found.ridge_) == (2, 0)
    assert_array_equal(found.get_feature_names_out(), single.get_feature_names_out())
    numbers = PolynomialFeatures(2).fit_transform(frame[["age", "pay"]])
    design = np.column_stack([numbers, pd.get_dummies(frame[["rank", "town"]], dtype=float)])
    residuals, hat = y - single.predict(frame), design @ np.linalg.pinv(design)
    assert found.best_score_ == pytest.approx(-np.mean((residuals / (1 - hat.diagonal())) ** 2))


@pytest.mark.parametrize(
    "estimator",
    [
        vf.LassoCV(),
        vf.ElasticNetCV(l1_ratio=[0.2, 1], standardize=True),
        vf.RidgeCV(ALPHAS),
        vf.RidgeCV(cv=5),
        vf.RidgeCV(cv=5, scoring="neg_median_absolute_error"),
        vf.RidgeCV(scoring="neg_mean_absolute_error"),
        vf.PolynomialRegressionCV([1, 2]),
        vf.PolynomialRegressionCV([1, 2], [0, 1], 3, standardize=True),
    ],
    ids=repr,
)
@pytest.mark.parametrize("is_hard", [False, True])
def test_a_search_on_dask_takes_four_rounds(rng, estimator, is_hard):
    X, y = regression(rng, 2000, 5)
    if is_hard:
        start = np.round(1.7e9 + 1e5 * X[:, 4])
        X = np.column_stack(
            [X[:, :2], start, start + np.round(30 * X[:, 2]), X[:, 3] > 1, X[:, 3] <= 1]
        )
    graphs = []

    def counting(graph, keys, **options):
        graphs.append(keys)
        return dask.get(graph, keys, **options)

    with dask.config.set(scheduler=counting):
        found = clone(estimator).fit(da.from_array(X, (110, -1)), da.from_array(y, 300))
    assert found.n_passes_ == len(graphs) <= 4
    assert_allclose(found.predict(X), clone(estimator).fit(X, y).predict(X), atol=1e-4)


@pytest.mark.parametrize(
    "estimator",
    [
        vf.LassoCV(),
        vf.RidgeCV(),
        vf.RidgeCV(cv=5),
        vf.RidgeCV(cv=5, scoring="neg_median_absolute_error"),
        vf.RidgeCV(scoring="neg_median_absolute_error"),
        vf.PolynomialRegressionCV([1, 2, 3]),
        vf.PolynomialRegressionCV([1, 2, 3], cv=5),
    ],
    ids=repr,
)
@pytest.mark.parametrize("outlier", [1e4, 1e8, 1e12])
@pytest.mark.parametrize("row", [0, 777])
@pytest.mark.parametrize("columns", [1, 4])
def test_an_outlier_costs_no_fifth_round(rng, estimator, outlier, row, columns):
    X, y = regression(rng, 2000, 4)
    X = X[:, :columns]
    X[row, 0] = outlier
    found = clone(estimator).fit(da.from_array(X, (500, -1)), y)
    assert found.n_passes_ <= 4
    assert_allclose(found.predict(X), clone(estimator).fit(X, y).predict(X), 1e-6, 1e-4)


@pytest.mark.parametrize("kind", [vf.LassoCV, vf.RidgeCV, vf.PolynomialRegressionCV])
def test_groups_reach_the_splitter(rng, kind):
    X, y = regression(rng, 60, 4)
    X, groups, splitter = X[:, :1], rng.integers(6, size=60), model_selection.GroupKFold(3)
    by_hand = kind(cv=list(splitter.split(X, y, groups))).fit(X, y)
    with sklearn.config_context(enable_metadata_routing=True):
        assert_array_equal(kind(cv=splitter).fit(X, y, groups=groups).coef_, by_hand.coef_)


@pytest.mark.parametrize(
    ("estimator", "words"),
    [
        (vf.Ridge(-1), "alpha"),
        (vf.Ridge([1, 2]), "alpha has 2 entries, but y has 1"),
        (vf.Ridge(solver="qr"), "'solver'"),
        (vf.Lasso(np.nan), "'alpha'"),
        (vf.Lasso(standardize="yes"), "'standardize'"),
        (vf.ElasticNet(l1_ratio=2), "'l1_ratio'"),
        (vf.LinearRegression(positive=True, solver="gd"), "positive"),
        (vf.LassoCV(alphas=0), "alphas"),
        (vf.LassoCV(alphas=10**9), "alphas.*limit"),
        (vf.LassoCV(alphas=[1, -1]), "alphas"),
        (vf.LassoCV(cv=1), "'cv'"),
        (vf.LassoCV(cv=21), "cv asks for 21 folds"),
        (vf.LassoCV(cv=[1, 2]), "cv, as a list"),
        (vf.LassoCV(cv=model_selection.KFold), "'cv'"),
        (vf.RidgeCV(scoring="roc_auc"), "scoring"),
        (vf.LassoCV(cv=[]), "cv gives no folds"),
        (vf.LassoCV(cv=[([0, 1], [25])]), "cv gives fold 0 rows that X does not have"),
        (vf.LassoCV(cv=[([0, 1], [])]), "cv gives fold 0 no rows to score"),
        (vf.LassoCV(cv=[([0, 1], [19])]), "cv gives fold 0 no rows to score"),
        (vf.RidgeCV(cv=[([19], [0, 1])]), "no rows to train on"),
        (vf.ElasticNetCV(l1_ratio=[0.5, 0]), "l1_ratio=0"),
        (vf.RidgeCV([0, 1]), "alphas"),
        (vf.RidgeCV([]), "alphas"),
        (vf.RidgeCV(scoring="best"), "scoring"),
        (vf.RidgeCV(cv=3, alpha_per_target=True), "alpha_per_target"),
        (vf.PolynomialRegressionCV([1.5]), "degrees"),
        (vf.PolynomialRegressionCV(range(10**12)), "degrees.*limit"),
        (vf.PolynomialRegressionCV(ridges=["a"]), "ridges"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_argument_is_named(rng, estimator, words):
    with pytest.raises(ValueError, match=words):
        estimator.fit(*regression(rng, 20, 4), np.arange(20) < 19)


@pytest.mark.parametrize(
    "kind", [vf.Lasso, vf.Ridge, vf.LassoCV, vf.RidgeCV, vf.PolynomialRegressionCV]
)
@pytest.mark.parametrize("shape", [(60, 4), (10, 4), (10, 70)], ids=str)
@each_form
def test_a_bad_value_is_found(rng, kind, shape, form):
    X, y = regression(rng, *shape)
    estimator = kind([1, 2]) if kind is vf.PolynomialRegressionCV else kind()
    with pytest.raises(ValueError, match="y contains infinity at row 7"):
        estimator.fit(form(X), np.where(np.arange(len(y)) == 7, np.inf, y))
    with pytest.raises(ValueError, match="weight"):
        estimator.fit(form(X), y, np.zeros(len(y)))
    X[9, 2] = np.nan
    with pytest.raises(ValueError, match="X contains NaN at row 9, column 2"):
        estimator.fit(form(X), y)
