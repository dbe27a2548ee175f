"""Ridge."""

from typing import Any, Self

import numpy as np

from .._core import core
from .._core.records import LeastSquaresOptions
from .._data.data import explaining_not_finite, with_targets
from .._data.values import Array
from ._parameters import BOOLEAN, NOT_NEGATIVE, Rules, as_grid, integer, one_of
from ._regressor import (
    REGRESSOR_RULES,
    USUAL_MAX_ITER,
    Regressor,
    Task,
    is_proved,
    iteration_options,
    warn_if_unfinished,
)

_RULES = Rules(
    **REGRESSOR_RULES,
    copy_X=BOOLEAN,
    max_iter=integer(1).or_none(),
    tol=NOT_NEGATIVE,
    solver=one_of("auto", "svd", "cholesky", "lsqr", "sparse_cg", "sag", "saga", "lbfgs"),
    positive=BOOLEAN,
)


class RidgeBase(Regressor):
    _flattens_one_target = True

    def _fit_alphas(
        self,
        task: Task,
        alphas: Array,
        options: LeastSquaresOptions,
        fitter: core.LeastSquaresFitter,
        digest: core.Digest | None = None,
    ) -> tuple[dict[str, Any], list[core.LeastSquaresSolution]]:
        """For one alpha, or one a target. The fitter and the digest are of all targets."""
        distinct, rows = np.unique(alphas), task.rows
        coef, intercept = (
            np.empty((task.objective.targets, rows.shape[1])),
            np.empty(task.objective.targets),
        )
        fitted: dict[str, Any] = {"n_passes_": 0.0, "n_iter_": np.ones(len(coef), np.int32)}
        solutions = []
        for alpha in distinct:
            own = np.flatnonzero(np.broadcast_to(alphas, len(coef)) == alpha)
            objective = task.objective._replace(ridge=alpha)
            if len(distinct) > 1 and (rows.is_local or digest is None):
                objective, digest = objective._replace(targets=len(own)), None
                fitted["n_passes_"] += rows.is_local * fitter.passes
                fitter = core.LeastSquaresFitter(with_targets(rows, own))
            with explaining_not_finite(rows):
                solutions.append(solution := fitter.fit(objective, options, digest))
            lines = own if objective.targets > len(own) else slice(None)
            coef[own], intercept[own] = solution.coef[lines], solution.intercept[lines]
            fitted["solver_"] = solution.method
            if solution.iterations:
                fitted["n_iter_"][own] = np.array(solution.iterations)[lines]
            if is_proved(objective, solution):
                fitted["gap_"] = max(fitted.get("gap_", 0), solution.gap)
        fitted["n_passes_"] += fitter.passes
        return fitted | self._shaped(task, coef, intercept), solutions


class Ridge(RidgeBase):
    """Least squares with an L2 penalty, and the arguments of scikit-learn's class.

    It minimises sum(weight * (y - X w - b)^2) + alpha * |w|^2.

    Parameters
    ----------
    alpha : float, or one for each target
    fit_intercept : bool
    positive : bool
        Keep every coefficient at 0 or above.
    standardize : bool
        Penalise as if the columns had unit variance. `coef_` stays in their own units.
    tol, max_iter
        With `positive`, and on large sparse data, the fit iterates until it proves a relative gap
        of max(tol^2, 1e-13). Other fits are direct, and right to their last digits.
    solver, copy_X, random_state
        Accepted; they cannot change the optimum.

    Attributes
    ----------
    coef_, intercept_, n_features_in_, feature_names_in_
        As in scikit-learn, always in float64.
    solver_ : "direct", "conjugate-gradients", "newton" or "proximal-newton"
    n_iter_ : array with an entry a target; 1 for a direct fit
    gap_ : float
        Of a penalised fit that iterates: a proven upper bound on (f - f*) / f.
    n_passes_ : float
        How many times X was read; on Dask arrays, the rounds.
    """

    __module__ = "vorofit"

    def __init__(
        self,
        alpha: Any = 1.0,
        *,
        fit_intercept: bool = True,
        copy_X: bool = True,
        max_iter: int | None = None,
        tol: float = 1e-4,
        solver: str = "auto",
        positive: bool = False,
        random_state: Any = None,
        standardize: bool = False,
    ) -> None:
        self.alpha = alpha
        self.fit_intercept = fit_intercept
        self.copy_X = copy_X
        self.max_iter = max_iter
        self.tol = tol
        self.solver = solver
        self.positive = positive
        self.random_state = random_state
        self.standardize = standardize

    def _counterpart(self) -> tuple[str, dict[str, Any]]:
        return "Ridge", {"alpha": self.alpha, "positive": self.positive}

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit to an array, a frame, sparse or Dask data; y has shape (m,) or (m, targets)."""
        _RULES.check(self)
        alphas, max_iter = as_grid(self.alpha, "alpha"), self.max_iter or USUAL_MAX_ITER
        task = self._task(X, y, sample_weight, alphas.any())
        if len(alphas) not in (1, task.objective.targets):
            raise ValueError(
                f"alpha has {len(alphas)} entries, but y has {task.objective.targets} targets"
            )
        task = task._replace(objective=task.objective._replace(is_positive=self.positive))
        fitted, solutions = self._fit_alphas(
            task, alphas, iteration_options(self.tol, max_iter), core.LeastSquaresFitter(task.rows)
        )
        for solution in solutions:
            warn_if_unfinished(solution, max(solution.iterations, default=0), max_iter)
        self._adopt(fitted)
        return self
