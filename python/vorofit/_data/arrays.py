"""The one place where the user's data becomes what the core reads."""

import math
import sys
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._core import core
from .limits import require_within_limit

Array = NDArray[Any]

_READ_IN_PLACE = frozenset(map(np.dtype, ["f8", "f4", "i8", "i4", "u1", "?"]))
_ROWS_SEARCHED_AT_ONCE = 1 << 14


class Compressed(NamedTuple):
    """A checked sparse matrix by rows, with no entry given twice."""

    values: Array
    indices: Array
    offsets: Array
    shape: tuple[int, int]

    def take(self, rows: Array) -> "Compressed":
        from scipy.sparse import csr_array

        return _parts(csr_array(self[:3], shape=self.shape)[rows], (len(rows), self.shape[1]), "X")


def is_sparse(values: object) -> bool:
    # An object cannot be of a class whose module was never imported.
    sparse = sys.modules.get("scipy.sparse")
    return sparse is not None and bool(sparse.issparse(values))


def is_distributed(values: object) -> bool:
    return type(values) is not np.ndarray and hasattr(type(values), "__dask_graph__")


def _position(index: Any) -> str:
    return ", ".join(f"{axis} {at}" for axis, at in zip(("row", "column"), index, strict=False))


def as_array(values: Any, name: str) -> Array:
    if values is None:
        raise ValueError(f"{name} is None; expected an array of numbers")
    if is_sparse(values):
        raise TypeError(f"{name} is sparse, and this call needs dense data; use {name}.toarray()")
    if isinstance(values, np.ma.MaskedArray) and np.ma.is_masked(values):
        where = _position(np.argwhere(np.ma.getmaskarray(values))[0])
        raise ValueError(f"{name} has a masked value at {where}; drop or fill it")
    try:
        array = np.asarray(values.to_numpy() if hasattr(values, "columns") else values)
    except ValueError as error:
        raise ValueError(f"{name} is not a rectangular array: {error}") from None
    if array.dtype.kind == "c":
        raise ValueError(f"Complex data not supported: {name} holds complex numbers")
    return array


def is_missing(value: Any) -> bool:
    # pandas' NA compares to NA, where NaN and NaT compare to False.
    return value is None or not isinstance(same := value == value, bool | np.bool_) or not same


def _objects_as_numbers(array: Array, name: str) -> Array:
    if any(issubclass(kind, str | bytes | complex) for kind in set(map(type, array.flat))):
        index, value = next(
            item for item in np.ndenumerate(array) if isinstance(item[1], str | bytes | complex)
        )
        kind = "a complex number" if isinstance(value, complex) else "text"
        raise ValueError(f"{name} holds {kind} ({value!r} at {_position(index)}), not real numbers")
    try:
        return array.astype(np.float64)
    except (TypeError, ValueError, OverflowError) as error:
        for index, value in np.ndenumerate(array):
            if np.ndim(value) == 0 and is_missing(value):
                raise ValueError(f"{name} has a missing value at {_position(index)}") from None
        raise type(error)(f"{name} must hold numbers: {error}") from None


def _frame_as_numbers(frame: Any, name: str) -> Array:
    """Convert a pandas or polars frame without passing through Python objects."""
    types = list(frame.dtypes)
    if len(set(types)) <= 1 and getattr(types[0] if types else None, "numpy_dtype", None) is None:
        array = as_array(frame, name)
        if array.dtype.kind in "biuf":
            return array
    table = np.empty(frame.shape, order="F")
    columns = frame.items() if hasattr(frame, "items") else zip(frame.columns, frame, strict=True)
    for position, (label, column) in enumerate(columns):
        table[:, position] = as_numbers(column, f"{name}'s column {label!r}")
    return table


def as_numbers(values: Any, name: str) -> Array:
    """An array of any shape that the core reads in place: the same one wherever possible."""
    if type(values) is np.ndarray and values.dtype in _READ_IN_PLACE and values.flags.aligned:
        return values
    is_frame = hasattr(values, "columns") and hasattr(values, "dtypes")
    array = _frame_as_numbers(values, name) if is_frame else as_array(values, name)
    if array.dtype.kind == "O":
        return _objects_as_numbers(array, name)
    if array.dtype.kind not in "biuf":
        kind = "text" if array.dtype.kind in "SUT" else f"{array.dtype} values"
        raise ValueError(f"{name} holds {kind}, not numbers; encode it first")
    if array.dtype in _READ_IN_PLACE and array.flags.aligned:
        return array
    return array.astype(np.float64)


def require_table(shape: tuple[int, ...], name: str) -> None:
    if len(shape) != 2:
        raise ValueError(
            f"{name} must be a 2D array (rows, columns), got shape {shape}. Reshape your data with "
            f"{name}.reshape(-1, 1) for one column or {name}.reshape(1, -1) for one row"
        )
    if 0 in shape:
        missing, unit = ("rows", "sample") if shape[0] == 0 else ("columns", "feature")
        raise ValueError(
            f"{name} has no {missing}: 0 {unit}(s) (shape={shape}) while a minimum of 1 is "
            "required."
        )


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


def _check_sparse_structure(X: Any, name: str) -> None:
    """SciPy's own conversions trust the indices, and would write out of bounds."""
    if X.format == "coo":
        axes = zip(X.coords, X.shape, strict=True)
    elif X.format in ("csr", "csc", "bsr"):
        height, width = getattr(X, "blocksize", (1, 1))
        major, minor = X.shape[::-1] if X.format == "csc" else X.shape
        offsets = X.indptr
        if (
            len(offsets) != major // height + 1
            or offsets[0] != 0
            or offsets[-1] > min(len(X.indices), len(X.data))
            or (offsets[1:] < offsets[:-1]).any()
        ):
            raise ValueError(f"{name} is a sparse matrix whose indptr is out of range or of order")
        axes = zip([X.indices[: offsets[-1]]], [minor // width], strict=True)
    else:
        return
    for indices, size in axes:
        # As unsigned numbers, negative indices are the largest.
        if indices.size and indices.view(f"u{indices.itemsize}").max() >= size:
            raise ValueError(f"{name} is a sparse matrix with indices out of range for {X.shape}")


def _parts(X: Any, shape: tuple[int, int], name: str) -> Compressed:
    return Compressed(
        np.require(as_numbers(X.data, name), np.float64, "C"),
        np.require(X.indices, np.int32, ["C", "A"]),
        np.require(X.indptr, np.int64, ["C", "A"]),
        shape,
    )


def transposed_if_by_columns(X: Any, name: str = "X") -> Compressed | None:
    """The transpose of a CSC matrix, on the same arrays. Entries may be given twice."""
    if type(X) is np.ndarray or not (is_sparse(X) and X.format == "csc" and X.shape[0] < 2**31):
        return None
    require_table(X.shape, name)
    _check_sparse_structure(X, name)
    return _parts(X, X.shape[::-1], name)


def _as_compressed(X: Any, name: str) -> Compressed:
    require_table(X.shape, name)
    if X.shape[1] >= 2**31:
        raise ValueError(f"{name} has {X.shape[1]} columns; the limit is 2**31 - 1")
    _check_sparse_structure(X, name)
    compressed = _parts(X.tocsr(), X.shape, name)
    return _without_duplicates(compressed) if core.has_duplicates(compressed) else compressed


def _without_duplicates(compressed: Compressed) -> Compressed:
    from scipy.sparse import csr_array

    rows = csr_array(compressed[:3], shape=compressed.shape, copy=True)
    rows.sum_duplicates()
    indices, offsets = rows.indices.astype(np.int32), rows.indptr.astype(np.int64)
    return Compressed(rows.data, indices, offsets, compressed.shape)


def as_design(X: Any, name: str = "X") -> Array | Compressed:
    """Like `as_table`, but sparse data stays sparse."""
    if type(X) is not np.ndarray and is_sparse(X):
        return _as_compressed(X, name)
    return as_table(X, name)


def as_table_densified(X: Any, name: str = "X") -> Array:
    """Like `as_table`, but sparse data is made dense."""
    if type(X) is not np.ndarray and is_sparse(X):
        _check_sparse_structure(X, name)
        require_within_limit("entries of a sparse X made dense", math.prod(X.shape), name)
        X = X.toarray()
    return as_table(X, name)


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


def _refuse_value(name: str, value: float, index: Any) -> ValueError:
    return ValueError(
        f"{name} contains {'NaN' if np.isnan(value) else 'infinity'} at {_position(index)}"
    )


def require_finite(array: Array | Compressed, name: str, first_row: int = 0) -> None:
    """Raise at the first NaN or infinity, with its position."""
    if isinstance(array, Compressed):
        for entry in np.flatnonzero(~np.isfinite(array.values[: array.offsets[-1]]))[:1]:
            row = first_row + np.searchsorted(array.offsets, entry, side="right") - 1
            raise _refuse_value(name, array.values[entry], (row, array.indices[entry]))
        return
    array = np.atleast_1d(array)
    for start in range(0, len(array), _ROWS_SEARCHED_AT_ONCE):
        rows = array[start : start + _ROWS_SEARCHED_AT_ONCE]
        if not (finite := np.isfinite(rows)).all():
            row, *others = index = tuple(np.argwhere(~finite)[0])
            raise _refuse_value(name, rows[index], (first_row + start + row, *others))


def as_weights(sample_weight: Any, rows: int, first_row: int = 0) -> Array | None:
    """Finite weights that are not negative, one a row."""
    if sample_weight is None:
        return None
    weights = as_numbers(sample_weight, "sample_weight")
    weights = np.broadcast_to(weights, rows) if weights.ndim == 0 else weights
    weights = as_column(weights, "sample_weight")
    require_same_rows(rows, weights, "sample_weight")
    if not (weights.min() >= 0 and weights.max() < np.inf):
        require_finite(weights, "sample_weight", first_row)
        row = int(weights.argmin())
        raise ValueError(f"sample_weight is negative at row {first_row + row}: {weights[row]}")
    return weights


def column_names(X: Any) -> Array | None:
    """The names of a frame's columns, if all are strings."""
    columns = getattr(X, "columns", None)
    if columns is None:
        return None
    names = np.array(columns, dtype=object)
    return names if len(names) and all(isinstance(name, str) for name in names) else None
