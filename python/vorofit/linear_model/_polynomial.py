"""PolynomialRegression."""

from collections import Counter
from functools import partial
from itertools import combinations_with_replacement
from typing import Any

import numpy as np

from .._core import core
from .._data.arrays import Array, as_table_densified, is_distributed
from ..prediction import lazily, refuse_not_finite
from ._least_squares import LeastSquares
from ._parameters import Rules, integer

_RULES = Rules(degree=integer(1))


def _values(
    X: Any,
    is_flat: bool,
    coef: Array,
    intercept: Array,
    shift: Array,
    scale: Array,
    degree: int,
    has_intercept: bool,
    first_row: int = 0,
) -> Array:
    X = as_table_densified(X, "X")
    try:
        values = core.polynomial_values(X, coef, intercept, shift, scale, degree, has_intercept)
    except core.NotFinite:
        raise refuse_not_finite(X, first_row) from None
    return values[:, 0] if is_flat else values


class PolynomialRegression(LeastSquares):
    """`LinearRegression` on all monomials up to `degree`, which are never stored.

    `coef_` is in the user's units and in the order of `get_feature_names_out()`: x, x^2, ... for
    one variable. Predictions use a well-conditioned basis, so they stay exact where evaluating
    `coef_` would cancel.
    """

    __module__ = "vorofit"
    _basis: dict[str, Any]  # absent at degree 1

    def __init__(
        self,
        degree: int = 2,
        *,
        fit_intercept: bool = True,
        ridge: float = 0.0,
        solver: str = "auto",
        learning_rate: float | None = None,
        max_iter: int = 10_000,
        tol: float = 1e-4,
    ) -> None:
        self.degree = degree
        super().__init__(fit_intercept, ridge, solver, learning_rate, max_iter, tol)

    def _degree(self) -> int:
        _RULES.check(self)
        return int(self.degree)

    def _term_names(self) -> list[str]:
        return self.get_feature_names_out().tolist()

    def predict(self, X: Any) -> Array:
        """The fitted values, shaped like the y of the fit."""
        if "_basis" not in vars(self):
            return super().predict(X)
        X = self._check_columns(X)
        predict: Any = partial(_values, is_flat=self.coef_.ndim == 1, **self._basis)
        return lazily(X, predict, self.n_features_in_) if is_distributed(X) else predict(X)

    def get_feature_names_out(self, input_features: Any = None) -> Array:
        """The monomial of each coefficient, as scikit-learn's PolynomialFeatures names it."""
        self._require_fitted()
        names = self._column_labels() if input_features is None else list(input_features)
        if len(names) != self.n_features_in_:
            raise ValueError(f"input_features should have length equal to {self.n_features_in_}")
        monomials = (
            Counter(factors)
            for degree in range(1, self._basis["degree"] + 1 if "_basis" in vars(self) else 2)
            for factors in combinations_with_replacement(range(len(names)), degree)
        )
        return np.array(
            [
                " ".join(
                    f"{names[at]}^{power}" if power > 1 else f"{names[at]}"
                    for at, power in powers.items()
                )
                for powers in monomials
            ],
            dtype=object,
        )
