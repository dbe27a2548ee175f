"""What all regressors share: reading the data, storing a solution, and predicting."""

import copy
import math
import warnings
from typing import Any, NamedTuple

import numpy as np
from sklearn.base import MultiOutputMixin, RegressorMixin
from sklearn.exceptions import ConvergenceWarning

from .._core import core
from .._core.records import LeastSquaresObjective, LeastSquaresOptions
from .._data.arrays import as_numbers
from .._data.categories import Coding, design_reader, find_coding
from .._data.data import Data, as_data
from .._data.frames import framed
from .._data.limits import require_within_limit
from .._data.values import Array
from ..prediction import as_intercepts, scores
from ._estimator import Estimator, column_attributes
from ._parameters import BOOLEAN, DEFAULT_TOL
from ._scores import r_squared

REGRESSOR_RULES = {"fit_intercept": BOOLEAN, "standardize": BOOLEAN}


class Task(NamedTuple):
    rows: Data
    objective: LeastSquaresObjective  # without a penalty
    columns: dict[str, Any]  # what a fit records of X


def _as_targets(y: Any, name: str) -> Array:
    targets = as_numbers(y, name)
    if targets.ndim not in (1, 2) or 0 in targets.shape[1:]:
        raise ValueError(f"{name} must have shape (m,) or (m, targets), got {targets.shape}")
    return targets


def count_terms(objective: LeastSquaresObjective, columns: int) -> int:
    dummies, degree = len(objective.linear), objective.degree
    return degree and math.comb(columns - dummies + degree, degree) - 1 + dummies


def require_direct(rows: Data, name: str) -> None:
    """For what needs a factor of X'X or, of rows in memory, of X X'."""
    size = min(rows.shape) if rows.is_local else rows.shape[1]
    require_within_limit("columns of a direct solve", size, name)


def iteration_options(tol: float, max_iter: int) -> LeastSquaresOptions:
    return LeastSquaresOptions(None, min(tol, 1) ** 2, tol <= DEFAULT_TOL, min(max_iter, 2**31 - 1))


USUAL_MAX_ITER = 1000
USUAL_OPTIONS = iteration_options(DEFAULT_TOL, USUAL_MAX_ITER)


def is_proved(objective: LeastSquaresObjective, solution: core.LeastSquaresSolution) -> bool:
    """Direct and unpenalised fits are checked instead, and have no `gap_`."""
    return bool(
        solution.iterations and (objective.ridge or objective.lasso or objective.is_positive)
    )


def warn_if_unfinished(
    solution: core.LeastSquaresSolution, iterations: int = 1, max_iter: int | None = None
) -> None:
    if solution.has_converged:
        return
    gap = f"which leaves a relative gap of {solution.gap:.1e}"
    message = (
        f"The solver did not converge in max_iter={max_iter} iterations, {gap}. Raise it."
        if iterations == max_iter
        else f"The least-squares coefficients cancel more digits than float64 holds, {gap}. "
        "Centre the columns, drop nearly dependent ones and far outliers, or raise the penalty "
        "or tol."
    )
    warnings.warn(message, ConvergenceWarning, stacklevel=3)


class Regressor(MultiOutputMixin, RegressorMixin, Estimator):
    coef_: Array
    intercept_: Any
    fit_intercept: bool
    standardize: bool
    _flattens_one_target = False  # scikit-learn's penalised classes do

    def _read(
        self,
        X: Any,
        y: Any,
        sample_weight: Any,
        coding: Coding | None,
        degree: int,
        groups: Any = None,
    ) -> tuple[Data, LeastSquaresObjective]:
        as_X = design_reader(coding, sample_weight is not None)
        width = int(coding.places()[-1]) if coding else None
        rows = as_data(X, y, sample_weight, as_X, _as_targets, width, groups)
        targets, columns = math.prod(rows.target_shape), rows.shape[1]
        objective = LeastSquaresObjective(
            targets,
            degree,
            self.fit_intercept,
            0.0,
            coding.dummy_columns() if coding else [],
            standardizes=self.standardize,
        )
        require_within_limit(
            "coefficients", targets * columns, "the targets of y by the columns of X"
        )
        if degree > 1:
            # Either number alone is a lower bound, and a cheap one.
            require_within_limit("polynomial terms", max(degree, columns), "degree")
            require_within_limit("polynomial terms", count_terms(objective, columns), "degree")
        return rows, objective

    def _task(self, X: Any, y: Any, sample_weight: Any, is_penalised: Any, degree: int = 1) -> Task:
        self._require_target(y)
        X = framed(X)
        # Under a constraint, a reference level would have to be the lowest.
        keeps_levels = is_penalised or getattr(self, "positive", False)
        coding = find_coding(X, sample_weight, keeps_levels, self.fit_intercept)
        rows, objective = self._read(X, y, sample_weight, coding, degree)
        return Task(rows, objective, column_attributes(X, rows.shape[1], coding))

    def _shaped(self, task: Task, coef: Array, intercept: Array) -> dict[str, Any]:
        """From a row of coefficients a target."""
        shape = task.rows.target_shape
        is_flat = not shape or (shape == (1,) and self._flattens_one_target)
        return task.columns | {
            "coef_": coef[0] if is_flat else coef,
            "intercept_": intercept if shape and self.fit_intercept else intercept[0],
        }

    def _attributes(
        self, task: Task, objective: LeastSquaresObjective, solution: core.LeastSquaresSolution
    ) -> dict[str, Any]:
        coef = solution.coef if objective.degree else solution.coef[:, :0]
        fitted = self._shaped(task, coef, solution.intercept)
        if is_proved(objective, solution):
            fitted["gap_"] = solution.gap
        if objective.degree > 1:
            if not (np.isfinite(coef).all() and np.isfinite(solution.intercept).all()):
                warnings.warn(
                    "In the units of X, coef_ or intercept_ overflows float64. predict does not "
                    "need them; to read them, centre and rescale X.",
                    RuntimeWarning,
                    stacklevel=3,
                )
            fitted["_basis"] = solution.basis | {
                "coef": solution.basis_coef,
                "intercept": solution.basis_intercept,
                "digits": solution.digits,
                "spreads": solution.spreads,
                "stands_for": copy.deepcopy((fitted["coef_"], fitted["intercept_"])),
            }
        return fitted

    def _coefficients(self) -> Array:
        return as_numbers(self.coef_, "coef_")

    def predict(self, X: Any) -> Array:
        """The fitted values, shaped like the y of the fit."""
        X, coef = self._design(X), self._coefficients()
        return scores(X, coef, as_intercepts(self.intercept_, coef), is_flat=coef.ndim == 1)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """R^2; for several targets, its mean."""
        return r_squared(self, X, y, sample_weight)

    def _counterpart(self) -> tuple[str, dict[str, Any]]:
        """The name of scikit-learn's class for the fitted objective, and its arguments."""
        raise NotImplementedError

    def _exported(self, coef: Array, intercept: Any, numbers: Any = None) -> Any:
        from ._export import exported, regressor

        name, parameters = self._counterpart()
        parameters["fit_intercept"] = self.fit_intercept
        return exported(
            lambda weights: regressor(weights, copy.copy(intercept), name, parameters),
            coef,
            vars(self).get("feature_names_in_"),
            self._fitted_coding(),
            numbers,
        )

    def to_sklearn(self) -> Any:
        """A fitted estimator or pipeline of scikit-learn's own classes that predicts the same."""
        self._require_fitted()
        return self._exported(self._coefficients(), self.intercept_)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags
