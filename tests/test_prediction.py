import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from oracles import LAYOUTS, classification
from scipy import sparse, special
from sklearn import discriminant_analysis, linear_model, svm
from sklearn.compose import make_column_transformer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import vorofit as vf
from vorofit import reference


def classifier(coef, intercept, classes=None, **parameters):
    model = vf.LogisticRegression(**parameters)
    model.coef_, model.intercept_ = np.asarray(coef), np.asarray(intercept)
    model.classes_ = np.arange(max(len(coef), 2)) if classes is None else classes
    return model


@given(
    st.integers(1, 600),
    st.integers(1, 70),
    st.sampled_from([1, 3, 7, 8, 21]),
    st.sampled_from([*LAYOUTS, "sparse"]),
)
def test_batches_match_scipy(rows, columns, lines, layout):
    rng = np.random.default_rng(rows)
    X, coef, intercept = (
        rng.normal(size=(rows, columns)),
        rng.normal(size=(lines, columns)),
        rng.normal(size=lines),
    )
    scores = reference.decision_function(X, coef, intercept)
    X = LAYOUTS.get(layout, sparse.csr_array)(X)
    assert_allclose(vf.decision_function(X, coef, intercept), scores, atol=1e-12, strict=True)
    model = classifier(coef, intercept)
    assert_allclose(
        model.decision_function(X), scores[:, 0] if lines == 1 else scores, atol=1e-12, strict=True
    )
    scores = np.column_stack([np.zeros(rows), scores]) if lines == 1 else scores
    assert_array_equal(model.predict(X), scores.argmax(axis=1))
    assert_allclose(model.predict_proba(X), special.softmax(scores, axis=1), rtol=1e-11)
    assert_allclose(model.predict_log_proba(X), special.log_softmax(scores, axis=1), atol=1e-12)
    if lines > 1:
        each = special.expit(scores)
        model.multi_class = "ovr"
        assert_allclose(model.predict_proba(X), each / each.sum(axis=1, keepdims=True), rtol=1e-11)


def test_both_tails_are_exact():
    logarithms = classifier([[1.0]], [0.0]).predict_log_proba([[81.0], [-1e4]])
    assert_allclose(logarithms, [[-81, -np.exp(-81)], [0, -1e4]], rtol=1e-14, atol=1e-300)
    softmax = classifier([[0.0], [1.0], [0.0]], [0.0] * 3).predict_log_proba([[81.0]])
    assert_allclose(softmax, [[-81, -2 * np.exp(-81), -81]], rtol=1e-14)


@pytest.mark.parametrize("scores", [[-1e4 - 2, -1e4, -1e4 - 1], [50, 900, 60]])
def test_one_vs_rest_probabilities_agree_with_predict(scores):
    model = classifier(np.zeros((3, 1)), np.array(scores, float), multi_class="ovr")
    assert_allclose(
        model.predict_proba([[0]])[0], special.softmax(special.log_expit(scores)), rtol=1e-11
    )
    assert (
        model.predict_proba([[0]]).argmax()
        == model.predict_log_proba([[0]]).argmax()
        == model.predict([[0]])[0]
        == 1
    )


@given(
    st.integers(0, 10**6),
    st.sampled_from([1, 3, 5, 12, 40]),
    st.sampled_from([1.0, 0.1, 1e-9]),
    st.sampled_from([0, 1e6]),
)
def test_mesh_equals_predict_even_at_ties(seed, lines, unit, offset):
    rng = np.random.default_rng(seed)
    # Small whole numbers make ties and repeated classes common; tenths make near ties.
    coef = rng.integers(-2, 3, (lines, 2)) * unit
    model = classifier(coef, rng.integers(-3, 4, lines) * unit - offset * coef.sum(axis=1))
    xs = offset + rng.choice([-1, 1]) * np.arange(-30, 31) * rng.choice([0.25, 0.1])
    xs = rng.choice(xs, 70) if seed % 3 == 0 else xs
    ys = offset + np.arange(-12, 13) * 0.5
    assert_array_equal(
        vf.predict_mesh(model, xs, ys), reference.predict_mesh(model, xs, ys), strict=True
    )


@pytest.mark.parametrize(
    "classes",
    [
        np.array(["a", "long name", "ç"]),
        np.array(["a", "b", "c"], object),
        np.array([-1, 3, 100], "i2"),
        np.array([1, 2, 5], "u1"),
    ],
)
def test_labels_keep_their_type(rng, classes):
    model = classifier(rng.normal(size=(3, 2)), np.zeros(3), classes)
    axis = np.linspace(-3, 3, 41)
    expected = reference.predict_mesh(
        lambda points: classes[(points @ model.coef_.T).argmax(axis=1)], axis, axis + 0.01
    )
    assert_array_equal(vf.predict_mesh(model, axis, axis + 0.01), expected, strict=True)
    assert_array_equal(reference.predict_mesh(model, axis, axis + 0.01), expected, strict=True)


class Contrary(linear_model.LogisticRegression):
    def predict(self, X):
        return self.decision_function(X).argmin(axis=1)


@pytest.mark.parametrize(
    "model",
    [
        linear_model.LogisticRegression(),
        linear_model.RidgeClassifier(fit_intercept=False),
        linear_model.SGDClassifier(random_state=0),
        discriminant_analysis.LinearDiscriminantAnalysis(),
        svm.LinearSVC(),
        svm.SVC(kernel="linear"),
        Contrary(),
        make_pipeline(vf.LogisticRegression()),
        make_pipeline(vf.features.SquaredFeatures(), vf.LogisticRegression()),
        make_pipeline(vf.features.BarycenterDistances(), linear_model.LogisticRegression()),
        make_pipeline(vf.features.BarycenterDistances(n_clusters=6), vf.LogisticRegression()),
        make_pipeline(StandardScaler(), vf.features.SquaredFeatures(), vf.LogisticRegression()),
    ],
    ids=repr,
)
def test_mesh_of_any_classifier(rng, model):
    model.fit(*classification(rng, 200, 2, 3))
    xs, ys = np.linspace(-4, 4, 301), np.linspace(3, -3, 123)
    assert_array_equal(vf.predict_mesh(model, xs, ys), reference.predict_mesh(model, xs, ys))
    assert vf.predict_mesh(model, [], ys).shape == (123, 0)


def test_mesh_of_a_model_that_picks_columns_by_name(rng):
    X, y = classification(rng, 200, 2)
    model = make_pipeline(
        make_column_transformer((StandardScaler(), ["b"])), vf.LogisticRegression()
    )
    model.fit(pd.DataFrame(X, columns=["a", "b"]), y)
    expected = model.predict(pd.DataFrame({"a": 0.0, "b": [-3.0, 3.0]}))
    assert_array_equal(vf.predict_mesh(model, [0], [-3, 3])[:, 0], expected)


def test_mesh_of_a_function_whose_labels_grow():
    def name(points):
        return ["far above" if y > 290 else "low" for y in points[:, 1]]

    mesh = vf.predict_mesh(name, np.arange(300), np.arange(300))
    assert (mesh[0, 0], mesh[-1, -1]) == ("low", "far above")


def test_mesh_refusals(rng):
    model = classifier([[1.0, 1.0]], [0.0])
    with pytest.raises(ValueError, match="ys contains NaN"):
        vf.predict_mesh(model, [0], [np.nan])
    with pytest.raises(ValueError, match="xs must have one dimension"):
        vf.predict_mesh(model, [[0, 1], [0, 1]], [0])
    with pytest.raises(ValueError, match="5 features"):
        vf.predict_mesh(vf.LogisticRegression().fit(*classification(rng, 30, 5)), [0], [0])
    with pytest.raises(ValueError, match="not fitted"):
        vf.predict_mesh(vf.LogisticRegression(), [0], [0])
