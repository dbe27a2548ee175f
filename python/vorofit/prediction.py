"""Scores, probabilities and labels of a linear model."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from ._core import core
from ._data.arrays import as_design, as_numbers, described, refuse_categories, require_finite
from ._data.compressed import Compressed, transposed_if_by_columns
from ._data.frames import framed
from ._data.values import Array, is_distributed

SCORES, PROBABILITIES, LOG_PROBABILITIES = range(3)


class RowSubset(NamedTuple):
    """Some rows of a converted X, which predictions read where they lie."""

    X: Array | Compressed
    rows: Array

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.rows), self.X.shape[1]


def refuse_not_finite(X: Any, **parameters: Any) -> ValueError:
    try:
        require_finite(X.X if type(X) is RowSubset else as_design(X), "X", X)
        for name, values in parameters.items():
            if values is not None:
                require_finite(values, name)
    except ValueError as error:
        return error
    return ValueError("X holds numbers so large that the scores overflow; rescale it")


def lazily(X: Any, predict: Callable[..., Array], columns: int) -> Any:
    """predict(chunk) over a Dask array."""
    from ._data.chunks import map_chunks

    return map_chunks(X, predict, predict(np.zeros((1, columns)))[:0])


def _require_matching(shape: tuple[int, ...], coef: Array, name: str) -> None:
    if coef.ndim not in (1, 2) or not coef.size or coef.shape[-1] != shape[-1]:
        given = coef.T.shape if name == "theta" else coef.shape
        raise ValueError(f"{name} has shape {given}, which does not fit X of shape {shape}")


def scores(
    X: Any,
    coef: Array,
    intercept: Array | None,
    output: int = SCORES,
    is_one_vs_rest: bool = False,
    is_flat: bool = False,
    names: tuple[str, str] = ("coef", "intercept"),
) -> Array:
    """A row of `output` for each of X. With `is_flat`, a single column has one dimension."""
    if is_distributed(X):
        _require_matching((described(X) or X).shape, coef, names[0])
        options: dict[str, Any] = {
            "output": output,
            "is_one_vs_rest": is_one_vs_rest,
            "is_flat": is_flat,
        }
        own_intercept = None if intercept is None else intercept.copy()
        predict = partial(scores, coef=coef.copy(), intercept=own_intercept, **options)
        return lazily(X, predict, coef.shape[-1])
    given = X
    if (transposed := transposed_if_by_columns(X)) is None:
        X, rows = X if type(X) is RowSubset else (as_design(X), None)
    _require_matching(X.shape, coef, names[0])
    try:
        if transposed:
            return core.numbers_by_columns(
                transposed, coef, intercept, output, is_one_vs_rest, is_flat
            )
        return core.numbers(X, rows, coef, intercept, output, is_one_vs_rest, is_flat)
    except core.NotFinite:
        shown = coef.T if names[0] == "theta" else coef
        raise refuse_not_finite(given, **{names[0]: shown, names[1]: intercept}) from None


def with_plain_classes(classes: Array, write: Callable[[Array], Array]) -> Array:
    """The core writes labels itself, unless they are Python objects."""
    if classes.dtype.hasobject:
        return classes.take(write(np.arange(len(classes))))
    return write(np.ascontiguousarray(classes))


def labels(X: Any, coef: Array, intercept: Array, classes: Array) -> Array:
    if is_distributed(X):
        predict = partial(labels, coef=coef.copy(), intercept=intercept.copy(), classes=classes)
        return lazily(X, predict, coef.shape[-1])
    if transposed := transposed_if_by_columns(X):
        write = partial(core.labels_by_columns, transposed, coef, intercept)
    else:
        design, rows = X if type(X) is RowSubset else (as_design(X), None)
        write = partial(core.labels, design, rows, coef, intercept)
    try:
        return with_plain_classes(classes, write)
    except core.NotFinite:
        raise refuse_not_finite(X, coef=coef, intercept=intercept) from None


def as_intercepts(intercept: Any, coef: Array) -> Array:
    """One for each row of coef; a single number serves them all."""
    intercept = as_numbers(intercept, "intercept")
    lines = len(coef) if coef.ndim == 2 else 1
    if intercept.shape == (lines,):
        return intercept
    if intercept.ndim == 0:
        return np.full(lines, intercept)
    raise ValueError(f"intercept has shape {intercept.shape}, but coef has shape {coef.shape}")


def decision_function(X: Any, coef: Any, intercept: Any) -> Array:
    """The scores X @ coef.T + intercept, shaped (m, K).

    Parameters
    ----------
    X : table of shape (m, n)
    coef : array of shape (K, n)
    intercept : array of shape (K,), or a number
    """
    if type(X) is not np.ndarray:
        refuse_categories(X := framed(X))
    coef = as_numbers(coef, "coef")
    return scores(X, coef, as_intercepts(intercept, coef), SCORES, False, coef.ndim == 1)
