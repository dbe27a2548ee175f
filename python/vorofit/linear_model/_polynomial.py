"""PolynomialRegression, and what it shares with its search."""

import warnings
from collections import Counter
from functools import partial
from itertools import combinations_with_replacement
from typing import Any, NamedTuple

import numpy as np

from .._core import core
from .._core.records import Basis
from .._data.arrays import as_design, as_numbers
from .._data.values import Array, is_distributed
from ..prediction import as_intercepts, lazily, refuse_not_finite
from ._least_squares import RULES, LeastSquares
from ._parameters import Rules, integer
from ._regressor import Regressor

_RULES = Rules(**RULES, degree=integer(0))
_MOST_CANCELLATION = 1e10  # of terms, over the spread of y: it leaves an export six digits


class _Model(NamedTuple):
    coef: Array
    intercept: Array
    basis: Basis
    digits: Array | None = None  # of a fit in multiprecision, which the others only come near
    change: Array | float = 0.0  # of the intercept since then
    spreads: Array | float = np.inf  # of the targets of the fit


def _values(X: Any, model: _Model, is_flat: bool) -> Array:
    coef, intercept, basis, digits, change, _ = model
    try:
        if digits is None:
            values = core.polynomial_values(as_design(X), coef, intercept, basis)
        else:
            values = core.big_polynomial_values(as_design(X), digits, basis) + change
    except core.NotFinite:
        raise refuse_not_finite(X, coef_=coef, intercept_=intercept) from None
    return values[:, 0] if is_flat else values


def _largest_terms(basis: Basis, numeric: Array, numbers: Any) -> Array:
    """The sizes of an export's terms at the nodes, which span the data, and at the far rows."""
    points = numbers[0].transform(basis.shift.reshape(basis.degree, -1)[:, numeric])
    if basis.elimination:
        points = np.vstack([points, numbers[:-1].transform(basis.elimination["rows"][:, numeric])])
    with np.errstate(all="ignore"):
        return abs(numbers[-1].transform(points))


class Polynomial(Regressor):
    """The predictions of a fitted polynomial."""

    _basis: dict[str, Any]  # absent below degree 2

    def _coefficients(self) -> Array:
        coef, coding = super()._coefficients(), self._fitted_coding()
        if coef.size:
            return coef
        return np.zeros((*coef.shape[:-1], coding.places()[-1] if coding else self.n_features_in_))

    def _in_basis(self) -> _Model:
        """The model in the basis of the fit or, once `coef_` has been changed, in monomials."""
        stored = self._basis
        basis = Basis(*(stored[name] for name in Basis._fields))
        coef = np.atleast_2d(as_numbers(self.coef_, "coef_"))
        intercept = as_intercepts(self.intercept_, coef)
        fitted_coef, fitted_intercept = stored["stands_for"]
        if np.array_equal(self.coef_, fitted_coef, equal_nan=True):
            is_changed = not np.array_equal(self.intercept_, fitted_intercept, equal_nan=True)
            change = intercept - fitted_intercept if is_changed else 0
            return _Model(
                stored["coef"],
                stored["intercept"] + change,
                basis,
                stored["digits"],
                change,
                stored["spreads"],
            )
        if coef.shape[1] != stored["coef"].shape[1]:
            raise ValueError(
                f"coef_ has shape {np.shape(self.coef_)}, but the fit had {fitted_coef.shape}"
            )
        plain = Basis(
            np.zeros_like(basis.shift),
            np.ones_like(basis.scale),
            basis.degree,
            basis.has_intercept,
            basis.linear,
        )
        return _Model(coef.astype(np.float64), intercept.astype(np.float64), plain)

    def predict(self, X: Any) -> Array:
        """The fitted values, shaped like the y of the fit."""
        if "_basis" not in vars(self):
            return super().predict(X)
        X, model = self._design(X), self._in_basis()
        predict = partial(_values, model=model, is_flat=np.ndim(self.coef_) == 1)
        return (
            lazily(X, predict, len(model.basis.shift) // model.basis.degree)
            if is_distributed(X)
            else predict(X)
        )

    def to_sklearn(self) -> Any:
        """A fitted pipeline of scikit-learn's own classes that predicts the same."""
        from ._export import monomials

        if "_basis" not in vars(self):
            return super().to_sklearn()
        model = self._in_basis()
        basis = model.basis
        nodes = basis.shift.reshape(basis.degree, -1)
        origin = np.median(nodes, axis=0) if basis.shear is None else nodes[0]
        # A shear stays a step of its own, so these monomials are of the sheared variables.
        theta = np.vstack([model.coef.T, model.intercept])
        theta = core.monomial_coefficients(basis._replace(shear=None), theta, origin)
        coef, intercept = theta[:, :-1], theta[:, -1]
        numeric, numbers = np.setdiff1d(np.arange(len(origin)), basis.linear), None
        if len(numeric):
            scale = np.ptp(nodes[:, numeric], axis=0) / 2
            scale[scale == 0] = 1
            shear = None if basis.shear is None else basis.shear[np.ix_(numeric, numeric)]
            numbers = monomials(origin[numeric], scale, shear, basis.degree)
            terms = np.setdiff1d(np.arange(coef.shape[1]), basis.linear)
            coef[:, terms] *= (scale ** numbers[-1].powers_).prod(axis=1)
            sizes = _largest_terms(basis, numeric, numbers) @ abs(coef[:, terms].T)
            if model.digits is not None or not (sizes / _MOST_CANCELLATION <= model.spreads).all():
                warnings.warn(
                    "This polynomial's terms cancel more digits than float64 holds, so the "
                    "exported pipeline may predict differently, above all at outliers. Lower the "
                    "degree, or keep this model.",
                    RuntimeWarning,
                    stacklevel=2,
                )
        line = 0 if np.ndim(self.coef_) == 1 else slice(None)
        return self._exported(coef[line], intercept[line], numbers)

    def get_feature_names_out(self, input_features: Any = None) -> Array:
        """The monomial of each coefficient, as scikit-learn's PolynomialFeatures names it.

        A categorical column has a coefficient a level, and takes no part in products.
        """
        names = super().get_feature_names_out(input_features)
        if "_basis" not in vars(self):
            return names if np.size(self.coef_) else names[:0]
        coding = self._fitted_coding()
        numeric = np.delete(np.arange(len(names)), coding.dummy_columns() if coding else [])
        monomials = (
            Counter(factors)
            for degree in range(2, self._basis["degree"] + 1)
            for factors in combinations_with_replacement(numeric, degree)
        )
        products = [
            " ".join(
                f"{names[at]}^{power}" if power > 1 else f"{names[at]}"
                for at, power in powers.items()
            )
            for powers in monomials
        ]
        return np.array([*names, *products], dtype=object)


class PolynomialRegression(Polynomial, LeastSquares):
    """`LinearRegression` on all monomials up to `degree`, which are never stored.

    Predictions use a well-conditioned basis, so they stay exact where evaluating `coef_` would
    cancel.

    Parameters
    ----------
    degree : int
        0 is the mean, with an empty `coef_`.
    standardize : bool
        Apply the ridge as if each monomial had unit variance.
    fit_intercept, ridge, solver, learning_rate, max_iter, tol
        As in `LinearRegression`.

    Attributes
    ----------
    coef_ : array
        In the user's units and the order of `get_feature_names_out()`: x, x^2, ... for one
        variable.
    intercept_, rank_, n_iter_, n_passes_, n_features_in_, feature_names_in_
        As in `LinearRegression`.
    gap_, cost_history_, learning_rate_
        For "gd", as in `LinearRegression`.
    """

    __module__ = "vorofit"
    _rules = _RULES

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
        standardize: bool = False,
    ) -> None:
        self.degree = degree
        super().__init__(fit_intercept, ridge, solver, learning_rate, max_iter, tol, standardize)

    def _degree(self) -> int:
        return int(self.degree)
