"""The estimators as scikit-learn's users and tools meet them."""

import inspect
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from optimum import Objective, logistic_gap, theta_of
from oracles import RELEASE, classification, peer, watcher
from scipy import sparse
from sklearn import linear_model
from sklearn.base import clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.exceptions import ConvergenceWarning
from sklearn.feature_selection import SelectFromModel
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_dataframe_column_names_consistency, check_estimator

import vorofit as vf

TIGHT = {"tol": 1e-12, "max_iter": 10_000}


@pytest.mark.parametrize(
    "estimator",
    [
        vf.LogisticRegression(),
        vf.LogisticRegression(solver="liblinear", l1_ratio=0.5),
        vf.LogisticRegressionCV(cv=3),
        vf.LinearRegression(),
        vf.LinearRegression(positive=True),
        vf.PolynomialRegression(),
        vf.PolynomialRegressionCV((1, 2), (1e-3, 1)),
        vf.Ridge(),
        vf.RidgeCV(),
        vf.RidgeCV(cv=3, scoring="neg_mean_squared_error", standardize=True),
        vf.Lasso(),
        vf.LassoCV(cv=3),
        vf.ElasticNet(standardize=True),
        vf.ElasticNetCV(cv=3),
    ],
    ids=repr,
)
def test_scikit_learns_checks(estimator):
    results = check_estimator(estimator, on_skip=None, on_fail=None)
    assert len(results) > 40
    assert [
        (result["check_name"], result["exception"])
        for result in results
        if result["status"] == "failed"
    ] == []
    check_dataframe_column_names_consistency(type(estimator).__name__, estimator)


@pytest.mark.parametrize("name", sorted(set(vf.__all__) & set(linear_model.__all__)))
def test_every_argument_and_method_of_scikit_learns_class_exists(name):
    ours, theirs = getattr(vf, name), getattr(linear_model, name)
    assert set(inspect.signature(theirs).parameters) <= set(inspect.signature(ours).parameters)
    assert {name for name, _ in inspect.getmembers(theirs, callable) if name[0] != "_"} <= {
        *dir(ours),
        "path",
    }


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize(
    "parameters",
    [
        {"solver": "newton-cholesky"},
        {"solver": "newton-cholesky", "C": np.inf},
        {"solver": "newton-cholesky", "fit_intercept": False, "class_weight": "balanced"},
        {"solver": "newton-cholesky", "class_weight": {1: 5}},
        {"solver": "saga", "l1_ratio": 1, "C": 0.05},
        {"solver": "saga", "l1_ratio": 0.3, "C": 0.02},
    ],
    ids=str,
)
def test_the_objective_is_scikit_learns(rng, classes, parameters):
    X, y = classification(rng, 200, 8, classes, strength=1.5)
    weights = rng.uniform(0.5, 2, 200)
    found = vf.LogisticRegression(**parameters).fit(X, y, weights)
    expected = peer(**parameters, **TIGHT).fit(X, y, weights)
    assert_allclose(found.coef_, expected.coef_, atol=1e-7, strict=True)
    assert_allclose(found.predict_proba(X), expected.predict_proba(X), atol=1e-7)
    assert_array_equal(found.coef_ == 0, expected.coef_ == 0)


@pytest.mark.filterwarnings("ignore:.*deprecated in version 1.10:FutureWarning")
@pytest.mark.parametrize("l1_ratio", [0, 1])
def test_liblinear_is_one_vs_rest_with_a_penalised_intercept(rng, l1_ratio):
    X, y = classification(rng, 200, 3, 3)
    parameters = {"solver": "liblinear", "intercept_scaling": 0.4, "l1_ratio": l1_ratio}
    found = vf.LogisticRegression(**parameters).fit(X + 1, y)
    assert found.n_iter_.shape == (3,)
    for label in range(3):
        expected = peer(**parameters, tol=1e-9, max_iter=10_000, random_state=0).fit(
            X + 1, y == label
        )
        assert_allclose(
            found.decision_function(X)[:, label], expected.decision_function(X), atol=1e-4
        )


def test_one_vs_rest_is_a_binary_fit_a_class(rng):
    X, y = classification(rng, 300, 4, 4)
    found = vf.LogisticRegression(multi_class="ovr", n_jobs=2).fit(X, y)
    for label in range(4):
        binary = SimpleNamespace(coef_=found.coef_[[label]], intercept_=found.intercept_[[label]])
        assert logistic_gap(binary, X, y == label) <= found.gap_ <= 1e-13


def test_multinomial_with_two_classes_penalises_both_rows(rng):
    X, y = classification(rng, 100, 3)
    model = vf.LogisticRegression(multi_class="multinomial", C=0.1).fit(X, y)
    objective, theta = Objective(X, y, C=0.1), theta_of(model) * [-1, 1]
    _, probabilities, residuals = objective.value(theta, objective.scores(theta))
    gradient = objective.gradient(theta, residuals)
    assert_allclose(gradient, 0, atol=1e-9)
    assert_allclose(model.predict_proba(X), probabilities)


@pytest.mark.parametrize(
    "solver", ["lbfgs", "liblinear", "newton-cg", "newton-cholesky", "sag", "saga", "gd"]
)
@pytest.mark.parametrize(
    ("spelling", "objective"),
    [
        ({"penalty": "l2"}, {}),
        ({"penalty": None}, {"C": np.inf}),
        ({"penalty": "l1"}, {"l1_ratio": 1}),
        ({"penalty": "elasticnet", "l1_ratio": 0.5}, {"l1_ratio": 0.5}),
    ],
)
def test_every_solver_takes_every_penalty(rng, solver, spelling, objective):
    X, y = classification(rng, 200, 4, strength=1)
    X = X * [1, 100, 0.1, 1] + [0, 0, 0, 2]
    model = vf.LogisticRegression(solver=solver, max_iter=2000, **spelling).fit(X, y)
    intercept = "penalised" if solver == "liblinear" else "free"
    assert logistic_gap(model, X, y, intercept=intercept, **objective) < 2e-8
    assert model.solver_ == (
        "gd" if solver == "gd" else "proximal-newton" if "l1_ratio" in objective else "newton"
    )


def test_descent_takes_the_steps_of_the_numpy_path(rng):
    X = rng.normal(size=(90, 2)) * [1, 300] + 5
    y = np.arange(90) % 3
    with pytest.warns(ConvergenceWarning, match="max_iter=7"):
        model = vf.LogisticRegression(solver="gd", C=np.inf, learning_rate=0.2, max_iter=7).fit(
            X, y
        )
    standard = np.column_stack([(X - X.mean(axis=0)) / X.std(axis=0), np.ones(90)])
    theta, costs = vf.reference.gradient_descent(
        standard, y, np.zeros((3, 3)), 0.2, 7, loss="softmax"
    )
    assert_allclose(model.cost_history_, costs)
    assert_allclose(model.decision_function(X), standard @ theta, atol=1e-12)
    assert not hasattr(model.set_params(solver="lbfgs").fit(X, y), "cost_history_")


@pytest.mark.parametrize(
    "overridden", [{"penalty": None, "C": 3}, {"penalty": "l2", "l1_ratio": 0.5}]
)
def test_an_overridden_argument_is_pointed_out(rng, overridden):
    with pytest.warns(UserWarning, match="overrides"):
        vf.LogisticRegression(**overridden).fit(*classification(rng, 100, 2, strength=1))


@pytest.mark.parametrize(
    "estimator",
    [
        vf.LogisticRegression(C=0),
        vf.LogisticRegression(l1_ratio=2),
        vf.LogisticRegression(solver="fast"),
        vf.LogisticRegression(class_weight={7: 1}),
        vf.LogisticRegression(class_weight={0: -1}),
        vf.LogisticRegression(class_weight={0: 0}),
        vf.LogisticRegression(tol=np.nan),
        vf.LogisticRegressionCV(Cs=[1, -1]),
        vf.LinearRegression(ridge=-1),
        vf.PolynomialRegression(degree=1.5),
    ],
    ids=repr,
)
def test_a_bad_argument_is_named(rng, estimator):
    with pytest.raises(ValueError, match=repr(estimator).partition("(")[2].partition("=")[0]):
        estimator.fit(*classification(rng, 30, 2))


def test_class_weights_are_looked_up_by_the_labels_as_given(rng):
    X, y = classification(rng, 100, 2)
    found = vf.LogisticRegression(class_weight={"0": 1, "1": 5}).fit(X, y.astype(str))
    assert logistic_gap(found, X, y, weights=1 + 4 * y) < 1e-15


def test_a_warm_start_saves_passes_and_a_bad_one_costs_no_accuracy(rng):
    X, y = classification(rng, 500, 5, 3)
    model = vf.LogisticRegression(warm_start=True)
    cold = model.fit(X, y).n_passes_
    assert model.fit(X, y).n_passes_ < cold / 2
    assert logistic_gap(model.fit(-1e4 * X, y), -1e4 * X, y) < 1e-10
    assert model.fit(X[:, :2], y > 0).coef_.shape == (1, 2)


def test_a_failed_fit_leaves_the_earlier_one(rng):
    X, y = classification(rng, 100, 3)
    frame = pd.DataFrame(X, columns=list("abc"))
    model = vf.LogisticRegression().fit(frame, y)
    before = model.predict_proba(frame)
    with pytest.raises(ValueError, match="NaN"):
        model.fit(np.full((100, 5), np.nan), y + 3)
    assert_array_equal(model.predict_proba(frame), before)


def test_verbose_shows_a_bar(rng, capsys):
    vf.LogisticRegression(verbose=1).fit(*classification(rng, 100, 3))
    assert "gap" in capsys.readouterr().err


@pytest.mark.skipif(RELEASE < (1, 9), reason="scikit-learn has no callbacks")
def test_callbacks_see_the_fit_and_can_stop_it(rng):
    events = []

    def stop(fitted):
        events.append(fitted.predict(X).shape)
        return True

    X, y = classification(rng, 100, 3)
    model = vf.LogisticRegression().set_callbacks(watcher(stop, events)).fit(X, y)
    assert events == ["setup", (100,), (100,), "teardown"]
    assert logistic_gap(model, X, y) > 1e-6


def test_sparsify(rng):
    X, y = classification(rng, 100, 9, 3)
    model = vf.LogisticRegression(l1_ratio=1, C=0.1).fit(X, y)
    before = model.predict_proba(X)
    assert sparse.issparse(model.sparsify().coef_)
    assert_array_equal(model.predict_proba(X), before)
    assert isinstance(model.densify().coef_, np.ndarray)


def test_meta_estimators(rng):
    X, y = classification(rng, 300, 4, 3)
    X = np.hstack([X, rng.normal(size=(300, 4))])
    pipeline = make_pipeline(StandardScaler(), vf.LogisticRegression())
    search = GridSearchCV(pipeline, {"logisticregression__C": [1e-9, 1]}, n_jobs=2).fit(X, y)
    assert search.best_params_ == {"logisticregression__C": 1}
    assert CalibratedClassifierCV(clone(pipeline)).fit(X, y).score(X, y) > 0.7
    chosen = SelectFromModel(vf.LogisticRegression(l1_ratio=1, C=0.03)).fit(X, y).get_support()
    assert chosen[:4].any()
    assert not chosen[4:].any()
