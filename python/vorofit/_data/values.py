"""Anything array-like, but for frames, as numbers that the core reads."""

import sys
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]

READ_IN_PLACE = frozenset(map(np.dtype, ["f8", "f4", "i8", "i4", "u1"]))
_NOT_NUMBERS: dict[Any, str] = {
    str | bytes: "text",
    complex: "a complex number",
    np.datetime64 | np.timedelta64: "a time",
}


class BadValue(ValueError):
    """One entry that cannot be used. Callers that know more of its place add to it."""

    def __init__(self, problem: str, index: Any, column: Any = None, remedy: str = "") -> None:
        super().__init__(problem, tuple(index), column, remedy)

    def __str__(self) -> str:
        problem, index, column, remedy = self.args
        place = ", ".join(
            f"{axis} {at}" for axis, at in zip(("row", "column"), index, strict=False)
        )
        return f"{problem} at {place}{'' if column is None else f' ({column!r})'}{remedy}"

    def in_chunk(self, first_row: float, number: int) -> BadValue:
        """The first row is NaN where the sizes of earlier chunks are unknown."""
        problem, (row, *others), column, remedy = self.args
        row = f"{row} of chunk {number}" if np.isnan(first_row) else row + int(first_row)
        return BadValue(problem, (row, *others), column, remedy)


def is_sparse(values: object) -> bool:
    # An object cannot be of a class whose module was never imported.
    sparse = sys.modules.get("scipy.sparse")
    return sparse is not None and bool(sparse.issparse(values))


def is_distributed(values: object) -> bool:
    # xarray has Dask's interface even for data in memory, which has no chunks.
    return (
        type(values) is not np.ndarray
        and hasattr(type(values), "__dask_graph__")
        and getattr(values, "chunks", ()) is not None
    )


def is_missing(value: Any) -> bool:
    # pandas' NA compares to NA, where NaN and NaT compare to False.
    return value is None or not isinstance(same := value == value, bool | np.bool_) or not same


def as_array(values: Any, name: str) -> Array:
    if values is None:
        raise ValueError(f"{name} is None; expected an array of numbers")
    if is_sparse(values):
        raise TypeError(f"{name} is sparse, and this call needs dense data; use {name}.toarray()")
    has_masks = isinstance(values, list | tuple) and any(
        issubclass(kind, np.ma.MaskedArray) for kind in set(map(type, values))
    )
    if has_masks:
        values = np.ma.stack(values)
    if isinstance(values, np.ma.MaskedArray) and np.ma.is_masked(values):
        index = np.argwhere(np.ma.getmaskarray(values))[0]
        raise BadValue(f"{name} has a masked value", index, remedy="; drop or fill it")
    try:
        array = np.asarray(values)
    except ValueError as error:
        raise ValueError(f"{name} is not a rectangular array: {error}") from None
    if array.dtype.kind == "c":
        raise ValueError(f"Complex data not supported: {name} holds complex numbers")
    # Any byte but 0 is true, and Pillow's is 255.
    if array.dtype.kind == "b" and array.view(np.uint8).max(initial=0) > 1:
        return np.asarray(array.view(np.uint8) != 0)
    return array


def _objects_as_numbers(array: Array, name: str) -> Array:
    types = set(map(type, array.flat))
    for refused, kind in _NOT_NUMBERS.items():
        if any(issubclass(each, refused) for each in types):
            index, value = next(at for at in np.ndenumerate(array) if isinstance(at[1], refused))
            if is_missing(value):
                raise BadValue(f"{name} has a missing value", index)
            raise BadValue(f"{name} holds {kind} ({value!r})", index, remedy=", not real numbers")
    try:
        return array.astype(np.float64)
    except (TypeError, ValueError, OverflowError) as error:
        for index, value in np.ndenumerate(array):
            if np.ndim(value) == 0 and is_missing(value):
                raise BadValue(f"{name} has a missing value", index) from None
        raise type(error)(f"{name} must hold numbers: {error}") from None


def as_plain_numbers(values: Any, name: str) -> Array:
    """An array of any shape that the core reads in place: the same one wherever possible."""
    array = as_array(values, name)
    if array.dtype.kind == "O":
        return _objects_as_numbers(array, name)
    if array.dtype.kind == "b":
        return array.view(np.uint8)
    if array.dtype.kind not in "iuf":
        kind = "text" if array.dtype.kind in "SUT" else f"{array.dtype} values"
        raise ValueError(f"{name} holds {kind}, not numbers; encode it first")
    if array.dtype in READ_IN_PLACE and array.flags.aligned:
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


def not_finite(name: str, value: float, index: Any, column: Any = None) -> BadValue:
    return BadValue(f"{name} contains {'NaN' if np.isnan(value) else 'infinity'}", index, column)
