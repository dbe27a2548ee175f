"""The two feature maps."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import make_circles, make_moons
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks

import vorofit as vf
from vorofit.features import BarycenterDistances, SquaredFeatures

FRAME = pd.DataFrame({"a": [0, 6, 0, 0], "b": [0.0, 0.0, 3.0, 5.0]})
LABELS = ["yes", "yes", "no", "no"]


@parametrize_with_checks([SquaredFeatures(), BarycenterDistances(), BarycenterDistances(2)])
def test_scikit_learn_conventions(estimator, check):
    check(estimator)


@pytest.mark.parametrize("dtype", [np.int8, np.float32, ">f8"])
def test_squares_are_taken_in_float64(dtype):
    result = SquaredFeatures().fit_transform(np.array([[100, -3]], dtype=dtype))
    assert result.dtype == np.float64
    assert_array_equal(result, [[100, -3, 10_000, 9]])


def test_distances_to_the_class_means():
    transformer = BarycenterDistances().fit(FRAME, LABELS)
    assert_array_equal(transformer.centers_, [[0, 4], [3, 0]])
    assert_array_equal(transformer.transform(pd.DataFrame({"a": [3], "b": [4]})), [[3, 4, 3, 4]])


def test_distances_keep_their_digits_far_from_the_origin():
    result = BarycenterDistances().fit_transform(FRAME.to_numpy() + 1e9, LABELS)
    assert_allclose(result[0, 2:], [4, 3])


@pytest.mark.parametrize(
    ("transformer", "names"),
    [
        (SquaredFeatures(), "a b a^2 b^2"),
        (BarycenterDistances(), "a b distance_to_no distance_to_yes"),
        (
            BarycenterDistances(2),
            "a b distance_to_no_0 distance_to_no_1 distance_to_yes_0 distance_to_yes_1",
        ),
    ],
)
def test_feature_names(transformer, names):
    result = transformer.set_output(transform="pandas").fit_transform(FRAME, LABELS)
    assert list(result.columns) == names.split()
    with pytest.raises(ValueError, match="feature names"):
        transformer.transform(FRAME[["b", "a"]])


def test_a_small_class_gets_one_center_for_each_distinct_point():
    X = [[0], [0], [0], [0], [10], [10], [13], [50], [90]]
    transformer = BarycenterDistances(3).fit(X, [7, 7, 7, 7, -1, -1, -1, -1, -1])
    assert transformer.center_classes_.tolist() == [-1, -1, -1, 7]
    assert_allclose(np.sort(transformer.centers_.ravel()), [0, 11, 50, 90])


@pytest.mark.parametrize(("n_clusters", "C"), [(3, 100), (5, 1), (8, 1)])
@pytest.mark.parametrize(
    "make",
    [
        lambda seed: make_moons(1000, noise=0.1, random_state=seed),
        lambda seed: make_circles(1000, noise=0.07, factor=0.5, random_state=seed),
    ],
    ids=["moons", "rings"],
)
def test_clusters_separate_classes_that_are_not_convex(make, n_clusters, C):
    model = make_pipeline(BarycenterDistances(n_clusters), vf.LogisticRegression(C=C))
    assert model.fit(*make(0)).score(*make(1)) > 0.97


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: BarycenterDistances(0).fit(FRAME, LABELS), "n_clusters"),
        (lambda: BarycenterDistances().fit(FRAME, LABELS[1:]), "y has 3"),
        (lambda: BarycenterDistances().fit(FRAME, [0.1, 0.2, 0.3, 0.4]), "continuous"),
        (lambda: SquaredFeatures().fit_transform([[1e200]]), "overflow"),
        (lambda: SquaredFeatures().fit([[0, 1], [2, np.nan]]), "row 1"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(ValueError, match=message):
        call()
