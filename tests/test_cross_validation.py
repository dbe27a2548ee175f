import warnings
from types import SimpleNamespace

import dask.array as da
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from optimum import logistic_gap
from oracles import RELEASE, classification, peer, with_intercept
from scipy import sparse
from sklearn import config_context, linear_model
from sklearn.base import clone
from sklearn.metrics import log_loss
from sklearn.model_selection import GroupKFold, KFold, ShuffleSplit
from sklearn.preprocessing import StandardScaler

import vorofit as vf


def exact(C):
    return peer(C=C, solver="newton-cholesky", tol=1e-14)


def assert_same(found, expected):
    if isinstance(expected, dict):
        assert list(found) == list(expected)
        found, expected = list(found.values()), list(expected.values())
    assert np.shape(found) == np.shape(expected)
    assert_allclose(np.array(found, float), np.array(expected, float), atol=2e-5)


@pytest.mark.skipif(RELEASE < (1, 8), reason="scikit-learn has only the older attributes")
@pytest.mark.filterwarnings("ignore:.*deprecated and will be removed:FutureWarning")
@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("legacy", [True, False])
@pytest.mark.parametrize(
    "parameters",
    [
        {"solver": "newton-cg"},
        {"solver": "newton-cg", "scoring": "neg_log_loss", "refit": False, "fit_intercept": False},
        {"solver": "newton-cg", "scoring": "balanced_accuracy", "class_weight": "balanced"},
        {"solver": "saga", "scoring": "neg_brier_score", "l1_ratios": [0.2, 0.9]},
    ],
    ids=str,
)
def test_attributes_are_scikit_learns(rng, classes, legacy, parameters):
    X, y = classification(rng, 150, 4, classes)
    y, weights = np.array(list("abc"))[y], rng.uniform(0.5, 2, 150)
    parameters = {"Cs": [0.5, 0.05, 0.2], "cv": 3, "use_legacy_attributes": legacy, **parameters}
    if RELEASE >= (1, 10):
        parameters.setdefault("l1_ratios", (0.0,))
    found = vf.LogisticRegressionCV(**parameters).fit(X, y, weights)
    with warnings.catch_warnings(action="ignore"):
        expected = linear_model.LogisticRegressionCV(**parameters, tol=1e-10, max_iter=5000).fit(
            X, y, weights
        )
    for name in ("coef_", "intercept_", "C_", "Cs_", "scores_", "coefs_paths_", "l1_ratios_"):
        assert_same(getattr(found, name), getattr(expected, name))
    assert np.shape(found.l1_ratio_) == np.shape(expected.l1_ratio_)
    assert found.n_iter_.shape == expected.n_iter_.shape
    assert found.n_iter_.min() >= 1


@pytest.mark.parametrize("form", [np.asarray, sparse.coo_array])
def test_fits_equal_independent_ones(rng, form):
    X, y = classification(rng, 200, 20)
    splitter = ShuffleSplit(3, train_size=0.5, test_size=0.2, random_state=0)
    found = vf.LogisticRegressionCV(
        Cs=4,
        cv=splitter,
        use_legacy_attributes=False,
        scoring=lambda model, rows, labels: -log_loss(labels, model.predict_proba(rows * 1)),
    ).fit(form(X), y)
    for fold, (train, test) in enumerate(splitter.split(X)):
        for position, C in enumerate(found.Cs_):
            alone = exact(C).fit(X[train], y[train])
            assert_allclose(
                np.roll(found.coefs_paths_[fold, 0, position, 0], 1),
                with_intercept(alone),
                rtol=1e-7,
            )
            assert found.scores_[fold, 0, position] == pytest.approx(
                -log_loss(y[test], alone.predict_proba(X[test]))
            )
    assert_allclose(found.coef_, exact(found.C_).fit(X, y).coef_)


@pytest.mark.parametrize("scoring", [None, "neg_log_loss", "neg_brier_score"])
@pytest.mark.parametrize("l1_ratio", [0, 0.5])
def test_a_class_that_a_fold_lacks(rng, scoring, l1_ratio):
    X, y = classification(rng, 120, 3, 3)
    y[:4] = 3
    model = vf.LogisticRegressionCV(
        Cs=[1.0], l1_ratios=[l1_ratio], cv=KFold(3), scoring=scoring, use_legacy_attributes=False
    ).fit(X, y)
    theta = model.coefs_paths_[0, 0, 0, :3]
    present = SimpleNamespace(coef_=theta[:, :-1], intercept_=theta[:, -1])
    assert np.isfinite(model.scores_).all()
    assert logistic_gap(present, X[40:], y[40:], l1_ratio=l1_ratio) < 1e-15
    assert_array_equal(model.classes_, range(4))


def test_groups_reach_the_splitter(rng):
    X, y = classification(rng, 90, 3)
    groups = np.arange(90) % 7
    with config_context(enable_metadata_routing=True):
        routed = vf.LogisticRegressionCV(cv=GroupKFold(3)).fit(X, y, groups=groups)
    by_hand = vf.LogisticRegressionCV(cv=list(GroupKFold(3).split(X, y, groups))).fit(X, y)
    assert_array_equal(routed.scores_[1], by_hand.scores_[1])
    with pytest.raises(ValueError, match="enable_metadata_routing"):
        vf.LogisticRegressionCV().fit(X, y, groups=groups)


def rows_scorer(model, X, y):
    return model.score(X, y) + 1e-3 * X[0, 0]


@pytest.mark.parametrize("scoring", [None, "neg_log_loss", "roc_auc_ovr", rows_scorer])
@pytest.mark.parametrize("classes", [2, 3])
def test_a_search_on_dask_is_the_one_in_memory(rng, scoring, classes):
    X, y = classification(rng, 300, 4, classes)
    weights = None if callable(scoring) else rng.uniform(0.5, 2, 300)
    search = vf.LogisticRegressionCV(
        Cs=[0.01, 1],
        cv=3,
        scoring=scoring,
        class_weight="balanced",
        tol=1e-6,
        use_legacy_attributes=False,
    )
    expected = clone(search).fit(X, y, weights)
    found = search.fit(da.from_array(X, (70, -1)), da.from_array(y, 110), weights)
    for name in ("scores_", "coefs_paths_", "coef_", "C_"):
        assert_allclose(getattr(found, name), getattr(expected, name), atol=1e-5)


@pytest.mark.parametrize(
    "form", [np.asarray, sparse.csr_array, lambda X: da.from_array(X, (70, -1))]
)
@pytest.mark.parametrize("l1_ratio", [0, 0.5])
@pytest.mark.parametrize("classes", [2, 3])
def test_standardize_takes_its_scales_from_the_training_rows(rng, form, l1_ratio, classes):
    X, y = classification(rng, 200, 4, classes)
    X, weights = np.add(X, [0, 1, 1e4, 0]) * [1e-9, 1, 1, 1e6], rng.uniform(0.5, 2, 200)
    shared = {"class_weight": {0: 3}, "tol": 1e-7}
    train, test = np.arange(150), np.arange(150, 200)
    search = vf.LogisticRegressionCV(
        Cs=[0.05],
        l1_ratios=[l1_ratio],
        cv=[(train, test)],
        standardize=True,
        use_legacy_attributes=False,
        **shared,
    ).fit(form(X), y, weights)
    single = vf.LogisticRegression(C=0.05, l1_ratio=l1_ratio, standardize=True, **shared).fit(
        form(X), y, weights
    )
    on_fold = search.coefs_paths_[0, 0, 0, :, :-1]
    for coef, rows in [(on_fold, train), (search.coef_, slice(None)), (single.coef_, slice(None))]:
        scaler = StandardScaler().fit(X[rows], sample_weight=weights[rows])
        expected = peer(
            0.05, l1_ratio, solver="saga", class_weight={0: 3}, tol=1e-10, max_iter=10_000
        )
        expected.fit(scaler.transform(X[rows]), y[rows], weights[rows])
        assert_allclose(coef * scaler.scale_, expected.coef_, atol=1e-5)
