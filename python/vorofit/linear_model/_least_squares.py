"""What LinearRegression and PolynomialRegression share."""

import math
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from .._core import core
from .._core.records import Descent, LeastSquaresOptions
from .._data.data import Data
from .._data.limits import require_within_limit
from ..descent import report_divergence
from ..prediction import as_intercepts
from ._parameters import DESCENT_RULES, NOT_NEGATIVE, Rules, one_of
from ._regressor import (
    REGRESSOR_RULES,
    Regressor,
    explaining_not_finite,
    iteration_options,
    require_direct,
    warn_if_unfinished,
)

if TYPE_CHECKING:
    from ..inference import Summary

RULES = {
    **REGRESSOR_RULES,
    "ridge": NOT_NEGATIVE,
    "solver": one_of("auto", "direct", "gd"),
    **DESCENT_RULES,
}


class LeastSquares(Regressor):
    _fit_facts: dict[str, bool]
    _rules: Rules
    positive = False

    def __init__(
        self,
        fit_intercept: bool,
        ridge: float,
        solver: str,
        learning_rate: float | None,
        max_iter: int,
        tol: float,
        standardize: bool,
    ) -> None:
        self.fit_intercept = fit_intercept
        self.ridge = ridge
        self.solver = solver
        self.learning_rate = learning_rate
        self.max_iter = max_iter
        self.tol = tol
        self.standardize = standardize

    def _degree(self) -> int:
        return 1

    def _counterpart(self) -> tuple[str, dict[str, Any]]:
        if self.ridge:
            return "Ridge", {"alpha": self.ridge, "positive": self.positive}
        return "LinearRegression", {"positive": self.positive}

    def _options(self, rows: Data) -> LeastSquaresOptions:
        options = iteration_options(self.tol, self.max_iter)
        if self.solver != "gd":
            return options
        if self.positive:
            raise ValueError("solver='gd' does not take positive=True; use solver='auto'")
        require_within_limit("descent steps", self.max_iter, "max_iter")
        require_direct(rows, "solver='gd'")
        return options._replace(descent=Descent(self.learning_rate, self.max_iter))

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit to an array, a frame, sparse or Dask data; y has shape (m,) or (m, targets)."""
        self._rules.check(self)
        task = self._task(X, y, sample_weight, self.ridge > 0, self._degree())
        objective = task.objective._replace(ridge=self.ridge, is_positive=self.positive)
        fitter = core.LeastSquaresFitter(task.rows)
        with explaining_not_finite(task.rows):
            solution = fitter.fit(objective, self._options(task.rows), None)
        fitted: dict[str, Any] = self._attributes(task, objective, solution) | {
            "rank_": solution.rank if solution.rank >= 0 else None,
            "n_iter_": max(solution.iterations, default=1),
            "n_passes_": fitter.passes,
            "_fit_facts": {
                "is_weighted": sample_weight is not None,
                "is_penalised": bool(self.ridge or self.positive),
            },
        }
        if run := solution.descent:
            report_divergence(run, "learning_rate")
            costs = run.costs
            fitted |= {
                "cost_history_": costs,
                "learning_rate_": run.step,
                "n_iter_": len(costs),
                "gap_": solution.gap,
            }
        warn_if_unfinished(solution, fitted["n_iter_"], self.max_iter)
        self._adopt(fitted)
        return self

    def summary(self, X: Any, y: Any, sample_weight: Any = None) -> "Summary":  # noqa: UP037
        """Standard errors, t tests and intervals, given the data and weights of the fit.

        Weights are inverse variances, as in weighted least squares. A ridge fit, a constrained
        one, or one of dependent columns, is refused.
        """
        from ..inference import check_summarisable, summarise_least_squares

        X = self._check_columns(X)
        check_summarisable(self._fit_facts, sample_weight)
        if not self.coef_.size:
            raise ValueError(
                "degree=0 leaves no term to summarise; its intercept_ is the mean of y"
            )
        rows, objective = self._read(X, y, sample_weight, self._fitted_coding(), self._degree())
        require_within_limit("coefficients to summarise", rows.shape[1], "X")
        target_shape = rows.target_shape
        if target_shape != self.coef_.shape[:-1] and math.prod(target_shape) != len(
            np.atleast_2d(self.coef_)
        ):
            raise ValueError(f"y has {math.prod(target_shape)} targets, unlike the y of the fit")
        with explaining_not_finite(rows):
            exact = core.LeastSquaresFitter(rows).fit(
                objective, LeastSquaresOptions(with_errors=True), None
            )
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
