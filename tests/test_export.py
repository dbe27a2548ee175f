"""`to_sklearn()` predicts the same, and other tools take it."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from oracles import mixed_frame
from sklearn.base import clone, is_classifier

import vorofit as vf

FRAME, Y, TARGET = mixed_frame(np.random.default_rng(0))
LABELS = np.array(["ant", "bee", "cicada"])[Y]
CASES = {
    "binary": (vf.LogisticRegression(C=np.inf), Y // 2),
    "softmax": (vf.LogisticRegression(l1_ratio=0.5), LABELS),
    "softmax of two": (vf.LogisticRegression(multi_class="multinomial"), Y // 2),
    "one-vs-rest": (vf.LogisticRegression(multi_class="ovr"), Y),
    "liblinear": (vf.LogisticRegression(solver="liblinear"), LABELS),
    "search": (vf.LogisticRegressionCV(Cs=3, cv=2), Y),
    "linear": (vf.LinearRegression(), TARGET),
    "ridge of two targets": (vf.LinearRegression(ridge=1), np.column_stack([TARGET, Y])),
    "ridge": (vf.RidgeCV(alpha_per_target=True), np.column_stack([TARGET, Y])),
    "lasso": (vf.Lasso(0.01, positive=True), TARGET),
    "elastic net": (vf.ElasticNetCV(alphas=5, standardize=True), TARGET),
    "chosen degree": (vf.PolynomialRegressionCV([2, 3], [1]), TARGET),
    "cubic": (vf.PolynomialRegression(3), TARGET),
    "quadratic through 0": (vf.PolynomialRegression(2, fit_intercept=False, ridge=1), TARGET),
}
TABLES = {
    "array": FRAME[["age", "pay"]].to_numpy(),
    "numbers": FRAME[["age", "pay"]],
    "levels": FRAME,
    "only levels": FRAME[["rank", "town"]],
    "numbered columns": FRAME.set_axis(range(4), axis=1),
    "polars": pl.from_pandas(FRAME.drop(columns="rank")),
}
each_case = pytest.mark.parametrize("case", CASES)


def fitted(case, X):
    estimator, y = CASES[case]
    return clone(estimator).fit(X, y)


def numbers_of(model, X):
    return model.predict_proba(X) if is_classifier(model) else model.predict(X)


@each_case
@pytest.mark.parametrize("X", TABLES.values(), ids=TABLES)
def test_it_predicts_the_same_without_vorofit(case, X):
    model = fitted(case, X)
    stored = pickle.dumps(model.to_sklearn())
    assert b"vorofit" not in stored
    assert_allclose(numbers_of(pickle.loads(stored), X), numbers_of(model, X), atol=1e-11)
    if is_classifier(model):
        assert_array_equal(pickle.loads(stored).predict(X), model.predict(X))


def test_a_polynomial_far_from_the_origin():
    years = np.arange(1990.0, 2025)[:, None]
    y = ((years[:, 0] - 2000) / 10) ** 8
    assert_allclose(
        vf.PolynomialRegression(8).fit(years, y).to_sklearn().predict(years), y, atol=1e-9
    )


@pytest.mark.parametrize(
    "step", [vf.features.SquaredFeatures(), vf.features.BarycenterDistances(2)], ids=repr
)
@pytest.mark.parametrize("X", [TABLES["numbers"], TABLES["array"].astype("i4") + 1_700_000_000])
def test_feature_maps(step, X):
    assert_allclose(step.fit(X, Y).to_sklearn().transform(X), step.transform(X), atol=1e-6)
    assert len(step.to_sklearn().get_feature_names_out()) == len(step.get_feature_names_out())


@each_case
@pytest.mark.parametrize("table", ["array", "levels"])
@pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore::FutureWarning")
def test_onnx(case, table):
    skl2onnx, runtime = pytest.importorskip("skl2onnx"), pytest.importorskip("onnxruntime")
    X = TABLES[table]
    model = fitted(case, X)
    if isinstance(X, pd.DataFrame):
        sample = X.astype({"age": "f4", "pay": "f4", "rank": "i8", "town": object})
        inputs = {name: sample[[name]].to_numpy() for name in sample}
    else:
        inputs = {"X": (sample := X.astype("f4"))}
    options = {"zipmap": False} if is_classifier(model) else None
    graph = skl2onnx.to_onnx(model.to_sklearn(), sample[:1], options=options)
    found = runtime.InferenceSession(graph.SerializeToString()).run(None, inputs)
    expected = numbers_of(model, X)
    assert_allclose(found[-1].reshape(expected.shape), expected, atol=2e-5)
    if is_classifier(model):
        assert_array_equal(found[0], model.predict(X))


@each_case
@pytest.mark.parametrize("table", ["numbers", "levels"])
def test_skops(case, table):
    skops = pytest.importorskip("skops.io")
    model = fitted(case, X := TABLES[table])
    assert_allclose(
        numbers_of(skops.loads(skops.dumps(model.to_sklearn())), X), numbers_of(model, X)
    )


@pytest.mark.parametrize("case", ["binary", "linear"])
@pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore::PendingDeprecationWarning")
def test_shap_takes_our_own_classes(case):
    shap, X = pytest.importorskip("shap"), TABLES["numbers"][:80]
    model = fitted(case, TABLES["numbers"])
    assert_allclose(shap.Explainer(model, X)(X).values, (X - X.mean()) * model.coef_.ravel())
