"""What a release stored opens in every later one. Run this file to store a new format."""

import pickle
import pickletools
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hard_fits import thresholds
from numpy.testing import assert_allclose, assert_equal
from sklearn.base import clone

import vorofit as vf
from vorofit._storage import PICKLE_FORMAT

FOLDER = Path(__file__).with_name("stored")
METHODS = ("predict", "predict_proba", "transform")
ESTIMATORS = {
    "logistic": vf.LogisticRegression(C=np.inf, class_weight={0: 2}),
    "logistic_descent": vf.LogisticRegression(solver="gd", multi_class="ovr", max_iter=5000),
    "logistic_cv": vf.LogisticRegressionCV(Cs=2, cv=2, l1_ratios=[0, 1]),
    "linear": vf.LinearRegression(),
    "polynomial": vf.PolynomialRegression(3),
    "squared_features": vf.features.SquaredFeatures(),
    "barycenter_distances": vf.features.BarycenterDistances(n_clusters=2),
}
# These begin with format 3.
REGRESSORS = {
    "ridge": vf.Ridge(standardize=True),
    "ridge_cv": vf.RidgeCV(store_cv_results=True),
    "lasso": vf.Lasso(0.01),
    "lasso_cv": vf.LassoCV(alphas=3, cv=2),
    "elastic_net": vf.ElasticNet(0.01, positive=True),
    "elastic_net_cv": vf.ElasticNetCV(l1_ratio=[0.5, 1], alphas=3, cv=2),
    "polynomial_cv": vf.PolynomialRegressionCV((2, 3), (0, 1)),
}
ESTIMATORS |= REGRESSORS
SAMPLES = [
    (name, version)
    for name in ESTIMATORS
    for version in range(3 if name in REGRESSORS else 1, PICKLE_FORMAT + 1)
]

# From format 3 on, these are also stored as fitted on a frame with a categorical column.
ON_FRAMES = {"logistic_levels": "logistic", "polynomial_levels": "polynomial"}


def with_levels(X):
    return pd.DataFrame({"x": X[:, 0], "sign": pd.Categorical(np.sign(X[:, 1]).astype(int))})


def with_outlier(X):
    return np.where(np.abs(X) == np.abs(X).max(), 1e9, X)


def in_clusters(X):
    return X + 1e6 * (np.arange(len(X)) % 2)[:, None]


def outputs(estimator, X, y):
    found = {name: getattr(estimator, name)(X) for name in METHODS if hasattr(estimator, name)}
    if getattr(estimator, "C", None) == np.inf or hasattr(estimator, "ridge"):
        found["summary"] = estimator.summary(X, y, cov_type="nonrobust").standard_errors
    return found


def sample(estimator, form=np.asarray):
    X, y = np.random.default_rng(0).normal(size=(30, 2)), np.arange(30) % 3
    estimator = clone(estimator).fit(form(X), y)
    public = {name: value for name, value in vars(estimator).items() if name[0] != "_"}
    return pickle.dumps((estimator, public, X, y, outputs(estimator, form(X), y)), protocol=5)


@pytest.mark.parametrize(("name", "version"), SAMPLES)
def test_a_stored_estimator_opens_whole(name, version):
    estimator, public, X, y, expected = pickle.loads(
        (FOLDER / f"{name}_{version}.pickle").read_bytes()
    )
    assert_equal({name: getattr(estimator, name) for name in public}, public)
    if name.startswith("logistic"):
        assert (estimator.gap_ == np.inf) if version == 1 else (estimator.gap_ <= 1e-8)
    for refitted in (estimator, clone(estimator).fit(X, y)):
        for method, values in outputs(refitted, X, y).items():
            assert_allclose(
                values, expected[method], rtol=1e-12 if refitted is estimator else 1e-3, atol=1e-12
            )


@pytest.mark.parametrize("name", ON_FRAMES)
@pytest.mark.parametrize("version", range(3, PICKLE_FORMAT + 1))
def test_a_stored_estimator_keeps_its_levels(name, version):
    estimator, _, X, y, expected = pickle.loads((FOLDER / f"{name}_{version}.pickle").read_bytes())
    assert "sign[1]" in estimator.get_feature_names_out()
    for method, values in outputs(estimator, with_levels(X), y).items():
        assert_allclose(values, expected[method], rtol=1e-12, atol=1e-12)


@pytest.mark.parametrize("version", range(5, PICKLE_FORMAT + 1))
def test_a_stored_polynomial_keeps_its_far_rows(version):
    file = FOLDER / f"polynomial_outlier_{version}.pickle"
    estimator, _, X, _, expected = pickle.loads(file.read_bytes())
    assert_allclose(estimator.predict(with_outlier(X)), expected["predict"], 1e-12, 1e-12)


@pytest.mark.parametrize(
    ("name", "part", "version"),
    [("clusters", "digits", version) for version in range(6, PICKLE_FORMAT + 1)]
    + [("sheared", "shear", version) for version in range(7, PICKLE_FORMAT + 1)],
)
def test_a_stored_polynomial_keeps_its_basis(name, part, version):
    file = FOLDER / f"polynomial_{name}_{version}.pickle"
    estimator, _, X, _, expected = pickle.loads(file.read_bytes())
    assert estimator._basis[part] is not None
    assert_allclose(estimator.predict(in_clusters(X)), expected["predict"], 1e-12, 1e-12)


def test_earlier_models_get_the_checks_that_their_state_allows():
    linear, _, X, y, _ = pickle.loads((FOLDER / "linear_1.pickle").read_bytes())
    with pytest.raises(ValueError, match="sample_weight adds up"):
        linear.summary(X, y, np.full(len(y), 100))
    chosen = pickle.loads((FOLDER / "polynomial_cv_3.pickle").read_bytes())[0]
    with pytest.raises(ValueError, match="penalised"):
        chosen.summary(X, y)


@pytest.mark.filterwarnings("ignore:X has feature names")
@pytest.mark.parametrize("name", ["logistic", "linear", "polynomial", "squared_features"])
def test_an_earlier_model_still_reads_an_integer_category_as_its_number(name):
    estimator = pickle.loads((FOLDER / f"{name}_1.pickle").read_bytes())[0]
    method = getattr(estimator, "predict", None) or estimator.transform
    frame = pd.DataFrame({"a": [0.5, -1.0, 2.0], "b": pd.Categorical([7, -3, 7], [7, 1, -3])})
    assert_allclose(method(frame), method(np.array([[0.5, 7], [-1, -3], [2, 7]])))


@pytest.mark.parametrize("estimator", ESTIMATORS.values(), ids=ESTIMATORS)
def test_a_pickle_names_only_public_classes_and_numpy(estimator):
    words = {word for _, word, _ in pickletools.genops(sample(estimator)) if isinstance(word, str)}
    modules = {word for word in words if word.startswith(("vorofit", "sklearn", "scipy"))}
    assert modules in ({"vorofit"}, {"vorofit.features"})


def test_a_later_format_is_refused():
    with pytest.raises(ValueError, match="later vorofit"):
        vf.LinearRegression().__setstate__({"_vorofit_format": PICKLE_FORMAT + 1})


if __name__ == "__main__":
    samples = {name: sample(estimator) for name, estimator in ESTIMATORS.items()}
    samples |= {name: sample(ESTIMATORS[plain], with_levels) for name, plain in ON_FRAMES.items()}
    samples["polynomial_outlier"] = sample(ESTIMATORS["polynomial"], with_outlier)
    samples["polynomial_sheared"] = sample(vf.PolynomialRegressionCV([5]), in_clusters)
    with thresholds(shear_gain=np.inf):
        samples["polynomial_clusters"] = sample(vf.PolynomialRegressionCV([5]), in_clusters)
    for name, stored in samples.items():
        if not (file := FOLDER / f"{name}_{PICKLE_FORMAT}.pickle").exists():
            file.write_bytes(stored)
