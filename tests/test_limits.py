"""A request at a limit is served, and one just past it is refused."""

import numpy as np
import pytest
from scipy import sparse

import vorofit as vf
from vorofit._data.limits import LIMITS

X = np.random.default_rng(0).normal(size=(30, 2))
LABELS = np.array(["ant", "bee", "cow"])[np.arange(30) % 3]
WIDE = sparse.hstack([sparse.csr_array(X), sparse.eye_array(30)], format="csr")
AXIS = np.arange(20.0)


def classifier():
    return vf.LogisticRegression().fit(X, LABELS)


# The kind, what the request counts, and the request.
REQUESTS = [
    ("mesh points", 400, lambda: vf.predict_mesh(classifier(), AXIS, AXIS)),
    ("bytes of a mesh", 400 * 12, lambda: vf.predict_mesh(classifier(), AXIS, AXIS)),
    ("bytes of a mesh", 400 * 12, lambda: vf.predict_mesh(classifier().predict, AXIS, AXIS)),
    (
        "pixels of a plot",
        100,
        lambda: vf.plot.decision_regions(classifier().predict, X, resolution=10),
    ),
    ("entries of a linear system", 36, lambda: vf.voronoi.linear_system(X[:3], np.zeros(3))),
    ("descent steps", 7, lambda: vf.gradient_descent(X, X[:, 0], [0, 0], 0.1, 7)),
    ("polynomial terms", 9, lambda: vf.PolynomialRegression(3).fit(X, X[:, 0])),
    ("columns of a direct solve", 30, lambda: vf.RidgeCV().fit(WIDE, X)),
    ("leave-one-out predictions", 180, lambda: vf.RidgeCV(store_cv_results=True).fit(WIDE, X)),
    (
        "fits without a row that decides a coefficient almost alone",
        3,
        lambda: vf.PolynomialRegressionCV([1]).fit(WIDE[:, :5], X),
    ),
    ("values of a grid", 5, lambda: vf.LassoCV(alphas=5).fit(WIDE, X[:, 0])),
    ("classes", 3, classifier),
    ("coefficients", 3 * 32, lambda: vf.LogisticRegression().fit(WIDE, LABELS)),
    (
        "coefficients along the paths of all folds",
        2 * 4 * 3 * 33,
        lambda: vf.LogisticRegressionCV(Cs=4, cv=2).fit(WIDE, LABELS),
    ),
]


@pytest.mark.parametrize(("kind", "count", "call"), REQUESTS, ids=[each[0] for each in REQUESTS])
def test_both_sides_of_a_limit(monkeypatch, kind, count, call):
    monkeypatch.setitem(LIMITS, kind, count)
    assert call() is not None
    monkeypatch.setitem(LIMITS, kind, count - 1)
    with pytest.raises(ValueError, match=f"{count:,} {kind}; the limit"):
        call()
