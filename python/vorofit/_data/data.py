"""The rows that a fit sums over, in memory or distributed, behind one set of calls."""

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any, TypeAlias, TypeVar, Union

import numpy as np

from .arrays import Array, Compressed, as_weights, is_distributed, require_finite

if TYPE_CHECKING:
    from .chunks import Chunks

# X, y, weights, class weights
LocalRows: TypeAlias = tuple[Array | Compressed, Array, Array | None, Array | None]
Rows: TypeAlias = Union[LocalRows, "Chunks"]
Result = TypeVar("Result")
Converter: TypeAlias = Callable[[Any, str], Any]


def local_rows(
    X: Any, y: Any, sample_weight: Any, first_row: int = 0, *, as_X: Converter, as_y: Converter
) -> LocalRows:
    X, y = as_X(X, "X"), as_y(y, "y")
    if y.shape[:1] != X.shape[:1]:
        raise ValueError(
            f"y has shape {y.shape} and X has shape {X.shape}: inconsistent numbers of samples"
        )
    return X, y, as_weights(sample_weight, len(y), first_row), None


def as_rows(X: Any, y: Any, sample_weight: Any, as_X: Converter, as_y: Converter) -> Rows:
    if is_distributed(X):
        from .chunks import Chunks

        return Chunks(X, y, sample_weight, partial(local_rows, as_X=as_X, as_y=as_y))
    return local_rows(X, y, sample_weight, as_X=as_X, as_y=as_y)


def shape_of(rows: Rows) -> tuple[int, ...]:
    return rows[0].shape if isinstance(rows, tuple) else rows.shape


def target_shape_of(rows: Rows) -> tuple[int, ...]:
    """The shape of one row of y."""
    return rows[1].shape[1:] if isinstance(rows, tuple) else rows.target_shape


def map_rows(rows: Rows, function: Callable[[LocalRows, int], Result]) -> list[Result]:
    """function(rows, number of the first) for each chunk, where it lies."""
    return [function(rows, 0)] if isinstance(rows, tuple) else rows.map(function)


def _require_finite_rows(rows: LocalRows, first_row: int, classes: int | None) -> None:
    X, y, _, _ = rows
    require_finite(X, "X", first_row)
    require_finite(y, "y", first_row)
    if classes is not None:
        for row in np.flatnonzero((y < 0) | (y >= classes) | (y % 1 != 0))[:1]:
            raise ValueError(
                f"y must hold whole numbers from 0 to {classes - 1} for this loss, but has "
                f"{y[row]} at row {first_row + row}"
            )


def explain_not_finite(rows: Rows, classes: int | None = None) -> ValueError:
    """The error for whatever spoilt a pass, which itself learns only that it was spoilt."""
    try:
        map_rows(rows, partial(_require_finite_rows, classes=classes))
    except ValueError as error:
        return error
    return ValueError("X or y holds numbers so large that the result overflows; rescale them")
