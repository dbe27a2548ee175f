"""The two columns that a plot shows, and the values at which the others are held."""

from collections.abc import Mapping, Sequence
from numbers import Integral
from typing import Any

import numpy as np

from .._data.arrays import column_names
from ..voronoi._arguments import Floats, finite_matrix, finite_vector

Column = int | str


class Plane:
    """A plane through feature space, along two of its axes.

    Attributes
    ----------
    names : the name of every column
    shown : the indices of the horizontal and the vertical column
    held : the value of each other column, by index
    points : the shown columns of X, or None
    """

    def __init__(
        self,
        X: Any,
        features: Sequence[Column] | None,
        held: Mapping[Column, float] | None = None,
        classifier: Any = None,
    ) -> None:
        fitted_names = getattr(classifier, "feature_names_in_", None)
        n_columns = getattr(classifier, "n_features_in_", None)
        names = matrix = None
        if X is not None:
            matrix, names = finite_matrix(X, "X", n_columns), column_names(X)
            n_columns = matrix.shape[1]
        if names is None:
            names = fitted_names
        elif fitted_names is not None and list(names) != list(fitted_names):
            raise ValueError(
                f"X has the columns {list(names)}, but the classifier was fitted on "
                f"{list(fitted_names)}"
            )
        held = {} if held is None else dict(held)
        if n_columns is None:
            n_columns = 2 + len(held)
        if n_columns < 2:
            raise ValueError(f"a plot of the plane needs two features, but X has {n_columns}")
        self.names = [f"x{index}" for index in range(n_columns)] if names is None else list(names)

        features = (0, 1) if features is None else features
        if np.ndim(features) != 1 or len(features) != 2:
            raise ValueError(f"features must be two column indices or names; got {features!r}")
        self.shown = [self._index(column, "features") for column in features]
        if self.shown[0] == self.shown[1]:
            raise ValueError(f"features must be two different columns; got {features!r}")
        for index in set(self.shown) & set(getattr(classifier, "_coding", {}).get("levels", ())):
            raise ValueError(
                f"features holds {self.names[index]!r}, which is categorical and so no axis"
            )
        self.points = None if matrix is None else matrix[:, self.shown]
        self.held = self._held_values(matrix, held)

    def _index(self, column: Column, argument: str) -> int:
        if isinstance(column, Integral) and -len(self.names) <= column < len(self.names):
            return int(column) % len(self.names)
        if column in self.names:
            return self.names.index(str(column))
        raise ValueError(
            f"{argument} holds {column!r}, which is neither an index below {len(self.names)} "
            f"nor one of the names {self.names}"
        )

    def _held_values(self, matrix: Floats | None, held: dict[Column, float]) -> dict[int, float]:
        values = finite_vector(list(held.values()), "held").tolist() if held else []
        given = dict(zip([self._index(column, "held") for column in held], values, strict=True))
        for index, name in enumerate(self.names):
            if index in self.shown:
                if index in given:
                    raise ValueError(f"held gives a value for {name!r}, which is an axis")
            elif index not in given:
                if matrix is None:
                    raise ValueError(f"without X, held must give a value for {name!r}")
                # The lower median is a value that occurs, as a 0/1 or coded column needs.
                given[index] = float(np.quantile(matrix[:, index], 0.5, method="lower"))
        return dict(sorted(given.items()))

    @property
    def axis_names(self) -> list[str]:
        return [self.names[index] for index in self.shown]

    def embed(self, points: Floats) -> Floats:
        """Points of the plane as full rows."""
        rows = np.empty((len(points), len(self.names)))
        rows[:, self.shown] = points
        rows[:, list(self.held)] = list(self.held.values())
        return rows

    def restrict(self, coef: Floats, intercept: Floats) -> tuple[Floats, Floats]:
        """Linear scores as functions of the two shown columns."""
        return coef[:, self.shown], intercept + coef @ self.embed(np.zeros((1, 2)))[0]
