"""What LogisticRegression and LogisticRegressionCV share: one solve, and its verdict."""

import math
import warnings
from collections.abc import Callable
from functools import partial
from numbers import Integral
from typing import TYPE_CHECKING, Any, NamedTuple, cast

import numpy as np
from sklearn.callback import CallbackSupportMixin
from sklearn.exceptions import ConvergenceWarning

from .._core import core
from .._core.records import Problem
from .._data.arrays import Array
from .._data.classification import labelled_data
from .._data.data import Data, LocalData, explain_not_finite
from .._data.limits import require_within_limit
from ..descent import report_divergence
from ._classifier import LinearClassifier
from ._parameters import BOOLEAN, DESCENT_RULES, POSITIVE, Rule, integer, one_of

if TYPE_CHECKING:
    from .._data.chunks import Chunks
    from ..inference import Summary

RULES = {
    **DESCENT_RULES,
    "penalty": one_of("l1", "l2", "elasticnet", "none", "deprecated").or_none(),
    "dual": BOOLEAN,
    "fit_intercept": BOOLEAN,
    "intercept_scaling": POSITIVE,
    "class_weight": Rule(
        lambda value: isinstance(value, dict) or (isinstance(value, str) and value == "balanced"),
        "a dict or 'balanced'",
    ).or_none(),
    "solver": one_of("lbfgs", "liblinear", "newton-cg", "newton-cholesky", "sag", "saga", "gd"),
    "multi_class": one_of("auto", "ovr", "multinomial", "deprecated"),
    "verbose": integer(0),
    "n_jobs": Rule(lambda value: isinstance(value, Integral), "an integer").or_none(),
}


class Solution(NamedTuple):
    coef: Array
    intercept: Array
    summaries: list[tuple[str, float, int, str]]  # stop, gap, iterations, method
    descents: list[tuple[Array, float, float]]
    passes: float

    def theta(self) -> Array:
        return np.vstack([self.coef.T, self.intercept])


def _pilot_fit(rows: LocalData, first_row: int, problem: Problem, all_rows: int) -> Array | None:
    """A rough fit of one chunk: as a start, it saves about half the rounds over all of them."""
    share = math.sqrt(len(rows.y) / all_rows)
    eased = problem._replace(ridge=problem.ridge * share, lasso=problem.lasso * share)
    try:
        solution = Solution(*core.fit_logistic(rows, eased, 1e-6, 5, None, None, None))
    except ValueError:  # this chunk has no weight, or a NaN that the fit itself will locate
        return None
    return (
        None
        if any(summary[0] == "separated" for summary in solution.summaries)
        else solution.theta()
    )


class LogisticBase(CallbackSupportMixin, LinearClassifier):
    penalty: str | None
    fit_intercept: bool
    intercept_scaling: float
    class_weight: Any
    tol: float
    max_iter: int
    learning_rate: float | None
    _fit_facts: dict[str, bool]

    def _l1_ratio_in_force(self, l1_ratio: float | None) -> float:
        if self.penalty == "elasticnet" and l1_ratio is None:
            raise ValueError("l1_ratio must be specified when penalty is 'elasticnet'")
        in_force = {"l1": 1.0, "l2": 0.0}.get(self.penalty or "", l1_ratio or 0.0)
        if l1_ratio and l1_ratio != in_force:
            warnings.warn(f"penalty={self.penalty!r} overrides l1_ratio={l1_ratio}", stacklevel=4)
        return in_force

    def _problem(self, classes: int, C: float, l1_ratio: float) -> Problem:
        strength = 0.0 if self.penalty in (None, "none") else 1 / float(C)
        return Problem(
            classes,
            self._is_one_vs_rest(),
            strength * (1 - l1_ratio) / self._logit_per_score(classes),
            strength * l1_ratio,
            self.fit_intercept,
            self.intercept_scaling if self.solver == "liblinear" else 0.0,
        )

    def _solve(
        self,
        rows: Data,
        problem: Problem,
        start: Array | None,
        observe: Callable[[int, float, Array], bool] | None = None,
        report: Callable[[int], None] | None = None,
    ) -> Solution:
        descent, gap = None, max(min(self.tol, 1e-4) ** 2, 1e-20)
        if self.solver == "gd":
            require_within_limit("descent steps", self.max_iter, "max_iter")
            descent, gap = (self.learning_rate, self.max_iter, report), min(self.tol, 1) ** 2
        logit = self._logit_per_score(problem.classes)
        start = start if start is None else logit * start
        if start is None and descent is None and not rows.is_local:
            start = cast("Chunks", rows).on_largest(
                partial(_pilot_fit, problem=problem, all_rows=rows.shape[0])
            )
        try:
            solution = Solution(
                *core.fit_logistic(
                    rows, problem, gap, min(self.max_iter, 2**31 - 1), start, observe, descent
                )
            )
        except core.NotFinite:
            raise explain_not_finite(rows) from None
        for summary in solution.descents:
            report_divergence(summary, "learning_rate", stacklevel=5)
        return (
            solution
            if logit == 1
            else solution._replace(coef=solution.coef / 2, intercept=solution.intercept / 2)
        )

    def _warn_if_unfinished(self, summaries: list[tuple[str, float, int, str]]) -> None:
        for stop, gap, _, _ in summaries:
            if stop in ("converged", "observer"):
                continue
            distance = f"an estimated relative gap of {gap:.1e}" if math.isfinite(gap) else "a gap"
            message = {
                "separated": "The classes show complete or quasi-complete separation, so no finite "
                "coefficients maximise the likelihood and some of these are arbitrary. Use a "
                "finite C.",
                "iteration_limit": f"The solver did not converge in max_iter={self.max_iter} "
                f"iterations: it left {distance}. Increase max_iter.",
                "stalled": f"The solver did not converge: rounding stopped it at {distance}.",
            }[stop]
            warnings.warn(message, ConvergenceWarning, stacklevel=4)
            return

    def _attributes(
        self, solution: Solution, classes: Array, problem: Problem, sample_weight: Any
    ) -> dict[str, Any]:
        summaries = solution.summaries
        fitted = {
            "coef_": solution.coef,
            "intercept_": solution.intercept,
            "classes_": classes,
            "n_iter_": np.array([summary[2] for summary in summaries], np.int32),
            "n_passes_": solution.passes,
            "solver_": summaries[0][3],
            "_fit_facts": {
                "is_weighted": sample_weight is not None,
                "is_penalised": bool(problem.ridge or problem.lasso),
                "is_separated": any(summary[0] == "separated" for summary in summaries),
            },
        }
        if solution.descents:
            # One-vs-rest descents end at different steps, and each then keeps its cost.
            histories = [descent[0] for descent in solution.descents]
            steps = max(map(len, histories))
            fitted["cost_history_"] = sum(
                np.pad(costs, (0, steps - len(costs)), "edge") for costs in histories
            )
            fitted["learning_rate_"] = solution.descents[0][1]
        return fitted

    def summary(self, X: Any, y: Any, sample_weight: Any = None) -> "Summary":
        """Standard errors, z tests and intervals, given the data and weights of the fit.

        Multinomial estimates are against the first class. Weights count repeated rows. A penalised
        or separated fit, or one of dependent columns, is refused.
        """
        from ..inference import check_summarisable, summarise_logistic

        X = self._check_columns(X)
        check_summarisable(self._fit_facts, sample_weight)
        rows, classes = labelled_data(X, y, sample_weight, self.class_weight)
        if not np.array_equal(classes, self.classes_):
            raise ValueError(f"y has the classes {classes}, but the fit had {self.classes_}")
        coef, intercept = self._model()
        theta = self._logit_per_score(len(classes)) * np.vstack([coef.T, intercept])
        names = self._column_labels()
        return summarise_logistic(
            rows, self._problem(len(classes), math.inf, 0), theta, names, classes
        )
