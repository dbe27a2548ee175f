"""A fitted classifier's methods, meshes and feature maps. Every side has the same coefficients."""

from functools import partial

import numpy as np
import problems
from harness.machine import THREADS
from harness.race import Race, difference_from
from scipy import special
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist
from sklearn.metrics import pairwise_distances_argmin
from sklearn.pipeline import make_pipeline

import vorofit as vf
from races.estimators import peer_classes
from vorofit import reference


def _disagreement_with(expected):
    """The gap of labels: the share that differ."""

    def gap(labels):
        assert labels.shape == expected.shape
        return float(np.mean(labels != expected))

    return gap


def _peer_copies(ours, dtype):
    """The peers' classifiers with our fit, which compute in `dtype` or in the input's if wider."""
    fitted = {name: value for name, value in vars(ours).items() if name.endswith("_")}
    fitted |= {"coef_": ours.coef_.astype(dtype), "intercept_": ours.intercept_.astype(dtype)}
    copies = {library: kind() for library, kind in peer_classes("LogisticRegression").items()}
    for copy in copies.values():
        vars(copy).update(fitted)
    return copies


def _in_numpy(method, model, X):
    scores = reference.decision_function(X, model.coef_, model.intercept_)
    binary = scores.shape[1] == 1
    if method == "decision_function":
        return scores[:, 0] if binary else scores
    if method == "predict":
        return model.classes_.take(scores[:, 0] > 0 if binary else scores.argmax(axis=1))
    if binary:
        link = special.expit if method == "predict_proba" else special.log_expit
        return link(np.hstack([-scores, scores]))
    return (special.softmax if method == "predict_proba" else special.log_softmax)(scores, axis=1)


def method_race(method, X, y, *, rows=None, form="C order", races_float32=False, fit_rows=500):
    """One method of LogisticRegression, on the first `rows` rows of X.

    Our numbers are those of float64, so the peers compute in that too, unless `races_float32`.
    Labels always race the input's own precision.
    """
    convert = problems.FORMS[form]
    ours = vf.LogisticRegression().fit(convert(X[:fit_rows]), y[:fit_rows])
    X = convert(X[:rows])
    keeps_precision = races_float32 or method == "predict"
    peers = _peer_copies(ours, problems.precision(X) if keeps_precision else np.float64)
    expected = _in_numpy(method, ours, problems.as_float64(X))
    return Race(
        partial(getattr(ours, method), X),
        {library: partial(getattr(peer, method), X) for library, peer in peers.items()},
        (_disagreement_with if method == "predict" else difference_from)(expected),
        problems.tolerance_for(X),
        X,
        bare_numpy=partial(
            _in_numpy, method, peers["scikit-learn"], np.asarray(X) if form == "frame" else X
        ),
    )


def _feature_map(name, X, y):
    """vorofit's fitted transformer, and the same map in numpy for the peers."""
    if name == "squared":
        return vf.features.SquaredFeatures().fit(X), lambda X: np.hstack([X, X * X])
    centres = np.array([X[y == label].mean(axis=0) for label in np.unique(y)])
    return vf.features.BarycenterDistances().fit(X, y), lambda X: np.hstack([X, cdist(X, centres)])


def transform_race(features, X, y):
    ours, in_numpy = _feature_map(features, X, y)
    peers = {"numpy": partial(in_numpy, X)}
    return Race(partial(ours.transform, X), peers, difference_from(in_numpy(X)), X=X)


def mesh_race(X, y, width, height, features=None):
    """predict_mesh against meshgrid, then the feature map if there is one, then predict."""
    transformer, expand = _feature_map(features, X, y) if features else (None, np.asarray)
    classifier = vf.LogisticRegression().fit(expand(X), y)
    ours = make_pipeline(transformer, classifier) if features else classifier
    xs, ys = map(np.linspace, X.min(axis=0) - 1, X.max(axis=0) + 1, (width, height), strict=True)

    def by_meshgrid(predict):
        return partial(reference.predict_mesh, lambda points: predict(expand(points)), xs, ys)

    copies = _peer_copies(classifier, np.float64)
    peers = {library: by_meshgrid(peer.predict) for library, peer in copies.items()}
    peers["numpy"] = by_meshgrid(partial(_in_numpy, "predict", classifier))
    gap = _disagreement_with(peers["numpy"]())
    return Race(partial(vf.predict_mesh, ours, xs, ys), peers, gap, tolerance=0)


def nearest_site_race(X, n_sites):
    sites = np.random.default_rng(1).standard_normal((n_sites, X.shape[1]))
    peers = {
        "scikit-learn": partial(pairwise_distances_argmin, X, sites),
        "SciPy, k-d tree": lambda: KDTree(sites).query(X, workers=THREADS)[1],
    }
    gap = _disagreement_with(cdist(X, sites).argmin(axis=1))
    return Race(lambda: vf.voronoi.diagram(sites).predict(X), peers, gap, 0, X)
