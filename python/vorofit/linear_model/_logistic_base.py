"""What LogisticRegression and LogisticRegressionCV share: one solve, and its verdict."""

import math
import warnings
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple, cast

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from .._core import core
from .._core.records import Descent, LogisticObjective, LogisticOptions
from .._data.categories import design_reader
from .._data.classification import Labelled, labelled_data
from .._data.data import Data, LocalData, explaining_not_finite
from .._data.limits import require_within_limit
from .._data.values import Array
from ..descent import report_divergence
from ._callbacks import CallbackSupportMixin
from ._classifier import LinearClassifier
from ._estimator import coding_of, column_labels, design_names
from ._parameters import (
    BOOLEAN,
    DEFAULT_TOL,
    DESCENT_RULES,
    N_JOBS,
    POSITIVE,
    Rule,
    given_or,
    integer,
    one_of,
)
from ._summaries import Summarised, fit_facts

if TYPE_CHECKING:
    from .._data.chunks import Chunks
    from ..inference import Subject, Summary

RULES = {
    **DESCENT_RULES,
    "penalty": one_of("l1", "l2", "elasticnet", "none", "deprecated").or_none(),
    "dual": BOOLEAN.or_unset(),
    "fit_intercept": BOOLEAN,
    "standardize": BOOLEAN,
    "intercept_scaling": POSITIVE.or_unset(),
    "class_weight": Rule(
        lambda value: isinstance(value, dict) or (isinstance(value, str) and value == "balanced"),
        "a dict or 'balanced'",
    ).or_none(),
    "solver": one_of(
        "auto",
        "lbfgs",
        "newton-cd",
        "newton-cd-gram",
        "liblinear",
        "newton-cg",
        "newton-cholesky",
        "sag",
        "saga",
        "gd",
    ),
    "multi_class": one_of("auto", "ovr", "multinomial", "deprecated"),
    "verbose": integer(0),
    "n_jobs": N_JOBS,
}

_LEAST_PILOT_CLASS_ROWS = 50
_PILOT = LogisticOptions(tolerance=1e-6, most_iterations=5)
_POLISH = LogisticOptions(tolerance=0, most_iterations=100)


class Solution(NamedTuple):
    coef: Array
    intercept: Array
    reports: list[core.Report]  # one, or one a class

    def theta(self) -> Array:
        return np.vstack([self.coef.T, self.intercept])


def _pilot_fit(rows: LocalData, objective: LogisticObjective, all_rows: int) -> Array | None:
    """A rough fit of one chunk: as a start, it saves about half the rounds over all of them."""
    scores = 1 if objective.is_one_vs_rest else objective.classes - 1
    is_wide = objective.lasso == 0 and scores > 1 and len(rows.y) < scores * rows.shape[1]
    if is_wide and np.bincount(rows.y, minlength=scores + 1).min() < _LEAST_PILOT_CLASS_ROWS:
        return None  # so few rows are fitted by heart
    share = math.sqrt(len(rows.y) / all_rows)
    eased = objective._replace(ridge=objective.ridge * share, lasso=objective.lasso * share)
    try:
        found = core.LogisticFitter(rows).fit(eased, _PILOT, None)
    except ValueError:  # this chunk has no weight, or a NaN that the fit itself will locate
        return None
    solution = Solution(found.coef, found.intercept, found.reports)
    return (
        None if any(report.stop == "separated" for report in solution.reports) else solution.theta()
    )


class LogisticBase(CallbackSupportMixin, LinearClassifier, Summarised):
    penalty: str | None
    fit_intercept: bool
    intercept_scaling: float | str
    standardize: bool
    class_weight: Any
    tol: float
    max_iter: int
    learning_rate: float | None
    firth = False

    def _l1_ratio_in_force(self, l1_ratio: float | None) -> float:
        if self.penalty == "elasticnet" and l1_ratio is None:
            raise ValueError("l1_ratio must be specified when penalty is 'elasticnet'")
        in_force = {"l1": 1.0, "l2": 0.0}.get(self.penalty or "", l1_ratio or 0.0)
        if l1_ratio and l1_ratio != in_force:
            warnings.warn(f"penalty={self.penalty!r} overrides l1_ratio={l1_ratio}", stacklevel=4)
        return in_force

    def _C_in_force(self, C: float) -> float:
        return math.inf if self.penalty in (None, "none") else float(C)

    def _objective(self, classes: int, C: float, l1_ratio: float) -> LogisticObjective:
        strength = 1 / self._C_in_force(C)
        return LogisticObjective(
            classes,
            self._is_one_vs_rest(),
            strength * (1 - l1_ratio) / self._logit_per_score(classes),
            strength * l1_ratio,
            self.fit_intercept,
            given_or(self.intercept_scaling, 1.0) if self.solver == "liblinear" else 0.0,
            self.standardize,
            self.firth,
        )

    def _solve(
        self,
        fitter: core.LogisticFitter,
        rows: Data,
        objective: LogisticObjective,
        start: Array | None,
        observe: Callable[[int, float, Array, Array], bool] | None = None,
        report: Callable[[int], None] | None = None,
    ) -> Solution:
        descent = None
        if self.solver == "gd":
            require_within_limit("descent steps", self.max_iter, "max_iter")
            descent = Descent(self.learning_rate, self.max_iter, report)
        options = LogisticOptions(
            min(self.tol, 1) ** 2,
            min(self.max_iter, 2**31 - 1),
            self.tol <= DEFAULT_TOL,
            observe,
            descent,
        )
        logit = self._logit_per_score(objective.classes)
        start = start if start is None else logit * start
        with explaining_not_finite(rows):
            if start is None and descent is None and not (rows.is_local or self.firth):
                pilot = partial(_pilot_fit, objective=objective, all_rows=rows.shape[0])
                start = cast("Chunks", rows).on_largest(pilot, partial(fitter.survey, objective))
            found = fitter.fit(objective, options, start)
        solution = Solution(found.coef, found.intercept, found.reports)
        for each in solution.reports if descent else ():
            if each.descent:
                report_divergence(each.descent, "learning_rate", stacklevel=5)
        if logit == 1:
            return solution
        return solution._replace(coef=solution.coef / logit, intercept=solution.intercept / logit)

    def _warn_if_unfinished(
        self,
        data: Labelled,
        objective: LogisticObjective,
        coef: Array,
        columns: dict[str, Any],
        reports: list[core.Report],
    ) -> None:
        report = next(
            (each for each in reports if each.stop not in ("converged", "observer")), None
        )
        if report is None:
            return
        if report.stop == "separated":
            from ..inference import explain_separation

            coding = coding_of(columns)
            references = coding.reference_names(column_labels(columns)) if coding else []
            message = explain_separation(
                data.rows, objective, coef, data.classes, design_names(columns), references, coding
            )
            message += " For predictions alone, a moderate, finite C will do."
        else:
            message = self._explain(columns, report)
        warnings.warn(message, ConvergenceWarning, stacklevel=4)

    def _explain(self, columns: dict[str, Any], report: core.Report) -> str:
        proved = f"a relative gap of {report.gap:.1e}" if report.gap < math.inf else "no bound"
        if report.stop == "iteration_limit":
            return (
                f"The solver did not converge in max_iter={self.max_iter} iterations: it proved "
                f"{proved}. Increase max_iter."
            )
        if not report.cancelling:
            return (
                f"The solver did not converge: float64 let it prove {proved}. Use a smaller C or a "
                "larger tol."
            )
        names = design_names(columns) if columns.keys() & {"feature_names_in_", "_coding"} else None
        shown = [column if names is None else names[column] for column in report.cancelling[:10]]
        more = " and others" if len(report.cancelling) > len(shown) else ""
        return (
            f"float64 cannot hold the optimum, or cannot confirm it: the terms of columns {shown}"
            f"{more} cancel too many digits, and the solver proved {proved}. Centre these columns "
            "before forming powers or products of them, and replace near-copies by their "
            "differences."
        )

    def _attributes(
        self, solution: Solution, data: Labelled, objective: LogisticObjective, sample_weight: Any
    ) -> dict[str, Any]:
        reports = solution.reports
        fitted = {
            "coef_": solution.coef,
            "intercept_": solution.intercept,
            "classes_": data.classes,
            "gap_": max([report.gap for report in reports]),
            "n_iter_": np.array([report.iterations for report in reports], np.int32),
            "solver_": reports[0].method,
        }
        is_penalised = objective.ridge or objective.lasso
        fitted |= fit_facts(
            data.rows.shape[0],
            data.weight,
            sample_weight,
            is_penalised,
            is_separated=not is_penalised and any(each.stop == "separated" for each in reports),
            is_firth=objective.is_firth,
        )
        if self.solver == "gd" and (
            runs := [report.descent for report in reports if report.descent]
        ):
            # One-vs-rest descents end at different steps, and each then keeps its cost.
            histories = [run.costs for run in runs]
            steps = max(map(len, histories))
            fitted["cost_history_"] = sum(
                np.pad(costs, (0, steps - len(costs)), "edge") for costs in histories
            )
            fitted["learning_rate_"] = runs[0].step
        return fitted

    def _penalty(self) -> tuple[float, float]:
        """The C and l1_ratio of the fitted coefficients."""
        raise NotImplementedError

    def to_sklearn(self) -> Any:
        """A fitted estimator or pipeline of scikit-learn's own classes that predicts the same."""
        from ._export import classifier, exported

        self._require_fitted()
        (coef, intercept), classes = self._model(), np.asarray(self.classes_)
        logit, (C, l1_ratio) = self._logit_per_score(len(classes)), self._penalty()
        arguments = self._is_one_vs_rest(), logit * C, l1_ratio, self.fit_intercept
        return exported(
            lambda weights: classifier(weights, logit * intercept, classes, *arguments),
            logit * coef,
            vars(self).get("feature_names_in_"),
            self._fitted_coding(),
        )

    def _summarise(
        self, subject: Subject, X: Any, y: Any, sample_weight: Any, groups: Any
    ) -> Summary:
        from ..inference import require_same_data, summarise_logistic

        has_weights = sample_weight is not None
        as_X = design_reader(subject.coding, has_weights)
        keeps_all = not self.fit_intercept  # as the fit did
        rows, classes, weight = labelled_data(
            X, y, sample_weight, self.class_weight, as_X, keeps_all, groups
        )
        require_same_data(subject.facts, rows.shape[0], weight, has_weights)
        is_present = np.isin(self.classes_, classes)
        may_lack = has_weights or self.class_weight is not None
        if is_present.sum() != len(classes) or not (may_lack or is_present.all()):
            raise ValueError(f"y has the classes {classes}, but the fit had {self.classes_}")
        logit, is_one_vs_rest = self._logit_per_score(len(self.classes_)), self._is_one_vs_rest()

        def for_table(coef: Array, intercept: Array) -> Array:
            theta = self._as_contrasts(coef, intercept).T
            if is_present.all():
                return theta
            theta = theta[:, is_present]
            if len(classes) > 2:
                return theta
            return theta[:, 1:] - (0 if is_one_vs_rest else theta[:, :1])

        def polished() -> Array:
            as_fitted = design_reader(self._fitted_coding(), has_weights)
            data = labelled_data(X, y, sample_weight, self.class_weight, as_fitted)
            found = core.LogisticFitter(data.rows).fit(
                self._objective(len(data.classes), *self._penalty()),
                _POLISH,
                np.vstack([coef.T, intercept]),
            )
            return for_table(found.coef, found.intercept)

        coef, intercept = (logit * part for part in self._model())
        own = for_table(coef, intercept)
        require_within_limit(
            "coefficients to summarise", len(own) if is_one_vs_rest else own.size, "X"
        )
        require_within_limit("covariances", len(own) * own.size, "X")
        objective = self._objective(len(classes), math.inf, 0)
        objective = objective._replace(is_firth=subject.facts["is_firth"])
        with explaining_not_finite(rows):
            return summarise_logistic(
                subject, rows, objective, own, classes, self.class_weight is not None, polished
            )
