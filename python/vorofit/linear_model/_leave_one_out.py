"""Exact leave-one-out for many degrees and ridges."""

import math
from collections.abc import Sequence
from functools import partial
from itertools import batched

import numpy as np

from .._core import core
from .._core.records import LeastSquaresObjective
from .._data.data import Data, LocalData, explaining_not_finite
from .._data.limits import LIMITS, require_within_limit
from .._data.values import Array
from ..prediction import scores
from ._fold_scores import in_place
from ._folds import Folds
from ._regressor import USUAL_OPTIONS, count_terms, require_direct
from ._search import FoldSearch, digests, warn_of_candidates

_ROWS_REFITTED_AT_ONCE = 8
_REFITS = "fits without a row that decides a coefficient almost alone"


def _residuals(thetas: Array, rows: LocalData) -> Array:
    """Of one row, for thetas of shape (ridges, targets, columns + 1)."""
    flat = thetas.reshape(-1, thetas.shape[2])
    return scores(in_place(rows), flat[:, :-1], flat[:, -1]).reshape(thetas.shape[:2]) - rows.y[0]


class LeaveOneOut:
    """`squares` are the weighted sums of each row's error without it: (degree, ridge, target).

    `residuals` have the rows as a last axis, if they are asked for; that needs degree 1. Both are
    infinite for a fit whose X X' is singular, if there are too many rows to refit.
    """

    def __init__(
        self,
        rows: Data,
        objective: LeastSquaresObjective,
        degrees: Array,
        ridges: Array,
        with_residuals: bool = False,
    ) -> None:
        count, columns = rows.shape
        shape = len(degrees), len(ridges), objective.targets
        require_direct(rows, "leave-one-out (cv=None)")
        require_within_limit(
            "leave-one-out predictions", with_residuals * count * math.prod(shape), "cv=None"
        )
        if count < 2:
            raise ValueError("Leave-one-out (cv=None) needs two rows, but X has only n_samples=1")
        self._degrees, self._ridges, self._with_residuals = degrees, ridges, with_residuals
        self.squares, self.residuals = np.empty(shape), np.empty((*shape, count * with_residuals))
        self.fitter = core.LeastSquaresFitter(rows)
        self.digest: core.Digest | None = None
        self.passes = 0.0  # over local rows, beside the fitter's
        # Where a fit can pass through every row, 1 - leverage would cancel.
        terms = np.array(
            [count_terms(objective._replace(degree=int(each)), columns) for each in degrees]
        )
        is_wide = rows.is_local & (terms >= count - objective.has_intercept)
        if is_wide.any():
            self._take(is_wide, rows, objective, self.fitter, None)
            is_singular = is_wide & ~np.isfinite(self.squares).all(axis=(1, 2))
            if is_singular.any() and count <= LIMITS[_REFITS]:
                self.squares[is_singular] = 0
                self._refit(is_singular, rows, objective, range(count))
        if is_wide.all():
            return
        objective = objective._replace(degree=int(degrees[~is_wide].max()))
        if objective.degree == 0 and isinstance(rows, LocalData):  # the mean needs no X
            bare = LocalData(np.zeros((count, 1)), rows.y, rows.weights)
            self._digest_and_take(
                ~is_wide, bare, objective._replace(linear=[]), core.LeastSquaresFitter(bare)
            )
        else:
            self.digest = self._digest_and_take(~is_wide, rows, objective, self.fitter)
            self.passes += 1

    def _take(
        self,
        chosen: Array,
        rows: Data,
        objective: LeastSquaresObjective,
        fitter: core.LeastSquaresFitter,
        digest: core.Digest | None,
    ) -> list[int]:
        """Fills in those degrees. Returns the rows that the sums lack, as 1 - leverage cancels."""
        order = np.argsort(self._ridges)
        with explaining_not_finite(rows):
            squares, residuals, doubtful, has_converged = fitter.leave_one_out(
                digest,
                objective,
                self._degrees[chosen].tolist(),
                self._ridges[order],
                self._with_residuals,
            )
        if not has_converged:
            warn_of_candidates()
        for table, values in ((self.squares, squares), (self.residuals, residuals)):
            table[np.flatnonzero(chosen)[:, None], order] = values.reshape(
                chosen.sum(), *table.shape[1:]
            )
        return doubtful

    def _digest_and_take(
        self,
        chosen: Array,
        rows: Data,
        objective: LeastSquaresObjective,
        fitter: core.LeastSquaresFitter,
    ) -> core.Digest:
        (digest,) = digests(rows, objective, Folds([slice(0, rows.shape[0])], [], [0]))
        doubtful = self._take(chosen, rows, objective, fitter, digest)
        require_within_limit(
            _REFITS,
            len(doubtful),
            "With so many levels of one row or outliers, and so weak a ridge, cv=None",
        )
        self._refit(chosen, rows, objective, doubtful)
        return digest

    def _refit(
        self, chosen: Array, rows: Data, objective: LeastSquaresObjective, doubtful: Sequence[int]
    ) -> None:
        """Adds the errors of those rows, each from fits without it."""
        degrees = self._degrees[chosen]
        candidates = np.array([(degree, ridge, 0) for degree in degrees for ridge in self._ridges])
        objective = objective._replace(degree=int(degrees.max()), ridge=self._ridges.max())
        if doubtful and objective.standardizes and objective.degree:
            objective = objective._replace(deviations=core.deviations(rows, objective))
        for some in batched(doubtful, _ROWS_REFITTED_AT_ONCE, strict=False):
            search = FoldSearch(
                rows, objective, Folds.leaving_out(some, rows.shape[0]), len(candidates)
            )
            trials = search.run(objective, candidates, USUAL_OPTIONS, self._with_residuals)
            self.passes += search.passes
            for row, trial in zip(some, trials, strict=True):
                self.squares[chosen] += trial.errors.reshape(-1, *self.squares.shape[1:])
                if self._with_residuals:
                    thetas = np.array([trial.theta(at) for at in range(len(candidates))])
                    (self.residuals[0, ..., row],) = rows.subset(slice(row, row + 1)).map(
                        partial(_residuals, thetas)
                    )


def require_some_score(errors: Array, name: str) -> None:
    if errors.size > 1 and not np.isfinite(errors).any():
        raise ValueError(
            "Leave-one-out has no score: every candidate has more terms than X has rows, and those "
            f"rows are dependent. Give larger {name}, or a number as cv"
        )
