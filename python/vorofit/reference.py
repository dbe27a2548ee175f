"""The numpy path: the six core functions, written the way one writes them by hand.

This is the oracle of the tests and the baseline of the benchmarks. The library never calls it.
"""

from collections.abc import Callable, Iterator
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


def _batches(rows: int, size: int, random_state: Any) -> Iterator[Any]:
    random = None if random_state is None else np.random.default_rng(random_state)
    while True:
        order = None if random is None else random.permutation(rows)
        for start in range(0, rows, size):
            yield slice(start, start + size) if order is None else order[start : start + size]


def gradient_descent(
    X: Array,
    y: Array,
    theta: Array,
    alpha: float | None,
    n_iterations: int,
    *,
    loss: str = "squared",
    progress: bool = False,
    momentum: float = 0.0,
    batch_size: int | None = None,
    random_state: Any = None,
    return_path: bool = False,
) -> tuple[Array, ...]:
    """Take n_iterations steps; return theta, the cost after each step, and perhaps the path."""
    rows = len(y)
    size = min(batch_size or rows, rows)
    if alpha is None:
        curvature = {"squared": 1, "logistic": 0.25, "softmax": 0.5}[loss]
        if size < rows:
            alpha = (1 - momentum) / (curvature * float(np.linalg.norm(X, axis=1).max()) ** 2)
        else:
            alpha = rows / (curvature * float(np.linalg.norm(X, 2)) ** 2)
    steps = range(n_iterations)
    if progress:
        from tqdm.auto import tqdm

        steps = tqdm(steps)
    history, path, velocity = np.zeros(n_iterations), [theta], np.zeros(theta.shape)
    batches, X_batch, y_batch = _batches(rows, size, random_state), X, y
    for step in steps:
        if size < rows:
            X_batch, y_batch = X[batch := next(batches)], y[batch]
        move = alpha * grad(X_batch, y_batch, theta, loss=loss)
        if momentum:
            move = velocity = momentum * velocity + move
        theta = theta - move
        history[step] = J(X_batch, y_batch, theta, loss=loss)
        if return_path:
            path.append(theta)
    return (theta, history, np.array(path)) if return_path else (theta, history)


def decision_function(X: Array, coef: Array, intercept: Array) -> Array:
    """The scores of a linear classifier, one column a row of coef."""
    return X @ coef.T + intercept


def predict_mesh(classifier: Any, xs: ArrayLike, ys: ArrayLike) -> Array:
    """The label at every point of the mesh, shaped (len(ys), len(xs))."""
    predict: Callable[[Array], Array] = getattr(classifier, "predict", classifier)
    x, y = np.meshgrid(xs, ys)
    return np.asarray(predict(np.column_stack([x.ravel(), y.ravel()]))).reshape(x.shape)
