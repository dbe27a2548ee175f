import re

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from oracles import LAYOUTS
from scipy import sparse

import vorofit as vf
from vorofit import reference

LOSSES = ["squared", "logistic", "softmax"]


def problem(rng, rows, columns, loss, classes=3):
    X = rng.normal(size=(rows, columns))
    if loss == "softmax":
        return X, rng.integers(classes, size=rows), rng.normal(size=(columns, classes)) / columns
    y = rng.normal(size=rows) if loss == "squared" else rng.integers(2, size=rows)
    return X, y, rng.normal(size=columns) / columns


@given(
    st.integers(1, 700),
    st.integers(1, 90),
    st.integers(2, 19),
    st.sampled_from(LOSSES),
    st.sampled_from(list(LAYOUTS)),
    st.sampled_from(["f8", "f4", "i8", "i4", "u1", "i2", "?"]),
)
def test_every_call_matches_the_numpy_path(rows, columns, classes, loss, layout, dtype):
    X, y, theta = problem(np.random.default_rng(rows), rows, columns, loss, classes)
    X = LAYOUTS[layout]((np.abs(X) * 2 if dtype == "u1" else X * 2).astype(dtype))
    clean = X.astype(float)
    assert_allclose(vf.model(X, theta), clean @ theta, atol=1e-12)
    assert vf.J(X, y, theta, loss=loss) == pytest.approx(reference.J(clean, y, theta, loss=loss))
    assert_allclose(
        vf.grad(X, y, theta, loss=loss), reference.grad(clean, y, theta, loss=loss), atol=1e-12
    )
    found = vf.gradient_descent(X, y, theta, 0.002, 12, loss=loss)
    expected = reference.gradient_descent(clean, y, theta, 0.002, 12, loss=loss)
    assert_allclose(found[0], expected[0], atol=1e-11)
    assert_allclose(found[1], expected[1], rtol=1e-8, atol=1e-20)


@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize(
    ("rows", "columns", "steps"),
    [(50, 3, 1000), (20_001, 7, 40), (900, 403, 90), (61, 1500, 60), (3000, 300, 2)],
)
def test_each_route_gives_the_same_iterates_with_the_automatic_step(
    rng, loss, rows, columns, steps
):
    X, y, theta = problem(rng, rows, columns, loss)
    before = theta.copy()
    found = vf.gradient_descent(X, y, theta, None, steps, loss=loss)
    expected = reference.gradient_descent(X, y, theta, None, steps, loss=loss)
    assert_allclose(found[0], expected[0], rtol=1e-8, atol=1e-10)
    assert_allclose(found[1], expected[1], rtol=1e-8, atol=1e-19)
    assert_array_equal(theta, before)


@pytest.mark.parametrize("loss", LOSSES)
def test_sparse_rows(rng, loss):
    X, y, theta = problem(rng, 300, 20, loss, classes=11)
    X[np.abs(X) < 1] = 0
    found = vf.gradient_descent(sparse.csr_array(X), y, theta, 0.1, 30, loss=loss)
    assert_allclose(
        found[0], reference.gradient_descent(X, y, theta, 0.1, 30, loss=loss)[0], atol=1e-12
    )


@pytest.mark.parametrize(("offset", "noise"), [(0, 0), (1e8, 1)])
def test_small_costs_are_not_cancelled_away(rng, offset, noise):
    x = rng.normal(size=500)
    X = np.column_stack([x**2, x, np.ones(500)])
    y = X @ [1.5, -2, 3 + offset] + noise * rng.normal(size=500)
    _, costs = vf.gradient_descent(X, y, np.zeros(3), 0.1, 3000)
    long = np.longdouble
    _, expected = reference.gradient_descent(
        X.astype(long), y.astype(long), np.zeros(3, long), 0.1, 3000
    )
    above_floor = expected > 1e-20
    assert above_floor.sum() > 200
    assert_allclose(costs[above_floor], expected[above_floor], rtol=1e-4)
    assert costs.min() >= 0


@pytest.mark.parametrize("y_shape", [(40,), (40, 1)])
@pytest.mark.parametrize("theta_shape", [(3,), (3, 1)])
def test_flat_and_column_shapes_mean_the_same(rng, y_shape, theta_shape):
    X, y, theta = problem(rng, 40, 3, "squared")
    found, costs = vf.gradient_descent(
        X=X, y=y.reshape(y_shape), theta=theta.reshape(theta_shape), alpha=0.1, n_iterations=5
    )
    assert (found.shape, costs.shape) == (theta_shape, (5,))
    assert_allclose(found.ravel(), reference.gradient_descent(X, y, theta, 0.1, 5)[0])
    assert vf.grad(X, y.reshape(y_shape), theta.reshape(theta_shape)).shape == theta_shape
    assert vf.model(X, theta.reshape(theta_shape)).shape == (40, *theta_shape[1:])


def test_other_shapes_are_refused_by_name(rng):
    X, y, theta = problem(rng, 40, 3, "squared")
    with pytest.raises(ValueError, match=r"theta has shape \(1, 3\).*\(40, 3\)"):
        vf.J(X, y, theta[None])
    with pytest.raises(ValueError, match=r"y .*\(1, 40\).*\(40, 3\)"):
        vf.grad(X, y[None], theta)
    with pytest.raises(ValueError, match=r"theta has shape \(2,\).*\(40, 3\)"):
        vf.model(X, theta[:2])


def test_no_steps(rng):
    X, y, theta = problem(rng, 40, 3, "squared")
    found, costs = vf.gradient_descent(X, y, theta, 0.1, 0)
    assert_array_equal(found, theta)
    assert found is not theta
    assert costs.shape == (0,)


@pytest.mark.parametrize("shape", [(50, 2), (5, 200)])
def test_overflow_names_the_largest_stable_step(rng, shape):
    X, y = rng.uniform(500, 4000, size=shape), rng.normal(size=shape[0])
    with pytest.raises(vf.DivergenceError) as error:
        vf.gradient_descent(X, y, np.zeros(shape[1]), 0.01, 1000)
    stable = float(re.search(r"stable alpha is (\S+);", str(error.value))[1])
    assert 0.998 < stable * np.linalg.norm(X, 2) ** 2 / len(X) / 2 < 1
    _, costs = vf.gradient_descent(X, y, np.zeros(shape[1]), stable, 1000)
    assert costs[-1] <= costs[0]


@pytest.mark.parametrize(("loss", "alpha"), [("squared", 2.05), ("logistic", 40.0)])
def test_divergence_warns_and_still_matches(rng, loss, alpha):
    X, y, theta = problem(rng, 200, 3, loss)
    alpha /= np.linalg.norm(X, 2) ** 2 / len(X)
    with pytest.warns(RuntimeWarning, match="stable alpha"):
        _, costs = vf.gradient_descent(X, y, theta, alpha, 15, loss=loss)
    assert_allclose(
        costs, reference.gradient_descent(X, y, theta, alpha, 15, loss=loss)[1], rtol=1e-7
    )


@pytest.mark.parametrize(
    ("loss", "label"), [("logistic", -1), ("logistic", 2), ("softmax", 3), ("softmax", 0.5)]
)
def test_labels_out_of_range(rng, loss, label):
    X, y, theta = problem(rng, 30, 3, loss)
    y = np.where(np.arange(30) == 17, label, y)
    with pytest.raises(ValueError, match=r"y must hold whole numbers.*row 17"):
        vf.J(X, y, theta, loss=loss)


@pytest.mark.parametrize(
    "arguments",
    [
        {"alpha": -1},
        {"alpha": np.nan},
        {"n_iterations": -1},
        {"n_iterations": 2.5},
        {"loss": "hinge"},
    ],
)
def test_bad_arguments_are_named(rng, arguments):
    with pytest.raises(ValueError, match=next(iter(arguments))):
        vf.gradient_descent(
            *problem(rng, 9, 2, "squared"), **{"alpha": 0.1, "n_iterations": 3, **arguments}
        )


@pytest.mark.parametrize("loss", ["squared", "logistic"])
def test_progress_bar(rng, capsys, loss):
    vf.gradient_descent(*problem(rng, 50, 3, loss), 0.1, 700, loss=loss, progress=True)
    assert "700/700" in capsys.readouterr().err
