"""Momentum, batches and paths, against the numpy loop."""

import pickle

import dask.array as da
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

import vorofit as vf
from vorofit import reference

LOSSES = ["squared", "logistic", "softmax"]


def problem(rng, rows, columns, loss):
    X = rng.normal(size=(rows, columns)).astype(np.float32).astype(float)
    y = (
        rng.normal(size=rows)
        if loss == "squared"
        else rng.integers(2 + (loss == "softmax"), size=rows)
    )
    return X, y, rng.normal(size=(columns, 3) if loss == "softmax" else columns) / columns


def assert_same_descent(X, y, theta, alpha, steps, form=np.asarray, **options):
    expected = reference.gradient_descent(X, y, theta, alpha, steps, return_path=True, **options)
    for return_path in (False, True):
        found = vf.gradient_descent(
            form(X), y, theta, alpha, steps, return_path=return_path, **options
        )
        assert len(found) == 2 + return_path
        for ours, theirs in zip(found, expected, strict=False):
            assert_allclose(ours, theirs, 1e-7, 1e-12, strict=True)


def test_the_definition(rng):
    X, y, theta = problem(rng, 10, 2, "squared")
    found = vf.gradient_descent(X, y, theta, 0.1, 9, momentum=0.5, batch_size=4, random_state=7)
    random, velocity, history = np.random.default_rng(7), 0, []
    for _ in range(3):
        for rows in np.split(random.permutation(10), [4, 8]):
            velocity = 0.5 * velocity - 0.1 * X[rows].T @ (X[rows] @ theta - y[rows]) / len(rows)
            theta = theta + velocity
            history.append(np.mean((X[rows] @ theta - y[rows]) ** 2) / 2)
    assert_allclose(found[0], theta)
    assert_allclose(found[1], history)


@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize(
    ("rows", "columns", "steps"), [(50, 3, 400), (900, 30, 2), (900, 30, 99), (20, 90, 60)]
)
@pytest.mark.parametrize("momentum", [0, 0.9])
def test_momentum(rng, loss, rows, columns, steps, momentum):
    assert_same_descent(
        *problem(rng, rows, columns, loss), 0.02, steps, loss=loss, momentum=momentum
    )


def test_a_cost_that_swings_to_nothing_keeps_its_digits(rng):
    X, _, theta = problem(rng, 200, 3, "squared")
    history = vf.gradient_descent(X, np.zeros(200), theta, 0.3, 300, momentum=0.9)[1]
    expected = reference.gradient_descent(X, np.zeros(200), theta, 0.3, 300, momentum=0.9)[1]
    assert history.min() < 1e-12 * history[0]
    assert_allclose(history, expected, 1e-5)


@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize("form", [np.asarray, np.asfortranarray, np.float32, sparse.csr_array])
@pytest.mark.parametrize("random_state", [None, 3])
@pytest.mark.parametrize(
    ("rows", "columns", "batch_size"),
    [
        (7, 2, 1),
        (101, 20, 32),
        (2500, 20, 1000),  # one thread keeps this in cache, for any loss
        (2500, 20, 2000),
        (300, 2000, 200),
        (30, 3, 30),
        (30, 3, 99),
    ],
)
def test_batches(rng, loss, form, random_state, rows, columns, batch_size):
    options = {
        "loss": loss,
        "momentum": 0.5,
        "batch_size": batch_size,
        "random_state": random_state,
    }
    assert_same_descent(*problem(rng, rows, columns, loss), None, 12, form, **options)


@pytest.mark.parametrize(("rows", "steps"), [(1000, 700), (70_000, 1000)])
def test_many_epochs_draw_just_what_the_loop_does(rng, rows, steps):
    X, y, theta = problem(rng, rows, 2, "squared")
    generators = np.random.default_rng(1), np.random.default_rng(1)
    found, expected = (
        descend(X, y[:, None], theta[:, None], 0.1, steps, batch_size=250, random_state=random)
        for descend, random in zip(
            [vf.gradient_descent, reference.gradient_descent], generators, strict=True
        )
    )
    assert_allclose(found[1], expected[1])
    assert generators[0].random() == generators[1].random()


@pytest.mark.parametrize("batch_size", [None, 2])
def test_a_path_of_no_steps(batch_size):
    path = vf.gradient_descent(
        np.eye(3), [1, 2, 3], [4, 5, 6], 1, 0, batch_size=batch_size, return_path=True
    )[2]
    assert_array_equal(path, [[4, 5, 6]])


@pytest.mark.parametrize("loss", ["squared", "logistic"])
def test_momentum_on_dask(rng, loss):
    X, y, theta = problem(rng, 90, 3, loss)
    assert_same_descent(
        X, y, theta, 0.1, 5, lambda X: da.from_array(X, (40, -1)), loss=loss, momentum=0.5
    )
    with pytest.raises(ValueError, match="batch_size needs X in memory"):
        vf.gradient_descent(da.from_array(X), y, theta, 0.1, 5, batch_size=8)


@pytest.mark.parametrize("options", [{}, {"momentum": 0.5}, {"batch_size": 8}, {"batch_size": 300}])
def test_divergence_carries_the_history(rng, options):
    X, y, theta = problem(rng, 400, 3, "squared")
    with pytest.raises(vf.DivergenceError, match="stable alpha") as caught:
        vf.gradient_descent(X, y, theta, 50, 1000, **options)
    history = pickle.loads(pickle.dumps(caught.value)).history
    assert history[-1] > 1e290
    assert_allclose(history[:50], reference.gradient_descent(X, y, theta, 50, 50, **options)[1])
    with pytest.warns(RuntimeWarning, match="diverging") as warned:
        vf.gradient_descent(X, y, theta, 50, 9, **options)
    stable = float(str(warned[0].message).split(" is ")[-1].split(";")[0])
    assert vf.gradient_descent(X, y, theta, stable, 5000, **options)[1][-1] < 1e3


@pytest.mark.parametrize("alpha", [None, 0.1])
def test_a_nan_in_a_batch_is_located(rng, alpha):
    X, y, theta = problem(rng, 50, 3, "squared")
    X[37, 1] = np.nan
    with pytest.raises(ValueError, match="row 37, column 1"):
        vf.gradient_descent(X, y, theta, alpha, 10, batch_size=8)


@pytest.mark.parametrize(
    "options",
    [
        {"momentum": 1},
        {"momentum": np.nan},
        {"batch_size": 0},
        {"batch_size": 0.5},
        {"random_state": "a"},
        {"return_path": True},
    ],
    ids=str,
)
def test_bad_options(options):
    with pytest.raises(ValueError, match=next(iter(options))):
        vf.gradient_descent(np.eye(3), np.ones(3), np.ones(3), 0.1, 10**8, **options)
