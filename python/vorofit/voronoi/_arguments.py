"""The arguments that the geometry functions share, checked and in float64."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .._data.arrays import as_matrix, as_vector, require_finite

EPSILON = np.finfo(float).eps

Floats = NDArray[np.float64]
Bounds = tuple[float, float, float, float]


def finite_matrix(values: ArrayLike, name: str, n_columns: int | None = None) -> Floats:
    matrix = as_matrix(values, name).astype(np.float64, copy=False)
    require_finite(matrix, name, values)
    if n_columns is not None and matrix.shape[1] != n_columns:
        raise ValueError(f"{name} has {matrix.shape[1]} columns, but {n_columns} are expected")
    _require_squarable(matrix, name)
    return matrix


def _require_squarable(values: Floats, name: str) -> None:
    if max(values.max(), -values.min()) > 1e150:
        raise ValueError(f"{name} holds a value beyond 1e150; squared distances would overflow")


def finite_vector(values: ArrayLike, name: str, length: int | None = None) -> Floats:
    vector = as_vector(values, name)
    require_finite(vector, name)
    if not len(vector):
        raise ValueError(f"{name} has no values")
    if length is not None and len(vector) != length:
        raise ValueError(f"{name} has {len(vector)} values, but {length} are expected")
    return vector


def class_scores(
    coef: ArrayLike, intercept: ArrayLike, names: tuple[str, str] = ("coef", "intercept")
) -> tuple[Floats, Floats]:
    """New arrays with one row a class: a binary classifier's first class gets the score zero."""
    slopes = finite_matrix(coef, names[0])
    if np.isscalar(intercept):  # what scikit-learn stores when it fits no intercept
        intercept = np.full(len(slopes), intercept)
    heights = finite_vector(intercept, names[1], len(slopes))
    if len(slopes) == 1:
        return np.vstack([np.zeros_like(slopes), slopes]), np.append(0.0, heights)
    return slopes.copy(), heights.copy()


def as_bounds(bounds: ArrayLike) -> Bounds:
    limits = finite_vector(bounds, "bounds", 4)
    _require_squarable(limits, "bounds")
    x_min, x_max, y_min, y_max = limits.tolist()
    if x_min >= x_max or y_min >= y_max:
        raise ValueError(
            "bounds must be (x_min, x_max, y_min, y_max), each minimum below its maximum; "
            f"got {(x_min, x_max, y_min, y_max)}"
        )
    return x_min, x_max, y_min, y_max
