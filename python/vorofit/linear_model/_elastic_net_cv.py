"""ElasticNetCV and LassoCV."""

import warnings
from numbers import Integral
from typing import Any, Self

import numpy as np
from sklearn.exceptions import DataConversionWarning

from .._core import core
from .._data.data import explaining_not_finite
from .._data.limits import require_within_limit
from .._data.values import Array
from .._progress import progress_bar
from ._elastic_net import RULES, ElasticNetBase
from ._folds import CV, Folds, routed, router
from ._parameters import N_JOBS, POSITIVE, SHARE, Rules, as_grid, given_or, integer
from ._regressor import Task, iteration_options, warn_if_unfinished
from ._search import FoldSearch

_RULES = Rules(
    **RULES, eps=POSITIVE, n_alphas=integer(1).or_unset(), cv=CV, verbose=integer(0), n_jobs=N_JOBS
)
_USUAL_ALPHAS = 100


class ElasticNetCV(ElasticNetBase):
    """`ElasticNet` with alpha and l1_ratio chosen by cross-validation, for one target.

    Tall data is read once, whatever the number of folds and alphas.

    Parameters
    ----------
    l1_ratio : float, or several
    alphas : int, or the alphas themselves
        So many, evenly spaced in their logarithms, from the least at which every coefficient is 0
        down to `eps` times that.
    eps : float
    n_alphas : int
        The older spelling of a number of `alphas`.
    cv : int, splitter, or pairs of indices
        None is five consecutive folds.
    standardize : bool
        Penalise as if the columns had unit variance, in each training fold by its own rows.
    verbose : int
        Shows a progress bar.
    fit_intercept, positive, tol, max_iter, precompute, copy_X, n_jobs, random_state, selection
        As in `ElasticNet`.

    Attributes
    ----------
    alpha_, l1_ratio_, alphas_
        The choice, and the alphas that were tried, largest first.
    mse_path_ : array
        Mean squared test errors, by l1_ratio, alpha and fold, without axes of length 1.
    coef_, intercept_, gap_, dual_gap_, n_iter_, n_passes_, n_features_in_, feature_names_in_
        As in `ElasticNet`, of the fit to all rows.
    """

    __module__ = "vorofit"

    def __init__(
        self,
        *,
        l1_ratio: Any = 0.5,
        eps: float = 1e-3,
        alphas: Any = _USUAL_ALPHAS,
        n_alphas: int | str = "deprecated",
        fit_intercept: bool = True,
        precompute: Any = "auto",
        max_iter: int = 1000,
        tol: float = 1e-4,
        cv: Any = None,
        copy_X: bool = True,
        verbose: int = 0,
        n_jobs: int | None = None,
        positive: bool = False,
        random_state: Any = None,
        selection: str = "cyclic",
        standardize: bool = False,
    ) -> None:
        self.l1_ratio = l1_ratio
        self.eps = eps
        self.alphas = alphas
        self.n_alphas = n_alphas
        self.fit_intercept = fit_intercept
        self.precompute = precompute
        self.max_iter = max_iter
        self.tol = tol
        self.cv = cv
        self.copy_X = copy_X
        self.verbose = verbose
        self.n_jobs = n_jobs
        self.positive = positive
        self.random_state = random_state
        self.selection = selection
        self.standardize = standardize

    def _counterpart(self) -> tuple[str, dict[str, Any]]:
        return self._counterpart_at(vars(self)["alpha_"], vars(self)["l1_ratio_"])

    def _given_alphas(self, ratios: Array) -> Array | int:
        """Decreasing, or their number."""
        is_unset = self.alphas is None or (isinstance(self.alphas, str) and self.alphas == "warn")
        if not (is_unset or isinstance(self.alphas, Integral)):
            return np.sort(as_grid(self.alphas, "alphas"))[::-1]
        count = int(given_or(self.n_alphas, _USUAL_ALPHAS if is_unset else self.alphas))
        if count < 1:
            raise ValueError(f"alphas must be a positive count or a list of numbers, got {count}")
        if not ratios.all():
            raise ValueError(
                "l1_ratio=0 has no largest alpha to start a grid from; give alphas as a list"
            )
        require_within_limit("values of a grid", count, "alphas")
        return count

    def _grids(self, search: FoldSearch, task: Task, count: int, ratios: Array) -> Array:
        with explaining_not_finite(task.rows):
            largest = core.largest_lasso(search.digest or task.rows, self._objective(task, 1, 1))
        if largest == 0:  # any alpha will do
            return np.full((len(ratios), count), np.finfo(float).resolution)
        return np.sort(np.outer(largest / ratios, np.geomspace(1, self.eps, count)))[:, ::-1]

    def _one_target(self, task: Task) -> Task:
        if task.objective.targets > 1:
            raise ValueError(
                f"y has {task.objective.targets} targets, but {type(self).__name__} takes one"
            )
        if task.rows.target_shape:
            message = "A column-vector y was passed when a 1d array was expected. Use y.ravel()."
            warnings.warn(message, DataConversionWarning, stacklevel=3)
            task.rows.target_shape = ()
        return task

    def fit(self, X: Any, y: Any, sample_weight: Any = None, **params: Any) -> Self:
        """Fit to an array, a frame, sparse or Dask data. `params` go to the splitter."""
        _RULES.check(self)
        ratios = as_grid(self.l1_ratio, "l1_ratio", SHARE)
        given = self._given_alphas(ratios)
        task = self._one_target(self._task(X, y, sample_weight, bool(np.any(given))))
        folds = Folds.of(self.cv, task.rows, routed(self, "fit", sample_weight, params)[0])
        count = given if isinstance(given, int) else len(given)
        search = FoldSearch(
            task.rows, self._objective(task, 1, ratios.max()), folds, count * len(ratios)
        )
        grids = (
            self._grids(search, task, count, ratios)
            if isinstance(given, int)
            else np.tile(given, (len(ratios), 1))
        )
        errors = np.empty((*grids.shape, len(folds.splits)))
        with progress_bar(self.verbose, "cross-validation", len(ratios)) as report:
            for ratio, alphas, own in zip(ratios, grids, errors, strict=True):
                candidates = np.column_stack([np.ones(count), alphas * (1 - ratio), alphas * ratio])
                options = iteration_options(self.tol, self.max_iter)._replace(polishes=False)
                trials = search.run(self._objective(task, alphas[0], ratio), candidates, options)
                own[:] = np.hstack([trial.errors / trial.weight for trial in trials])
                if report:
                    report()
        best = np.unravel_index(errors.mean(axis=2).argmin(), grids.shape)
        alpha, l1_ratio = float(grids[best]), float(ratios[best[0]])
        fitted, solution = self._solve(
            task, self._objective(task, alpha, l1_ratio), digest=search.digest
        )
        warn_if_unfinished(solution, fitted["n_iter_"], self.max_iter)
        fitted["n_passes_"] += task.rows.is_local * search.passes
        fitted |= {"alpha_": alpha, "l1_ratio_": l1_ratio, "mse_path_": errors.squeeze()}
        fitted["alphas_"] = (
            grids if isinstance(given, int) and len(ratios) > 1 else grids[0]
        ).copy()
        self._adopt(fitted)
        return self

    def get_metadata_routing(self) -> Any:
        """Where `fit` sends its extra arguments."""
        return router(self)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = False
        return tags


class LassoCV(ElasticNetCV):
    """`ElasticNetCV` with an L1 penalty alone.

    Parameters
    ----------
    alphas, eps, n_alphas, cv, standardize, verbose, fit_intercept, positive, tol, max_iter
        As in `ElasticNetCV`.
    precompute, copy_X, n_jobs, random_state, selection
        Accepted; they cannot change the optimum.

    Attributes
    ----------
    alpha_, alphas_
        The choice, and the alphas that were tried, largest first.
    l1_ratio_ : float
        Always 1.
    mse_path_ : array of shape (alphas, folds)
        Mean squared test errors.
    coef_, intercept_, gap_, dual_gap_, n_iter_, n_passes_, n_features_in_, feature_names_in_
        As in `Lasso`, of the fit to all rows.
    """

    __module__ = "vorofit"

    def __init__(
        self,
        *,
        eps: float = 1e-3,
        alphas: Any = _USUAL_ALPHAS,
        n_alphas: int | str = "deprecated",
        fit_intercept: bool = True,
        precompute: Any = "auto",
        max_iter: int = 1000,
        tol: float = 1e-4,
        copy_X: bool = True,
        cv: Any = None,
        verbose: int = False,
        n_jobs: int | None = None,
        positive: bool = False,
        random_state: Any = None,
        selection: str = "cyclic",
        standardize: bool = False,
    ) -> None:
        super().__init__(
            l1_ratio=1.0,
            eps=eps,
            alphas=alphas,
            n_alphas=n_alphas,
            fit_intercept=fit_intercept,
            precompute=precompute,
            max_iter=max_iter,
            tol=tol,
            cv=cv,
            copy_X=copy_X,
            verbose=verbose,
            n_jobs=n_jobs,
            positive=positive,
            random_state=random_state,
            selection=selection,
            standardize=standardize,
        )
