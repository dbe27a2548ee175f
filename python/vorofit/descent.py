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
from ._data.frames import framed
from ._data.limits import require_within_limit
from ._data.values import Array
from ._progress import progress_bar
from .prediction import scores

_LOSSES = {"squared": 0, "logistic": 1, "softmax": 2}


class DivergenceError(FloatingPointError, ValueError):
    """Gradient descent overflowed because its step is too long."""

    __module__ = "vorofit"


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
    """The scores X @ theta, for theta of shape (n,) or (n, K)."""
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

    "squared" is (s - y)^2 / 2. "logistic" is log(1 + exp(s)) - y s, with y in {0, 1}. "softmax" is
    log(sum(exp(s))) - s[y], with y in 0..K-1 and theta of shape (n, K).
    """
    rows, theta, number = _checked(X, y, theta, loss)
    try:
        return core.cost(rows, theta, number)
    except core.NotFinite:
        raise _explain(rows, theta, loss) from None


def grad(X: Any, y: Any, theta: Any, *, loss: str = "squared") -> Array:
    """The gradient of `J`, shaped like theta."""
    rows, theta, number = _checked(X, y, theta, loss)
    try:
        return core.gradient(rows, theta, number)
    except core.NotFinite:
        raise _explain(rows, theta, loss) from None


def report_divergence(run: core.DescentReport, name: str, stacklevel: int = 3) -> None:
    """Raise if a descent overflowed, and warn if it was on its way to."""
    if not (stable_step := run.stable_step):
        return
    costs, step = run.costs, run.step
    # Rounded down to four digits, so that the number shown is itself stable.
    unit = 10.0 ** (math.floor(math.log10(stable_step)) - 3)
    largest = (math.ceil(stable_step / unit) - 1) * unit
    advice = f"The largest stable {name} is {largest:.4g}; {name}=None picks a safe one."
    if not math.isfinite(costs[-1]):
        raise DivergenceError(
            f"Gradient descent diverged and overflowed: {name}={step:g} is too large. {advice}"
        )
    warnings.warn(
        f"Gradient descent is diverging: {name}={step:g} is too large. {advice}",
        RuntimeWarning,
        stacklevel=stacklevel,
    )


def gradient_descent(
    X: Any,
    y: Any,
    theta: Any,
    alpha: float | None,
    n_iterations: int,
    *,
    loss: str = "squared",
    progress: bool = False,
) -> tuple[Array, Array]:
    """Take n_iterations steps theta <- theta - alpha * grad(X, y, theta).

    Returns a new theta, and `J` after each step. `alpha=None` picks a safe step. A step that
    diverges gives a RuntimeWarning, or DivergenceError if it overflows; both name a stable one.
    """
    if alpha is not None and not (isinstance(alpha, (float, Real)) and 0 <= alpha < math.inf):
        raise ValueError(f"alpha must be None or a finite number, at least 0; got {alpha!r}")
    if not isinstance(n_iterations, (int, Integral)) or n_iterations < 0:
        raise ValueError(f"n_iterations must be an integer, at least 0; got {n_iterations!r}")
    require_within_limit("descent steps", n_iterations, "n_iterations")
    rows, start, number = _checked(X, y, theta, loss)
    try:
        with progress_bar(progress, "gradient descent", n_iterations) as report:
            theta, run = core.gradient_descent(
                rows, start, number, Descent(alpha, n_iterations, report)
            )
    except core.NotFinite:
        raise _explain(rows, start, loss) from None
    report_divergence(run, "alpha")
    return theta, run.costs
