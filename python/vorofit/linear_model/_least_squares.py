"""What LinearRegression and PolynomialRegression share."""

from typing import Any, Self

from .._core import core
from .._core.records import Descent, LeastSquaresOptions
from .._data.data import Data, explaining_not_finite
from .._data.limits import require_within_limit
from ..descent import report_divergence
from ._parameters import DESCENT_RULES, NOT_NEGATIVE, Rules, one_of
from ._regressor import REGRESSOR_RULES, iteration_options, require_direct, warn_if_unfinished
from ._summaries import SummarisedRegressor, fit_facts

RULES = {
    **REGRESSOR_RULES,
    "ridge": NOT_NEGATIVE,
    "solver": one_of("auto", "direct", "gd"),
    **DESCENT_RULES,
}


class LeastSquares(SummarisedRegressor):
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
        }
        fitted |= fit_facts(
            task.rows.shape[0],
            solution.total_weight or None,
            sample_weight,
            self.ridge or self.positive,
        )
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
