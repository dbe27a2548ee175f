"""ElasticNet and Lasso."""

from typing import Any, Self

import numpy as np
from sklearn.utils.metadata_routing import UNUSED

from .._core import core
from .._core.records import LeastSquaresObjective
from .._data.data import explaining_not_finite
from .._data.values import Array
from ..prediction import as_intercepts
from ._parameters import BOOLEAN, NOT_NEGATIVE, SHARE, Rule, Rules, integer, one_of
from ._regressor import REGRESSOR_RULES, Regressor, Task, iteration_options, warn_if_unfinished

RULES = {
    **REGRESSOR_RULES,
    "precompute": Rule(
        lambda value: (
            value == "auto"
            if isinstance(value, str)
            else BOOLEAN.accepts(value) or np.ndim(value) == 2
        ),
        "True, False, 'auto' or a matrix",
    ),
    "max_iter": integer(1),
    "copy_X": BOOLEAN,
    "tol": NOT_NEGATIVE,
    "positive": BOOLEAN,
    "selection": one_of("cyclic", "random"),
}
_RULES = Rules(**RULES, alpha=NOT_NEGATIVE, l1_ratio=SHARE, warm_start=BOOLEAN)


class ElasticNetBase(Regressor):
    positive: bool
    tol: float
    max_iter: int
    _flattens_one_target = True

    def _objective(self, task: Task, alpha: float, l1_ratio: float) -> LeastSquaresObjective:
        return task.objective._replace(
            ridge=alpha * (1 - l1_ratio),
            lasso=alpha * l1_ratio,
            is_positive=self.positive,
            is_per_weight=True,
        )

    def _solve(
        self,
        task: Task,
        objective: LeastSquaresObjective,
        start: Array | None = None,
        digest: core.Digest | None = None,
    ) -> tuple[dict[str, Any], core.LeastSquaresSolution]:
        fitter = core.LeastSquaresFitter(task.rows)
        options = iteration_options(self.tol, self.max_iter)._replace(start=start)
        with explaining_not_finite(task.rows):
            solution = fitter.fit(objective, options, digest)
        targets = objective.targets
        iterations, excesses = (
            (solution.iterations, solution.excesses)
            if solution.iterations
            else ([1] * targets, np.zeros(targets))
        )
        return self._attributes(task, objective, solution) | {
            "dual_gap_": excesses if targets > 1 else float(excesses[0]),
            "n_iter_": iterations if targets > 1 else iterations[0],
            "n_passes_": fitter.passes,
        }, solution

    def _counterpart_at(self, alpha: float, l1_ratio: float) -> tuple[str, dict[str, Any]]:
        parameters = {"alpha": alpha, "positive": self.positive}
        return (
            ("Lasso", parameters)
            if l1_ratio == 1
            else ("ElasticNet", parameters | {"l1_ratio": l1_ratio})
        )


class ElasticNet(ElasticNetBase):
    """Least squares with L1 and L2 penalties, and the arguments of scikit-learn's class.

    It minimises, for each target,

        mean of (y - X w - b)^2 / 2  +  alpha * (l1_ratio * |w|_1 + (1 - l1_ratio) * |w|^2 / 2)

    Parameters
    ----------
    alpha : float
    l1_ratio : float
        0 for an L2 penalty, 1 for L1.
    fit_intercept, warm_start : bool
    positive : bool
        Keep every coefficient at 0 or above.
    standardize : bool
        Penalise as if the columns had unit variance. `coef_` stays in their own units.
    tol : float
        The fit proves a relative gap of at most max(tol^2, 1e-13), or warns.
    max_iter : int
        An iteration is four steps of proximal Newton.
    precompute, copy_X, random_state, selection
        Accepted; they cannot change the optimum.

    Attributes
    ----------
    coef_, sparse_coef_, intercept_, n_iter_, n_features_in_, feature_names_in_
        As in scikit-learn, always in float64.
    gap_, dual_gap_
        Proven upper bounds: on (f - f*) / f for the worst target, and on f - f* for each.
        `alpha=0` is plain least squares, which has no `gap_`.
    n_passes_ : float
        How many times X was read; on Dask arrays, the rounds.
    """

    __module__ = "vorofit"
    __metadata_request__fit = {"check_input": UNUSED}  # noqa: RUF012

    def __init__(
        self,
        alpha: float = 1.0,
        *,
        l1_ratio: float = 0.5,
        fit_intercept: bool = True,
        precompute: Any = False,
        max_iter: int = 1000,
        copy_X: bool = True,
        tol: float = 1e-4,
        warm_start: bool = False,
        positive: bool = False,
        random_state: Any = None,
        selection: str = "cyclic",
        standardize: bool = False,
    ) -> None:
        self.alpha = alpha
        self.l1_ratio = l1_ratio
        self.fit_intercept = fit_intercept
        self.precompute = precompute
        self.max_iter = max_iter
        self.copy_X = copy_X
        self.tol = tol
        self.warm_start = warm_start
        self.positive = positive
        self.random_state = random_state
        self.selection = selection
        self.standardize = standardize

    def _counterpart(self) -> tuple[str, dict[str, Any]]:
        return self._counterpart_at(self.alpha, self.l1_ratio)

    def _start(self, task: Task) -> Array | None:
        """The last fit, if it is wanted and has the right shape."""
        if not (self.warm_start and hasattr(self, "coef_")):
            return None
        coef = np.atleast_2d(self._coefficients())
        if coef.shape != (task.objective.targets, task.rows.shape[1]):
            return None
        return np.vstack([coef.T, as_intercepts(vars(self).get("intercept_", 0.0), coef)])

    def fit(self, X: Any, y: Any, sample_weight: Any = None, check_input: bool = True) -> Self:
        """Fit to an array, a frame, sparse or Dask data. The input is always checked."""
        _RULES.check(self)
        task = self._task(X, y, sample_weight, self.alpha > 0)
        fitted, solution = self._solve(
            task, self._objective(task, self.alpha, self.l1_ratio), self._start(task)
        )
        warn_if_unfinished(solution, max(solution.iterations, default=0), self.max_iter)
        self._adopt(fitted)
        return self

    @property
    def sparse_coef_(self) -> Any:
        """`coef_` as a sparse array with a row a target."""
        from scipy.sparse import csr_array

        return csr_array(np.atleast_2d(self.coef_))


class Lasso(ElasticNet):
    """`ElasticNet` with an L1 penalty alone: mean of (y - X w - b)^2 / 2 + alpha * |w|_1.

    Parameters
    ----------
    alpha, fit_intercept, positive, standardize, tol, max_iter, warm_start
        As in `ElasticNet`.
    precompute, copy_X, random_state, selection
        Accepted; they cannot change the optimum.

    Attributes
    ----------
    coef_, sparse_coef_, intercept_, n_iter_, n_features_in_, feature_names_in_
        As in scikit-learn, always in float64.
    gap_, dual_gap_, n_passes_
        As in `ElasticNet`.
    """

    __module__ = "vorofit"

    def __init__(
        self,
        alpha: float = 1.0,
        *,
        fit_intercept: bool = True,
        precompute: Any = False,
        copy_X: bool = True,
        max_iter: int = 1000,
        tol: float = 1e-4,
        warm_start: bool = False,
        positive: bool = False,
        random_state: Any = None,
        selection: str = "cyclic",
        standardize: bool = False,
    ) -> None:
        super().__init__(
            alpha,
            l1_ratio=1.0,
            fit_intercept=fit_intercept,
            precompute=precompute,
            max_iter=max_iter,
            copy_X=copy_X,
            tol=tol,
            warm_start=warm_start,
            positive=positive,
            random_state=random_state,
            selection=selection,
            standardize=standardize,
        )
