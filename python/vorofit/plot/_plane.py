"""The two columns that a plot shows, and the values at which the others are held."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from numbers import Integral, Real
from typing import Any

import numpy as np

from .._data.arrays import as_numbers, column_names, in_memory, require_finite
from .._data.frames import Frame, framed
from .._data.values import Array, as_array, is_missing, is_sparse, require_table
from .._foreign import on_columns, steps_of
from ..voronoi._arguments import Floats, finite_matrix

Column = int | str
VALUES_PER_BLOCK = 2**20


def _read_columns(X: Any) -> list[Array]:
    """Numbers in float64, with NaN where one is missing; anything else as objects."""
    if type(X) is Frame:
        require_table(X.shape, "X")
        coded = {at: X.factorised(at) for at in X.categorical_columns()}
        return [
            np.array(coded[at][0], object)[coded[at][1]] if at in coded else _typed(X.values(at))
            for at in range(X.shape[1])
        ]
    table = X.toarray() if is_sparse(X) else as_array(X, "X")
    require_table(table.shape, "X")
    return [
        _typed(column) for column in (np.array(X, object) if table.dtype.kind == "U" else table).T
    ]


def _typed(column: Array) -> Array:
    if column.dtype.kind not in "OUT":
        return column if column.dtype.kind in "Mm" else as_numbers(column, "X").astype(np.float64)
    values = [np.nan if is_missing(value) else value for value in column.tolist()]
    is_numeric = all(isinstance(value, Real) for value in values)
    return np.array(values, np.float64 if is_numeric else object)


def _usual(column: Array) -> Any:
    """A value that occurs, as a 0/1 or coded column needs: the lower median, or the commonest."""
    if column.dtype.kind == "f":
        present = column[~np.isnan(column)]
        return float(np.quantile(present, 0.5, method="lower")) if len(present) else np.nan
    counts = Counter(value for value in column if not is_missing(value))
    return counts.most_common(1)[0][0] if counts else None


class Plane:
    """A plane through feature space, along two of its axes.

    Attributes
    ----------
    names : the name of every column
    shown : the indices of the horizontal and the vertical column
    held : the value of each other column, by index; `chosen` lists those that the user gave
    table : X in memory, or None
    is_drawn : for each row of X, whether it has both shown values
    points : those values, or None
    """

    def __init__(
        self,
        X: Any,
        features: Sequence[Column] | None,
        held: Mapping[Column, Any] | None = None,
        classifier: Any = None,
    ) -> None:
        self.classifier, self.table = classifier, None if X is None else in_memory(X, "X")
        self._frame = framed(self.table)
        columns = None if X is None else _read_columns(self._frame)
        held = {} if held is None else dict(held)
        self.names = self._column_names(columns, len(held))
        given = {self._index(column, "held"): value for column, value in held.items()}
        coded = {*getattr(steps_of(classifier)[0], "_coding", {}).get("levels", ())}
        coded |= {at for at, column in enumerate(columns or ()) if column.dtype.kind != "f"}
        self.shown = self._axes(features, coded, given)
        self.chosen, self.held = sorted(given), self._held_values(columns, given, coded)
        self.points: Floats | None = None
        self._holders: dict[int, int] = {}  # for a held column, a row that has its value
        if columns is not None:
            for index, value in self.held.items():
                for row in np.flatnonzero(columns[index] == value)[:1].tolist():
                    self._holders[index] = row
            self._read_points(columns)

    def _column_names(self, columns: list[Array] | None, n_held: int) -> list[str]:
        fitted_names = getattr(self.classifier, "feature_names_in_", None)
        count, names = getattr(self.classifier, "n_features_in_", None), column_names(self.table)
        if columns is not None and count not in (None, len(columns)):
            raise ValueError(f"X has {len(columns)} columns, but {count} are expected")
        if names is None:
            names = fitted_names
        elif fitted_names is not None and list(names) != list(fitted_names):
            raise ValueError(
                f"X has the columns {list(names)}, but the classifier was fitted on "
                f"{list(fitted_names)}"
            )
        count = len(columns) if columns is not None else count or 2 + n_held
        if count < 2:
            raise ValueError(f"a plot of the plane needs two features, but X has {count}")
        return [f"x{index}" for index in range(count)] if names is None else list(names)

    def _index(self, column: Column, argument: str) -> int:
        if isinstance(column, Integral) and -len(self.names) <= column < len(self.names):
            return int(column) % len(self.names)
        if column in self.names:
            return self.names.index(str(column))
        raise ValueError(
            f"{argument} holds {column!r}, which is neither an index below {len(self.names)} "
            f"nor one of the names {self.names}"
        )

    def _axes(self, features: Any, coded: set[int], given: dict[int, Any]) -> list[int]:
        if features is None:
            features = sorted(range(len(self.names)), key=lambda at: at in coded or at in given)[:2]
        if np.ndim(features) != 1 or len(features) != 2:
            raise ValueError(f"features must be two column indices or names; got {features!r}")
        shown = [self._index(column, "features") for column in features]
        if shown[0] == shown[1]:
            raise ValueError(f"features must be two different columns; got {features!r}")
        for index in {*shown} & {*given}:
            raise ValueError(f"held gives a value for {self.names[index]!r}, which is an axis")
        for index in {*shown} & coded:
            raise ValueError(
                f"features holds {self.names[index]!r}, which is categorical and so no axis"
            )
        return shown

    def _held_values(
        self, columns: list[Array] | None, given: dict[int, Any], coded: set[int]
    ) -> dict[int, Any]:
        held = {}
        for index, name in enumerate(self.names):
            if index in given:
                is_number = isinstance(value := given[index], Real) and np.isfinite(float(value))
                may_be_text = index in coded or (columns is None and isinstance(value, str))
                if not (is_number or may_be_text):
                    raise ValueError(
                        f"held gives {value!r} for {name!r}, which is no finite number"
                    )
                held[index] = value
            elif index not in self.shown:
                if columns is None:
                    raise ValueError(f"without X, held must give a value for {name!r}")
                held[index] = _usual(columns[index])
        return held

    def _read_points(self, columns: list[Array]) -> None:
        points = np.column_stack([columns[index] for index in self.shown])
        self.is_drawn = ~np.isnan(points).any(axis=1)
        if not self.is_drawn.any() or np.isinf(points).any():
            spoilt = np.zeros((len(points), len(columns)))
            spoilt[:, self.shown] = np.where(np.isnan(points) & self.is_drawn.any(), 0, points)
            require_finite(spoilt, "X", self.table)
        self.points = finite_matrix(points[self.is_drawn], "X")

    @property
    def axis_names(self) -> list[str]:
        return [self.names[index] for index in self.shown]

    def through(self, method: Callable[[Any], Any]) -> Callable[[Floats], Array]:
        """A method of the classifier, as a function of points of the plane."""
        frame, call = self._frame, on_columns(self.classifier, method)
        takes_frame = type(frame) is Frame and hasattr(self.classifier, "feature_names_in_")
        is_mixed = type(frame) is np.ndarray and frame.dtype.hasobject

        def on_block(points: Floats) -> Any:
            # A held value keeps the type of its column: an encoder may tell 0 from 0.0.
            count, columns = len(points), dict(zip(self.shown, points.T, strict=True))
            for index, value in self.held.items():
                if takes_frame and index in self._holders:
                    columns[index] = self._holders[index]
                elif is_mixed and index in self._holders:
                    columns[index] = frame[self._holders[index], [index]].repeat(count)
                else:
                    columns[index] = np.full(
                        count, value, object if isinstance(value, str) else None
                    )
            ordered = [columns[index] for index in range(len(self.names))]
            return method(frame.made_of(ordered, count)) if takes_frame else call(ordered)

        step = max(3, VALUES_PER_BLOCK // len(self.names))  # a full row can be very wide
        return lambda points: np.concatenate(
            [on_block(block) for block in np.split(points, range(step, len(points), step))]
        )
