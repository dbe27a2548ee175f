"""Loops compiled by numba. Import this only where numba is installed."""

import numba
import numpy as np

from harness.machine import THREADS

numba.set_num_threads(THREADS)


@numba.njit(parallel=True, fastmath=True, cache=True)
def total(values):
    result = 0.0
    for index in numba.prange(len(values)):
        result += values[index]
    return result


@numba.njit(cache=True)
def descend_with_blas(X, y, theta, alpha, n_iterations):
    """The numpy path's squared-loss loop, as it is written."""
    history = np.empty(n_iterations)
    for step in range(n_iterations):
        theta = theta - alpha / len(y) * (X.T @ (X @ theta - y))
        residuals = X @ theta - y
        history[step] = residuals @ residuals / (2 * len(y))
    return theta, history


@numba.njit(fastmath=True, inline="always")
def _residual(X, y, theta, row):
    score = 0.0
    for column in range(len(theta)):
        score += X[row, column] * theta[column]
    return score - y[row]


def _descend_by_rows(X, y, theta, alpha, n_iterations, n_stripes):
    """The same loop with its products spelled out, a stripe of rows to a thread."""
    m, n = X.shape
    theta, history = theta.copy(), np.empty(n_iterations)
    parts = np.empty((n_stripes, n + 16))  # padded, so that no two threads share a cache line
    for step in range(n_iterations):
        for stripe in numba.prange(n_stripes):
            part = parts[stripe]
            part[:] = 0
            for row in range(stripe * m // n_stripes, (stripe + 1) * m // n_stripes):
                residual = _residual(X, y, theta, row)
                for column in range(n):
                    part[column] += residual * X[row, column]
        for stripe in range(n_stripes):
            for column in range(n):
                theta[column] -= alpha / m * parts[stripe, column]
        squares = 0.0
        for row in numba.prange(m):
            squares += _residual(X, y, theta, row) ** 2
        history[step] = squares / (2 * m)
    return theta, history


descend_serial = numba.njit(fastmath=True)(_descend_by_rows)
descend_parallel = numba.njit(fastmath=True, parallel=True)(_descend_by_rows)
