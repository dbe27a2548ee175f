"""The model, its cost, its gradient and gradient descent: `vorofit.reference`, compiled."""

import math
import warnings
from numbers import Integral, Real
from typing import Any

import numpy as np

from ._core import core
from ._core.records import Descent
from ._data.arrays import as_design, as_numbers, refuse_categories, require_finite
from ._data.data import Data, as_data, explain_not_finite
from ._data.epochs import as_generator, shuffled_epochs
from ._data.frames import framed
from ._data.limits import require_within_limit
from ._data.values import Array
from ._progress import progress_bar
from .prediction import scores

_LOSSES = {"squared": 0, "logistic": 1, "softmax": 2}


class DivergenceError(FloatingPointError, ValueError):
    """Gradient descent overflowed because its step is too long.

    Attributes
    ----------
    history : array
        The cost after each step before the overflow.
    """

    __module__ = "vorofit"
    history: Array


def _checked(X: Any, y: Any, theta: Any, loss: str) -> tuple[Data, Array, int]:
    if not isinstance(loss, str) or loss not in _LOSSES:
        raise ValueError(f"loss must be one of {list(_LOSSES)}, got {loss!r}")
    if type(X) is not np.ndarray:
        refuse_categories(X := framed(X))
    rows = as_data(X, y, None, as_design, as_numbers)
    theta = as_numbers(theta, "theta")
    shape = rows.shape
    if rows.target_shape not in ((), (1,)):
        y_shape = (shape[0], *rows.target_shape)
        raise ValueError(
            f"y has shape {y_shape}, but must be (m,) or (m, 1); X has shape {shape} and theta "
            f"{theta.shape}"
        )
    if loss == "softmax":
        fits = theta.ndim == 2 and len(theta) == shape[1] and theta.shape[1] > 1
    else:
        fits = theta.shape == shape[1:] or theta.shape == (shape[1], 1)
    if not fits:
        n = shape[1]
        expected = f"({n}, classes)" if loss == "softmax" else f"({n},) or ({n}, 1)"
        raise ValueError(
            f"theta has shape {theta.shape}, but X of shape {shape} and the {loss} loss need "
            f"{expected}"
        )
    return rows, theta, _LOSSES[loss]


def _explain(rows: Data, theta: Array, loss: str) -> ValueError:
    require_finite(theta, "theta")
    classes = {"squared": None, "logistic": 2, "softmax": theta.shape[-1]}[loss]
    return explain_not_finite(rows, classes)


def model(X: Any, theta: Any) -> Array:
    """The scores X @ theta.

    Parameters
    ----------
    X : table of shape (m, n)
    theta : array of shape (n,) or (n, K)
    """
    try:
        if (result := core.model(X, theta)) is not None:
            return result
    except core.NotFinite:
        pass  # explained below
    refuse_categories(X := framed(X))
    theta = as_numbers(theta, "theta")
    return scores(X, theta.T, None, names=("theta", "intercept"), is_flat=theta.ndim == 1)


def J(X: Any, y: Any, theta: Any, *, loss: str = "squared") -> float:
    """The mean loss of the scores s = X @ theta.

    Parameters
    ----------
    X : table of shape (m, n)
        There is no intercept: add a column of ones.
    y : array of shape (m,) or (m, 1)
    theta : array of shape (n,) or (n, 1); for softmax, (n, K)
    loss : "squared", "logistic" or "softmax"
        Of a row with the scores s: (s - y)^2 / 2; log(1 + exp(s)) - y s, with y 0 or 1; or
        log(sum(exp(s))) - s[y], with y from 0 to K - 1.
    """
    rows, theta, number = _checked(X, y, theta, loss)
    try:
        return core.cost(rows, theta, number)
    except core.NotFinite:
        raise _explain(rows, theta, loss) from None


def grad(X: Any, y: Any, theta: Any, *, loss: str = "squared") -> Array:
    """The gradient of `J`, shaped like theta.

    Parameters
    ----------
    X, y, theta, loss
        As in `J`.
    """
    rows, theta, number = _checked(X, y, theta, loss)
    try:
        return core.gradient(rows, theta, number)
    except core.NotFinite:
        raise _explain(rows, theta, loss) from None


def report_divergence(
    run: core.DescentReport, name: str, stacklevel: int = 3, in_batches: bool = False
) -> None:
    """Raise if a descent overflowed, and warn if it was on its way to."""
    if not (stable_step := run.stable_step):
        return
    costs, step = run.costs, run.step
    # Rounded down to four digits, so that the number shown is itself stable.
    unit = 10.0 ** (math.floor(math.log10(stable_step)) - 3)
    largest = (math.ceil(stable_step / unit) - 1) * unit
    which = "For any batch, a" if in_batches else "The largest"
    advice = f"{which} stable {name} is {largest:.4g}; {name}=None picks a safe one."
    if not math.isfinite(costs[-1]):
        error = DivergenceError(
            f"Gradient descent diverged and overflowed: {name}={step:g} is too large. {advice}"
        )
        error.history = costs[np.isfinite(costs)]
        raise error
    warnings.warn(
        f"Gradient descent is diverging: {name}={step:g} is too large. {advice}",
        RuntimeWarning,
        stacklevel=stacklevel,
    )


def _require_step_options(alpha: Any, n_iterations: Any, momentum: Any, batch_size: Any) -> None:
    if alpha is not None and not (
        isinstance(alpha, (float, Real)) and 0 <= float(alpha) < math.inf
    ):
        raise ValueError(f"alpha must be None or a finite number, at least 0; got {alpha!r}")
    if not isinstance(n_iterations, (int, Integral)) or n_iterations < 0:
        raise ValueError(f"n_iterations must be an integer, at least 0; got {n_iterations!r}")
    if not (isinstance(momentum, (float, Real)) and 0 <= float(momentum) < 1):
        raise ValueError(f"momentum must be a number from 0 to under 1; got {momentum!r}")
    if batch_size is not None and not (isinstance(batch_size, Integral) and int(batch_size) > 0):
        raise ValueError(f"batch_size must be None or an integer, at least 1; got {batch_size!r}")
    require_within_limit("descent steps", int(n_iterations), "n_iterations")


def gradient_descent(
    X: Any,
    y: Any,
    theta: Any,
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
    """Take steps v <- momentum * v - alpha * grad(X, y, theta), theta <- theta + v, from v = 0.

    A step that diverges gives a RuntimeWarning, or DivergenceError if it overflows. Both name a
    stable one.

    Parameters
    ----------
    X, y, theta, loss
        As in `J`. theta is the start, and is not changed.
    alpha : float or None
        The step; None picks a safe one.
    n_iterations : int
    progress : bool
        Show a progress bar.
    momentum : float
        From 0 to under 1.
    batch_size : int or None
        The rows of an iteration; None for all. An epoch's short last batch is kept.
    random_state : int, Generator or None
        With it, each epoch takes the rows in the order of a fresh permutation from
        `np.random.default_rng(random_state)`. Without, in their own order.
    return_path : bool

    Returns
    -------
    theta : array
    history : array of shape (n_iterations,)
        `J` after each step, on that step's batch.
    path : array of shape (n_iterations + 1, *theta.shape)
        With `return_path`: theta at the start and after each step.
    """
    _require_step_options(alpha, n_iterations, momentum, batch_size)
    n_iterations = int(n_iterations)
    random = None if random_state is None else as_generator(random_state)
    rows, start, number = _checked(X, y, theta, loss)
    if return_path:
        require_within_limit("numbers in a path", n_iterations * start.size, "return_path")
    count = rows.shape[0]
    size = int(batch_size) if batch_size and batch_size < count else 0
    if size and not rows.is_local:
        raise ValueError("batch_size needs X in memory, or in a memory map; X is on Dask")
    epochs = None
    if size and random:
        epochs = shuffled_epochs(random, count, math.ceil(n_iterations / math.ceil(count / size)))
    try:
        with progress_bar(progress, "gradient descent", n_iterations) as report:
            options = Descent(alpha, n_iterations, report, momentum, bool(return_path))
            theta, run = core.gradient_descent(
                rows, start, number, options, size, None if epochs is None else epochs.__next__
            )
    except core.NotFinite:
        raise _explain(rows, start, loss) from None
    report_divergence(run, "alpha", in_batches=size > 0)
    if not return_path:
        return theta, run.costs
    path = run.path.reshape(n_iterations + 1, -1, len(start) + 1)[..., :-1].swapaxes(1, 2)
    return theta, run.costs, np.ascontiguousarray(path).reshape(-1, *start.shape)
