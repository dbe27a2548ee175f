"""RidgeCV."""

import warnings
from functools import partial
from typing import Any, Self

import numpy as np
from sklearn import get_config
from sklearn.exceptions import UndefinedMetricWarning
from sklearn.metrics import get_scorer

from .._core import core
from .._data.values import Array
from ._fold_scores import Targets, fold_scores, on_its_scores, taken_by
from ._folds import CV, Folds, routed, router
from ._leave_one_out import LeaveOneOut
from ._parameters import (
    BOOLEAN,
    NOT_NEGATIVE,
    POSITIVE,
    SCORING,
    Rules,
    as_grid,
    one_of,
)
from ._regressor import REGRESSOR_RULES, USUAL_OPTIONS, Task, warn_if_unfinished
from ._ridge import Ridge, RidgeBase
from ._scores import explained_shares
from ._search import FoldSearch

_RULES = Rules(
    **REGRESSOR_RULES,
    scoring=SCORING,
    cv=CV,
    gcv_mode=one_of("auto", "svd", "eigen").or_none(),
    store_cv_results=BOOLEAN,
    alpha_per_target=BOOLEAN,
)
# The scores that a fold's sums of squares give, for each alpha and target.
_FROM_SQUARES = {
    "r2": lambda trial: explained_shares(trial.errors, trial.spreads),
    "neg_mean_squared_error": lambda trial: -trial.errors / trial.weight,
    "neg_root_mean_squared_error": lambda trial: -np.sqrt(trial.errors / trial.weight),
}


def _model(theta: Array, alpha: float, is_flat: bool) -> Ridge:
    """`theta` has a row a target, with the intercept last."""
    model = Ridge(alpha)
    model.coef_, model.intercept_ = theta[0, :-1] if is_flat else theta[:, :-1], theta[:, -1]
    model.n_features_in_ = theta.shape[1] - 1
    return model


class RidgeCV(RidgeBase):
    """`Ridge` with alpha chosen by exact leave-one-out, or by folds.

    Parameters
    ----------
    alphas : sequence of floats
    cv : None, int, splitter, or pairs of indices
        None is leave-one-out.
    scoring : name, function or None
        None is minus the mean squared error for leave-one-out, and R^2 for folds.
    store_cv_results, alpha_per_target : bool
        For leave-one-out: keep each row's result; choose for each target apart.
    standardize : bool
        Penalise as if the columns had unit variance. Each training fold has its own scales;
        leave-one-out keeps those of all rows.
    fit_intercept : bool
    gcv_mode
        Accepted; the method is chosen from the shape.

    Attributes
    ----------
    alpha_, best_score_
        The choice, and its score.
    scores_ : array
        The score of each alpha; with `alpha_per_target`, a row an alpha.
    cv_results_ : array of shape (m, alphas) or (m, targets, alphas)
        Each row's weighted squared error or, given `scoring`, its prediction.
    coef_, intercept_, solver_, gap_, n_iter_, n_passes_, n_features_in_, feature_names_in_
        As in `Ridge`, of the fit to all rows.
    """

    __module__ = "vorofit"

    def __init__(
        self,
        alphas: Any = (0.1, 1.0, 10.0),
        *,
        fit_intercept: bool = True,
        scoring: Any = None,
        cv: Any = None,
        gcv_mode: str | None = None,
        store_cv_results: bool = False,
        alpha_per_target: bool = False,
        standardize: bool = False,
    ) -> None:
        self.alphas = alphas
        self.fit_intercept = fit_intercept
        self.scoring = scoring
        self.cv = cv
        self.gcv_mode = gcv_mode
        self.store_cv_results = store_cv_results
        self.alpha_per_target = alpha_per_target
        self.standardize = standardize

    def _counterpart(self) -> tuple[str, dict[str, Any]]:
        return "Ridge", {"alpha": vars(self)["alpha_"]}

    def _score_predictions(self, predictions: Array, y: Array, parameters: dict[str, Any]) -> Any:
        """Both have a column a target."""
        if not np.isfinite(predictions).all():
            return np.full(y.shape[1], -np.inf) if self.alpha_per_target else -np.inf
        scorer = get_scorer(self.scoring)

        def score(columns: Any) -> float:
            own = y[:, columns]
            identity = on_its_scores(_model(np.zeros((own.size // len(y), 2)), 1.0, own.ndim == 1))
            return scorer(identity, predictions[:, columns].reshape(len(y), -1), own, **parameters)

        if self.alpha_per_target:
            return [score(target) for target in range(y.shape[1])]
        return score(slice(None) if y.shape[1] > 1 else 0)

    def _leave_one_out(
        self, task: Task, alphas: Array, parameters: dict[str, Any]
    ) -> tuple[LeaveOneOut, dict[str, Any]]:
        by_row = self.store_cv_results or self.scoring is not None
        leave_out = partial(LeaveOneOut, task.rows, task.objective, np.ones(1, int), alphas, by_row)
        targets, search = Targets.beside(task.rows, leave_out) if by_row else (None, leave_out())
        scores = -search.squares[0] / task.rows.shape[0]
        found: dict[str, Any] = {
            "scores_": scores if self.alpha_per_target else scores.mean(axis=1)
        }
        if targets is None:
            return search, found
        y, weights = targets
        residuals = search.residuals[0].T  # (row, target, alpha)
        y = y.reshape(len(y), -1)
        if self.scoring is None:
            results = residuals**2 * (1 if weights is None else weights[:, None, None])
        else:
            results = y[..., None] + residuals
            found["scores_"] = np.array(
                [
                    self._score_predictions(each, y, parameters)
                    for each in np.moveaxis(results, 2, 0)
                ]
            )
        if self.store_cv_results:
            found["cv_results_"] = results if task.rows.target_shape else results[:, 0]
        return search, found

    def _in_folds(
        self, task: Task, alphas: Array, for_splitter: Any, for_scorer: Any
    ) -> tuple[FoldSearch, dict[str, Any]]:
        rows, scoring = task.rows, self.scoring or "r2"
        folds = Folds.of(self.cv, rows, for_splitter)
        order = np.argsort(-alphas)
        candidates = np.column_stack([np.ones(len(alphas)), alphas[order], np.zeros(len(alphas))])
        is_summed = (
            scoring in _FROM_SQUARES
            and set(for_scorer) <= {"sample_weight"}
            and (self.scoring is None or not get_config()["enable_metadata_routing"])
        )
        start = partial(
            FoldSearch, rows, task.objective._replace(ridge=alphas.max()), folds, len(alphas)
        )
        targets, search = (None, start()) if is_summed else Targets.beside(rows, start)
        trials = search.run(task.objective, candidates, USUAL_OPTIONS, not is_summed)
        if targets is None:
            by_fold = [_FROM_SQUARES[scoring](trial).mean(axis=1) for trial in trials]
            if scoring == "r2" and not any(trial.spreads.any() for trial in trials):
                message = (
                    "y is constant in every test fold, so R^2 cannot choose; give another scoring"
                )
                warnings.warn(message, UndefinedMetricWarning, stacklevel=3)
        else:
            tested = []
            if "sample_weight" in for_scorer and targets.weights is not None:
                for_scorer = for_scorer | {"sample_weight": targets.weights}
            for trial, (_, test) in zip(trials, folds.splits, strict=True):
                models = [
                    _model(trial.theta(at), alpha, task.objective.targets == 1)
                    for at, alpha in enumerate(alphas[order])
                ]
                tested.append((models, folds.rows(test)))
            by_fold = fold_scores(scoring, tested, rows, targets, for_scorer)
        return search, {"scores_": np.mean(by_fold, axis=0)[np.argsort(order)]}

    def fit(self, X: Any, y: Any, sample_weight: Any = None, **params: Any) -> Self:
        """Fit to an array, a frame, sparse or Dask data. `params` go to the splitter and scorer."""
        _RULES.check(self)
        alphas = as_grid(self.alphas, "alphas", POSITIVE if self.cv is None else NOT_NEGATIVE)
        for name in ("store_cv_results", "alpha_per_target"):
            if self.cv is not None and getattr(self, name):
                raise ValueError(f"cv!=None and {name}=True are incompatible")
        if getattr(get_scorer(self.scoring), "_response_method", "predict") != "predict":
            raise ValueError(f"scoring={self.scoring!r} is for classifiers")
        task = self._task(X, y, sample_weight, alphas.any())
        for_splitter, for_scorer = routed(self, "fit", sample_weight, params)
        for_scorer = taken_by(self.scoring or "r2", for_scorer)
        search: LeaveOneOut | FoldSearch
        if self.cv is None:
            search, found = self._leave_one_out(task, alphas, for_scorer)
            fitter = search.fitter
        else:
            search, found = self._in_folds(task, alphas, for_splitter, for_scorer)
            fitter = core.LeastSquaresFitter(task.rows)
        if task.objective.targets == 1:
            found["scores_"] = found["scores_"].reshape(-1)
        scores = np.nan_to_num(found["scores_"], nan=-np.inf, neginf=-np.inf)
        found |= {"alpha_": alphas[scores.argmax(axis=0)], "best_score_": scores.max(axis=0)}
        fitted, solutions = self._fit_alphas(
            task, np.ravel(found["alpha_"]), USUAL_OPTIONS, fitter, search.digest
        )
        for solution in solutions:
            warn_if_unfinished(solution)
        fitted["n_passes_"] += task.rows.is_local * search.passes
        self._adopt(fitted | found)
        return self

    def get_metadata_routing(self) -> Any:
        """Where `fit` sends its extra arguments."""
        return router(self, get_scorer(self.scoring))
