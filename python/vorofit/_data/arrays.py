"""The one place where the user's data becomes what the core reads."""

from typing import Any

import numpy as np

from .compressed import Compressed, as_compressed
from .frames import Frame, framed
from .values import (
    READ_IN_PLACE,
    Array,
    BadValue,
    as_plain_numbers,
    is_distributed,
    is_sparse,
    not_finite,
    require_table,
)

_ROWS_SEARCHED_AT_ONCE = 1 << 14


def in_memory(values: Any, name: str) -> Any:
    if not is_distributed(values):
        return values
    from .dask_collections import require_shared_shuffles

    if name in ("y", "sample_weight"):
        require_shared_shuffles(None, values, name)
    return values.compute()


def as_numbers(values: Any, name: str) -> Array:
    """An array of any shape that the core reads in place: the same one wherever possible."""
    if type(values) is np.ndarray and values.dtype in READ_IN_PLACE and values.flags.aligned:
        return values
    values = framed(in_memory(values, name))
    return values.numbers(name) if type(values) is Frame else as_plain_numbers(values, name)


def as_table(X: Any, name: str = "X") -> Array:
    """A dense (m, n) array for the core. NaN is left for the pass over it to find."""
    table = as_numbers(X, name)
    if table.ndim != 2 or not table.size:
        require_table(table.shape, name)
    return table


def as_matrix(X: Any, name: str = "X") -> Array:
    """A dense (m, n) array of floats, for arithmetic in numpy."""
    table = as_table(X, name)
    return table if table.dtype.kind == "f" else table.astype(np.float64)


def as_design(X: Any, name: str = "X") -> Array | Compressed:
    """Like `as_table`, but sparse data stays sparse."""
    if type(X) is np.ndarray:
        return as_table(X, name)
    if type(X) is Compressed:
        return X
    if is_sparse(X):
        return as_compressed(X, name)
    X = framed(X)
    return X.compressed(name) if type(X) is Frame and X.sparse_columns() else as_table(X, name)


def as_column(values: Any, name: str) -> Array:
    """An (m,) array for the core, from (m,) or (m, 1)."""
    array = as_numbers(values, name)
    if array.ndim == 1:
        return array
    if array.ndim != 2 or array.shape[1] != 1:
        raise ValueError(f"{name} must have shape (m,) or (m, 1), got {array.shape}")
    return array[:, 0]


def as_vector(values: Any, name: str) -> Array:
    """An (m,) array of float64, from (m,) or (m, 1)."""
    return as_column(values, name).astype(np.float64, copy=False)


def require_same_rows(rows: int, values: Any, name: str) -> None:
    if len(values) != rows:
        raise ValueError(
            f"X and {name} have inconsistent numbers of samples: X has {rows} rows and {name} has "
            f"{len(values)}"
        )


def require_finite(array: Array | Compressed, name: str, given: Any = None) -> None:
    """Raise at the first NaN or infinity, with its position. `given` may name the columns."""
    if isinstance(array, Compressed):
        for entry in np.flatnonzero(~np.isfinite(array.values[: array.offsets[-1]]))[:1]:
            row = np.searchsorted(array.offsets, entry, side="right") - 1
            raise _not_finite(name, array.values[entry], (row, array.indices[entry]), given)
        return
    array = np.atleast_1d(array)
    for start in range(0, len(array), _ROWS_SEARCHED_AT_ONCE):
        rows = array[start : start + _ROWS_SEARCHED_AT_ONCE]
        if not (finite := np.isfinite(rows)).all():
            row, *others = index = tuple(np.argwhere(~finite)[0])
            raise _not_finite(name, rows[index], (start + row, *others), given)


def _not_finite(name: str, value: float, index: tuple[Any, ...], given: Any) -> BadValue:
    names = column_names(given)
    return not_finite(name, value, index, None if names is None else names[index[1]])


def as_weights(sample_weight: Any, rows: int) -> Array | None:
    """Finite weights that are not negative, one a row."""
    if sample_weight is None:
        return None
    weights = as_numbers(sample_weight, "sample_weight")
    weights = np.broadcast_to(weights, rows) if weights.ndim == 0 else weights
    weights = as_column(weights, "sample_weight")
    require_same_rows(rows, weights, "sample_weight")
    if not (weights.min() >= 0 and weights.max() < np.inf):
        require_finite(weights, "sample_weight")
        row = int(weights.argmin())
        raise BadValue("sample_weight is negative", [row], remedy=f": {weights[row]}")
    return weights


def described(X: Any) -> Frame | None:
    """The frame that X is or, for a Dask frame, one with its columns and no rows."""
    if type(X) is np.ndarray:
        return None
    X = framed(getattr(X, "_meta", None) if is_distributed(X) else X)
    return X if type(X) is Frame else None


def column_names(X: Any) -> Array | None:
    """The names of a frame's columns, if all are strings."""
    frame = described(X)
    if frame is None or set(map(type, frame.labels)) - {str, np.str_} or not frame.labels:
        return None
    return np.array(frame.labels, dtype=object)


def refuse_categories(X: Any, name: str = "X") -> None:
    """For calls that have one coefficient a column."""
    if frame := described(X):
        for position in frame.categorical_columns():
            raise ValueError(
                f"{name}'s column {frame.labels[position]!r} is categorical, which only the linear "
                "models take. Make dummies of it or, to use its values as numbers, cast it to float"
            )
