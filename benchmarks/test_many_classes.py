"""Classifiers on embeddings, images and text, to a relative gap of 1e-6."""

import numpy as np
import problems
import pytest
from harness import resident
from harness.timing import measure, timed
from harness.tuning import deadline
from races.many_classes import many_class_race
from races.prediction import method_race
from sklearn.linear_model import LogisticRegressionCV

import vorofit as vf

CASES = {
    "banking77, C = 1": (problems.banking77, 1.0),
    "banking77, C = 10": (problems.banking77, 10.0),
    "banking77, C = 100": (problems.banking77, 100.0),
    "banking77, 8 rows a class": (lambda: problems.banking77(8), 1.0),
    "15k x 384, 150 classes, C = 10": (lambda: problems.embedding_like(15_000, 384, 150), 10.0),
    "20k x 256, 200 classes, C = 30": (lambda: problems.embedding_like(20_000, 256, 200), 30.0),
    "MNIST sample": (problems.mnist_sample, 1.0),
    "banking77 tf-idf, C = 10": (problems.banking77_text, 10.0),
}


@pytest.fixture(scope="module")
def ratios(mean_of_ratios):
    yield from mean_of_ratios("many classes", len(CASES), 8)


@pytest.mark.parametrize("name", CASES)
def test_fit(contest, ratios, name):
    make, C = CASES[name]
    ratios.append(contest(f"many classes: {name}", many_class_race(*make(), C), 4).ratio)


def test_weak_penalty(contest):
    """In float32 the peer never gets there."""
    race = many_class_race(*problems.banking77(), 1e4, peers=["newton-cg"], peer_form="float64")
    contest("many classes: banking77, C = 10,000", race, 3)


def test_search_for_C(record):
    """The peer is stopped at the target. It has the settings that C = 10,000 alone needs."""
    X, y = problems.banking77()
    seconds, _ = timed(lambda: vf.LogisticRegressionCV().fit(X, y))
    peer = LogisticRegressionCV(solver="newton-cg", tol=3.2e-7, max_iter=5000)
    exact_X = problems.as_float64(X)
    try:
        with deadline(8 * seconds):
            ratio = timed(lambda: peer.fit(exact_X, y))[0] / seconds
    except TimeoutError:
        ratio = 8
    case = f"many classes: banking77, 10 C x 5 folds in {seconds:.1f} s; the peer takes at least"
    record(case, ratio, "x", "at least 8", ratio >= 8)


@pytest.mark.parametrize(("method", "target"), [("predict", 1.3), ("predict_proba", 0.85)])
def test_prediction(contest, method, target):
    race = method_race(method, *problems.banking77(), races_float32=True, fit_rows=None)
    contest(f"{method}: banking77, 77 classes", race, target)


@resident.needs_linux
def test_a_thousand_classes(record):
    X, y = problems.embedding_like(200_000, 512, 1000)
    resident.reset_peak()
    before = resident.current_megabytes()
    seconds, model = timed(lambda: vf.LogisticRegression(C=10).fit(X, y))
    extra = resident.peak_megabytes() - before
    assert model.gap_ <= 1e-8
    weights = model.coef_.T.astype(np.float32)
    products = seconds / measure(lambda: X @ weights)[0]
    case = "many classes: 200k x 512, 1000 classes, C = 10"
    record(
        f"{case}, in {seconds:.1f} s", products, "float32 products", "at most 100", products <= 100
    )
    # The peer holds at least the scores and their gradients, in float32.
    limit = 2 * 4 * len(y) * 1000 / 1e6
    record(f"{case}, peak extra", extra, "MB", f"under {limit:.0f}", extra < limit)
