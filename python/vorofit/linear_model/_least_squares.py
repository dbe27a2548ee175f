"""What LinearRegression and PolynomialRegression share."""

import copy
import math
import warnings
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from sklearn.base import MultiOutputMixin, RegressorMixin
from sklearn.exceptions import ConvergenceWarning

from .._core import core
from .._core.records import Descent, LeastSquaresObjective, LeastSquaresOptions
from .._data.arrays import as_numbers, densified
from .._data.categories import Coding, design_reader, find_coding
from .._data.compressed import Compressed
from .._data.data import Data, LocalData, as_data, explain_not_finite
from .._data.frames import framed
from .._data.limits import LIMITS, require_within_limit
from .._data.values import Array
from ..descent import report_divergence
from ..prediction import as_intercepts, scores
from ._estimator import Estimator, column_attributes
from ._parameters import BOOLEAN, DESCENT_RULES, NOT_NEGATIVE, Rules, one_of
from ._scores import r_squared

if TYPE_CHECKING:
    from ..inference import Summary

RULES = {
    "fit_intercept": BOOLEAN,
    "ridge": NOT_NEGATIVE,
    "solver": one_of("auto", "direct", "gd"),
    **DESCENT_RULES,
}
_DIRECT = LeastSquaresOptions()


def _as_targets(y: Any, name: str) -> Array:
    targets = as_numbers(y, name)
    if targets.ndim not in (1, 2) or 0 in targets.shape[1:]:
        raise ValueError(f"{name} must have shape (m,) or (m, targets), got {targets.shape}")
    return targets


class LeastSquares(MultiOutputMixin, RegressorMixin, Estimator):
    coef_: Array
    intercept_: Any
    _fit_facts: dict[str, bool]
    _rules: Rules

    def __init__(
        self,
        fit_intercept: bool,
        ridge: float,
        solver: str,
        learning_rate: float | None,
        max_iter: int,
        tol: float,
    ) -> None:
        self.fit_intercept = fit_intercept
        self.ridge = ridge
        self.solver = solver
        self.learning_rate = learning_rate
        self.max_iter = max_iter
        self.tol = tol

    def _degree(self) -> int:
        return 1

    def _rows(self, X: Any, y: Any, sample_weight: Any, coding: Coding | None) -> Data:
        as_X = design_reader(coding, sample_weight is not None)
        rows = as_data(
            X, y, sample_weight, as_X, _as_targets, int(coding.places()[-1]) if coding else None
        )
        (count, columns), degree = rows.shape, self._degree()
        if degree > 1:
            variables = coding.columns - len(coding.levels) if coding else columns
            # Either number alone is a lower bound, and a cheap one.
            require_within_limit("polynomial terms", max(degree, columns), "degree")
            terms = math.comb(variables + degree, degree) - 1 + columns - variables
            require_within_limit("polynomial terms", terms, "degree")
        most = "columns of distributed or categorical least squares"
        if coding or not isinstance(rows, LocalData):
            require_within_limit(most, columns, "X")
        elif isinstance(rows.X, Compressed) and (degree > 1 or columns > min(count, LIMITS[most])):
            rows.X = densified(rows.X)  # for the route through X X'
        return rows

    def _solve(
        self, rows: Data, coding: Coding | None, options: LeastSquaresOptions
    ) -> core.LeastSquaresSolution:
        targets = math.prod(rows.target_shape)
        linear = coding.dummy_columns() if coding else []
        objective = LeastSquaresObjective(
            targets, self._degree(), self.fit_intercept, self.ridge, linear
        )
        try:
            return core.fit_least_squares(rows, objective, options)
        except core.NotFinite:
            raise explain_not_finite(rows) from None

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit to an array, a frame or a Dask array; y has shape (m,) or (m, targets)."""
        self._rules.check(self)
        self._require_target(y)
        X = framed(X)
        coding = find_coding(X, sample_weight, self.ridge > 0, self.fit_intercept)
        rows = self._rows(X, y, sample_weight, coding)
        options = _DIRECT
        if self.solver == "gd":
            require_within_limit("descent steps", self.max_iter, "max_iter")
            descent = Descent(self.learning_rate, self.max_iter)
            options = LeastSquaresOptions(descent=descent, tolerance=min(self.tol, 1) ** 2)
        solution = self._solve(rows, coding, options)
        coef, intercept, target_shape = solution.coef, solution.intercept, rows.target_shape
        fitted = {
            "coef_": coef if target_shape else coef[0],
            "intercept_": intercept if target_shape and self.fit_intercept else intercept[0],
            "rank_": solution.rank,
            "n_iter_": 1,
            "n_passes_": solution.passes,
            "_fit_facts": {
                "is_weighted": sample_weight is not None,
                "is_penalised": bool(self.ridge),
            },
        }
        if (degree := self._degree()) > 1:
            fitted["_basis"] = {
                "coef": solution.basis_coef,
                "intercept": solution.basis_intercept,
                "shift": solution.basis_shift,
                "scale": solution.basis_scale,
                "degree": degree,
                "has_intercept": self.fit_intercept,
                "linear": coding.dummy_columns() if coding else [],
                "stands_for": copy.deepcopy((fitted["coef_"], fitted["intercept_"])),
            }
        if options.descent and (run := solution.descent):
            report_divergence(run, "learning_rate")
            costs = run.costs
            fitted |= {
                "cost_history_": costs,
                "learning_rate_": run.step,
                "n_iter_": len(costs),
                "gap_": solution.gap,
            }
        if not solution.has_converged:
            message = (
                f"Descent did not converge in max_iter={self.max_iter} steps; raise it."
                if fitted["n_iter_"] == self.max_iter and options.descent
                else "The least-squares coefficients cancel more digits than float64 holds, which "
                f"leaves a relative gap of {solution.gap:.1e}. Centre the columns, drop nearly "
                "dependent ones, or raise ridge."
            )
            warnings.warn(message, ConvergenceWarning, stacklevel=2)
        self._adopt(fitted | column_attributes(X, rows.shape[1], coding))
        return self

    def predict(self, X: Any) -> Array:
        """The fitted values, shaped like the y of the fit."""
        X = self._design(X)
        coef = as_numbers(self.coef_, "coef_")
        return scores(X, coef, as_intercepts(self.intercept_, coef), is_flat=coef.ndim == 1)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """R^2; for several targets, its mean."""
        return r_squared(self, X, y, sample_weight)

    def _exported(self, coef: Array, intercept: Any, numbers: Any = None) -> Any:
        from ._export import exported, regressor

        return exported(
            lambda weights: regressor(
                weights, copy.copy(intercept), self.fit_intercept, self.ridge
            ),
            coef,
            vars(self).get("feature_names_in_"),
            self._fitted_coding(),
            numbers,
        )

    def to_sklearn(self) -> Any:
        """A fitted estimator or pipeline of scikit-learn's own classes that predicts the same."""
        self._require_fitted()
        return self._exported(as_numbers(self.coef_, "coef_"), self.intercept_)

    def summary(self, X: Any, y: Any, sample_weight: Any = None) -> "Summary":  # noqa: UP037
        """Standard errors, t tests and intervals, given the data and weights of the fit.

        Weights are inverse variances, as in weighted least squares. A ridge fit, or one of
        dependent columns, is refused.
        """
        from ..inference import check_summarisable, summarise_least_squares

        X = self._check_columns(X)
        check_summarisable(self._fit_facts, sample_weight)
        rows = self._rows(X, y, sample_weight, coding := self._fitted_coding())
        target_shape = rows.target_shape
        if target_shape != self.coef_.shape[:-1] and math.prod(target_shape) != len(
            np.atleast_2d(self.coef_)
        ):
            raise ValueError(f"y has {math.prod(target_shape)} targets, unlike the y of the fit")
        exact = self._solve(rows, coding, LeastSquaresOptions(with_errors=True))
        own = np.column_stack(
            [np.atleast_2d(self.coef_), as_intercepts(self.intercept_, self.coef_)]
        )
        return summarise_least_squares(
            rows,
            own,
            np.column_stack([exact.coef, exact.intercept]),
            exact.unit_errors,
            exact.residual_squares,
            self.get_feature_names_out().tolist(),
            self.fit_intercept,
        )

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags
