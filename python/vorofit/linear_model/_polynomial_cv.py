"""PolynomialRegressionCV."""

from typing import Any, Self

import numpy as np

from .._core import core
from .._data.data import explaining_not_finite
from .._data.limits import require_within_limit
from ._folds import CV, Folds, routed, router
from ._leave_one_out import LeaveOneOut
from ._parameters import Rules, as_grid, number
from ._polynomial import Polynomial
from ._regressor import REGRESSOR_RULES, USUAL_OPTIONS, warn_if_unfinished
from ._search import FoldSearch
from ._summaries import SummarisedRegressor, fit_facts

_RULES = Rules(**REGRESSOR_RULES, cv=CV)
_DEGREE = number(lambda value: value >= 0 and value % 1 == 0, "that is whole and at least 0")
# Errors differ by no more than rounding within these shares: of the least, and of the mean of y^2.
_TIED_SHARE, _EXACT_SHARE = 1e-10, 1e-26


class PolynomialRegressionCV(Polynomial, SummarisedRegressor):
    """`PolynomialRegression` with the degree and ridge whose mean squared test error is least.

    Of candidates that rounding cannot tell apart, it takes the lowest degree and the largest ridge.

    Parameters
    ----------
    degrees : sequence of ints
        0 is the mean.
    ridges : sequence of floats
    cv : None, int, splitter, or pairs of indices
        None is exact leave-one-out. An int gives consecutive folds, so shuffle sorted rows.
    fit_intercept : bool
    standardize : bool
        Apply the ridge as if each monomial had unit variance. Each training fold has its own
        scales; leave-one-out keeps those of all rows.

    Attributes
    ----------
    degree_, ridge_, best_score_
        The choice, and its score.
    scores_ : array of shape (degrees, ridges)
        Minus the mean squared test error, as the mean over folds and targets. A degree that has
        clearly lost scores -inf if its exact score would take long.
    degrees_, ridges_ : arrays
        The labels of that table.
    coef_, intercept_, rank_, n_passes_, n_features_in_, feature_names_in_
        As in `PolynomialRegression`, of the fit to all rows.
    """

    __module__ = "vorofit"

    def __init__(
        self,
        degrees: Any = tuple(range(1, 11)),
        ridges: Any = (0,),
        cv: Any = None,
        *,
        fit_intercept: bool = True,
        standardize: bool = False,
    ) -> None:
        self.degrees = degrees
        self.ridges = ridges
        self.cv = cv
        self.fit_intercept = fit_intercept
        self.standardize = standardize

    def _counterpart(self) -> tuple[str, dict[str, Any]]:
        ridge = vars(self)["ridge_"]
        return ("Ridge", {"alpha": ridge}) if ridge else ("LinearRegression", {})

    def fit(self, X: Any, y: Any, sample_weight: Any = None, **params: Any) -> Self:
        """Fit to an array, a frame, sparse or Dask data. `params` go to the splitter."""
        _RULES.check(self)
        degrees, ridges = as_grid(self.degrees, "degrees", _DEGREE), as_grid(self.ridges, "ridges")
        require_within_limit("polynomial terms", highest := int(degrees.max()), "degrees")
        degrees = degrees.astype(int)
        task = self._task(X, y, sample_weight, ridges.any(), highest)
        rows, objective = task.rows, task.objective
        for_splitter, _ = routed(self, "fit", sample_weight, params)
        search: LeaveOneOut | FoldSearch
        if self.cv is None:
            search = LeaveOneOut(rows, objective, degrees, ridges)
            errors, fitter = search.squares.mean(axis=2), search.fitter
        else:
            folds = Folds.of(self.cv, rows, for_splitter)
            search = FoldSearch(
                rows, objective._replace(ridge=ridges.max()), folds, len(degrees) * len(ridges)
            )
            errors = search.polynomial_errors(objective, degrees, ridges)
            fitter = core.LeastSquaresFitter(rows)
        weight, mean_square = core.target_size(search.digest or rows)
        errors = np.nan_to_num(
            errors / (weight if self.cv is None else 1), nan=np.inf, posinf=np.inf
        )
        tied = np.argwhere(errors <= errors.min() * (1 + _TIED_SHARE) + _EXACT_SHARE * mean_square)
        best = tuple(min(tied, key=lambda at: (degrees[at[0]], -ridges[at[1]])))
        degree, ridge, digest = int(degrees[best[0]]), float(ridges[best[1]]), search.digest
        passes = rows.is_local * search.passes
        if objective.linear and ridges.any() and not ridge:  # such a fit has reference levels
            task, digest, passes = (
                self._task(X, y, sample_weight, False, degree),
                None,
                passes + fitter.passes,
            )
            fitter = core.LeastSquaresFitter(task.rows)
        objective = task.objective._replace(degree=degree, ridge=ridge)
        with explaining_not_finite(rows):
            solution = fitter.fit(objective, USUAL_OPTIONS, digest)
        warn_if_unfinished(solution)
        self._adopt(
            self._attributes(task, objective, solution)
            | fit_facts(rows.shape[0], weight, sample_weight, ridge)
            | {"degree_": degree, "ridge_": ridge, "best_score_": -float(errors[best])}
            | {"degrees_": degrees, "ridges_": ridges, "scores_": -errors}
            | {
                "rank_": solution.rank if solution.rank >= 0 else None,
                "n_passes_": passes + fitter.passes,
            }
        )
        return self

    def get_metadata_routing(self) -> Any:
        """Where `fit` sends its extra arguments."""
        return router(self)
