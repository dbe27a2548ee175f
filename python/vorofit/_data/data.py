"""The rows that a fit sums over, in memory or distributed, behind one interface."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any, Protocol

import numpy as np

from .._core import core
from .arrays import as_weights, require_finite
from .compressed import Compressed
from .values import Array, BadValue, is_distributed

type Converter = Callable[[Any, str], Any]
type Change = Callable[[LocalData], LocalData]
type Rows = slice | Array  # increasing; a slice has both its ends


class Data(Protocol):
    """X, y and weights, checked and converted for the core."""

    is_local: bool
    shape: tuple[int, ...]  # of X
    target_shape: tuple[int, ...]  # of one row of y

    def map[Result](self, function: Callable[[LocalData], Result]) -> list[Result]:
        """function(chunk) for each chunk, where it lies."""

    def subset(self, rows: Rows) -> Data:
        """These rows of whole data."""

    def changed(
        self, change: Change, columns: int | None = None, targets: tuple[int, ...] | None = None
    ) -> Data:
        """change(chunk) for each chunk. The others are given if it changes those shapes."""

    def map_parts[Result](
        self, parts: list[tuple[Callable[[LocalData], Result], Rows]]
    ) -> list[list[Result]]:
        """`map` for each of these functions on its subset, all in one round."""

    def map_beside[Result, Other](
        self,
        parts: list[tuple[Callable[[LocalData], Result], Rows]],
        other_work: Callable[[], Other],
    ) -> tuple[list[list[Result]], Other]:
        """`map_parts` within the first round of `other_work`, and what that returns."""

    def sum_parts(self, name: str, parts: list[tuple[Array, Rows]]) -> list[Array]:
        """A reduction of the core for each of these requests on its subset, all in one round."""


class LocalData:
    """Data in this process's memory. `class_weights` multiply the weights, by the numbers in y.

    With `chosen_rows`, only those rows of a dense X count, and y and the weights are for them.
    """

    __slots__ = (
        "X",
        "chosen_rows",
        "class_weights",
        "given",
        "groups",
        "shape",
        "target_shape",
        "weights",
        "y",
    )
    is_local = True

    def __init__(
        self,
        X: Array | Compressed,
        y: Array,
        weights: Array | None,
        class_weights: Array | None = None,
        chosen_rows: Array | None = None,
    ) -> None:
        self.X, self.y, self.weights, self.class_weights = X, y, weights, class_weights
        self.chosen_rows = chosen_rows
        self.given: Any = None  # the X of the user, which may name the columns
        self.groups: Any = None  # for clustered errors: labels, which number_groups makes numbers
        self.shape: tuple[int, ...] = X.shape if chosen_rows is None else (len(y), X.shape[1])
        self.target_shape: tuple[int, ...] = y.shape[1:]

    def map[Result](self, function: Callable[[LocalData], Result]) -> list[Result]:
        return [function(self)]

    def subset(self, rows: Rows) -> LocalData:
        """A dense X is not copied."""
        weights = None if self.weights is None else self.weights[rows]
        if isinstance(self.X, Compressed):
            return LocalData(self.X.take(rows), self.y[rows], weights, self.class_weights)
        if isinstance(rows, slice):
            return LocalData(self.X[rows], self.y[rows], weights, self.class_weights)
        return LocalData(self.X, self.y[rows], weights, self.class_weights, rows)

    def changed(
        self, change: Change, columns: int | None = None, targets: tuple[int, ...] | None = None
    ) -> LocalData:
        return change(self)

    def map_parts[Result](
        self, parts: list[tuple[Callable[[LocalData], Result], Rows]]
    ) -> list[list[Result]]:
        return [[function(self.subset(rows))] for function, rows in parts]

    def map_beside[Result, Other](
        self,
        parts: list[tuple[Callable[[LocalData], Result], Rows]],
        other_work: Callable[[], Other],
    ) -> tuple[list[list[Result]], Other]:
        return self.map_parts(parts), other_work()

    def sum_parts(self, name: str, parts: list[tuple[Array, Rows]]) -> list[Array]:
        return [core.sum_chunk(self.subset(rows), name, message) for message, rows in parts]

    def all_weights(self) -> Array:
        """With those of the classes."""
        weights = np.ones(len(self.y)) if self.weights is None else self.weights.astype(np.float64)
        return weights if self.class_weights is None else weights * self.class_weights[self.y]


def _with_targets(columns: Array, rows: LocalData) -> LocalData:
    return LocalData(rows.X, rows.y[:, columns], rows.weights)


def with_targets(rows: Data, columns: Array) -> Data:
    """Only these columns of y."""
    return rows.changed(partial(_with_targets, columns), targets=columns.shape)


def _local_data(
    as_X: Converter, as_y: Converter, X: Any, y: Any, sample_weight: Any, groups: Any = None
) -> LocalData:
    given, X, y = X, as_X(X, "X"), as_y(y, "y")
    if y.shape[:1] != X.shape[:1]:
        raise ValueError(
            f"y has shape {y.shape} and X has shape {X.shape}: inconsistent numbers of samples"
        )
    rows = LocalData(X, y, as_weights(sample_weight, len(y)))
    rows.given, rows.groups = given, groups
    return rows


def as_data(
    X: Any,
    y: Any,
    sample_weight: Any,
    as_X: Converter,
    as_y: Converter,
    columns: int | None = None,
    groups: Any = None,
) -> Data:
    """`columns` are those that as_X gives, if it changes their number."""
    if is_distributed(X):
        from .chunks import Chunks

        return Chunks(X, y, sample_weight, partial(_local_data, as_X, as_y), columns, groups)
    return _local_data(as_X, as_y, X, y, sample_weight, groups)


def _require_finite_rows(rows: LocalData, classes: int | None) -> None:
    X, y = rows.X, rows.y
    require_finite(X, "X", rows.given)
    require_finite(y, "y")
    if classes is not None:
        for row in np.flatnonzero((y < 0) | (y >= classes) | (y % 1 != 0))[:1]:
            raise BadValue(
                f"y must hold whole numbers from 0 to {classes - 1} for this loss, but has "
                f"{y[row]}",
                [row],
            )


def explain_not_finite(rows: Data, classes: int | None = None) -> ValueError:
    """The error for whatever spoilt a pass, which itself learns only that it was spoilt."""
    try:
        rows.map(partial(_require_finite_rows, classes=classes))
    except ValueError as error:
        return error
    return ValueError(
        "X or y holds numbers so large that the result overflows, or sample_weight or y so "
        "small that the weighted squares vanish; rescale them"
    )


@contextmanager
def explaining_not_finite(rows: Data) -> Iterator[None]:
    try:
        yield
    except core.NotFinite:
        raise explain_not_finite(rows) from None
