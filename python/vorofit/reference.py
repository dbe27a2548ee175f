"""The numpy path: the six core functions, written the way one writes them by hand.

This is the oracle of the tests and the baseline of the benchmarks. The library never calls it.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

Array = NDArray[Any]


def model(X: Array, theta: Array) -> Array:
    """The scores X theta."""
    return X @ theta


def _log_softmax(scores: Array) -> Array:
    shifted = scores - scores.max(axis=1, keepdims=True)
    return shifted - np.log(np.exp(shifted).sum(axis=1, keepdims=True))


def J(X: Array, y: Array, theta: Array, *, loss: str = "squared") -> float:
    """The mean loss."""
    scores = model(X, theta)
    if loss == "softmax":
        return float(-_log_softmax(scores)[np.arange(len(y)), y.ravel().astype(int)].mean())
    y = y.reshape(scores.shape)
    if loss == "logistic":
        return float(np.logaddexp(0, (1 - 2.0 * y) * scores).mean())
    return float(((scores - y) ** 2).sum() / (2 * len(y)))


def grad(X: Array, y: Array, theta: Array, *, loss: str = "squared") -> Array:
    """The gradient of J: X' (prediction - target) / m."""
    scores = model(X, theta)
    if loss == "softmax":
        residuals = np.exp(_log_softmax(scores))
        residuals[np.arange(len(y)), y.ravel().astype(int)] -= 1
    elif loss == "logistic":
        residuals = 0.5 + 0.5 * np.tanh(scores / 2) - y.reshape(scores.shape)
    else:
        residuals = scores - y.reshape(scores.shape)
    return X.T @ residuals / len(y)


def gradient_descent(
    X: Array,
    y: Array,
    theta: Array,
    alpha: float | None,
    n_iterations: int,
    *,
    loss: str = "squared",
    progress: bool = False,
) -> tuple[Array, Array]:
    """Take n_iterations steps; return theta and the cost after each step."""
    if alpha is None:
        curvature = {"squared": 1, "logistic": 0.25, "softmax": 0.5}[loss]
        alpha = len(X) / (curvature * float(np.linalg.norm(X, 2)) ** 2)
    steps = range(n_iterations)
    if progress:
        from tqdm.auto import tqdm

        steps = tqdm(steps)
    history = np.zeros(n_iterations)
    for step in steps:
        theta = theta - alpha * grad(X, y, theta, loss=loss)
        history[step] = J(X, y, theta, loss=loss)
    return theta, history


def decision_function(X: Array, coef: Array, intercept: Array) -> Array:
    """The scores of a linear classifier, one column a row of coef."""
    return X @ coef.T + intercept


def predict_mesh(classifier: Any, xs: ArrayLike, ys: ArrayLike) -> Array:
    """The label at every point of the mesh, shaped (len(ys), len(xs))."""
    predict: Callable[[Array], Array] = getattr(classifier, "predict", classifier)
    x, y = np.meshgrid(xs, ys)
    return np.asarray(predict(np.column_stack([x.ravel(), y.ravel()]))).reshape(x.shape)
