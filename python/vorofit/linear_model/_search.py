"""The test errors of many least-squares fits. Tall data is read once, into digests."""

import warnings
from typing import Any

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from .._core import core
from .._core.records import LeastSquaresObjective, LeastSquaresOptions
from .._data.data import Data
from .._data.limits import require_within_limit
from .._data.values import Array
from ._folds import Folds, require_weight
from ._regressor import count_terms, explaining_not_finite, require_direct


def _digests(rows: Data, objective: LeastSquaresObjective, folds: Folds) -> list[core.Digest]:
    """That of all rows, and then each fold's two."""
    with explaining_not_finite(rows):
        basis, request = core.plan_digests(
            rows, objective._replace(degree=max(objective.degree, 1))
        )
        roots = rows.sum_parts("root", request, folds.parts)
    return core.digests_of(
        basis, roots, [folds.whole, *(union for split in folds.splits for union in split)]
    )


class FoldSearch:
    """`objective` has the highest degree, and penalties of the kinds that will be tried."""

    def __init__(
        self, rows: Data, objective: LeastSquaresObjective, folds: Folds, candidates: int
    ) -> None:
        self.rows, self.folds = rows, folds
        size = len(folds.splits) * candidates * objective.targets * (rows.shape[1] + 1)
        require_within_limit("coefficients along the paths of all folds", size, "cv")
        self.digest: core.Digest | None = None
        self._digested: list[tuple[core.Digest, core.Digest]] = []
        if core.digest_pays(rows, objective, len(folds.splits), candidates):
            self.digest, *others = _digests(rows, objective, folds)
            self._digested = list(zip(others[::2], others[1::2], strict=True))
        self.passes = float(bool(self._digested))  # over local rows

    def _subsets(self, fold: int) -> tuple[Data, Data]:
        train, test = (
            self.rows.subset(self.folds.rows(union)) for union in self.folds.splits[fold]
        )
        return train, test

    def run(
        self,
        objective: LeastSquaresObjective,
        candidates: Array,
        options: LeastSquaresOptions,
        with_coefficients: bool = False,
    ) -> list[core.Trial]:
        """A trial a fold. A candidate is a row of degree, ridge and lasso."""
        count = len(self.folds.splits)

        def tried(pairs: Any) -> list[core.Trial]:
            with explaining_not_finite(self.rows):
                try:
                    return core.try_folds(pairs, objective, candidates, options, with_coefficients)
                except core.NoWeight:
                    raise ValueError(
                        "cv gives some fold no rows to train on: their sample_weight is all zero"
                    ) from None

        trials = dict(enumerate(tried(self._digested))) if self._digested else {}
        # A digest is rounded, and the rows themselves may prove what it cannot.
        if again := [
            fold for fold in range(count) if fold not in trials or not trials[fold].has_converged
        ]:
            trials |= zip(again, tried(list(map(self._subsets, again))), strict=True)
        for fold, trial in trials.items():
            require_weight(trial.weight, fold, "score")
            self.passes += trial.passes
        if unfinished := [fold for fold, trial in trials.items() if not trial.has_converged]:
            message = (
                f"Some fits of the folds {unfinished} did not converge. Raise max_iter or tol, "
                "centre the columns, or leave out the weakest penalties."
            )
            warnings.warn(message, ConvergenceWarning, stacklevel=3)
        return list(trials.values())


class LeaveOneOut:
    """`squares` are the weighted sums of each row's error without it: (degree, ridge, target).

    `residuals`, if they are asked for, have the rows as a last axis. Both are infinite for a fit in
    which some row decides a coefficient alone, unless that row does so in every fit.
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
        if with_residuals:
            require_within_limit(
                "leave-one-out predictions", count * int(np.prod(shape)), "cv=None"
            )
        self.fitter = core.LeastSquaresFitter(rows)
        self.digest: core.Digest | None = None
        self.squares, self.residuals = np.empty(shape), np.empty((*shape, count * with_residuals))
        # Where a fit can pass through every row, 1 - leverage would cancel.
        terms = np.array(
            [count_terms(objective._replace(degree=int(degree)), columns) for degree in degrees]
        )
        is_wide = rows.is_local & (terms >= max(count - objective.has_intercept, 1))
        if not is_wide.all():
            highest = objective._replace(degree=int(degrees[~is_wide].max()))
            (self.digest,) = _digests(rows, highest, Folds([slice(0, count)], [], [0]))
        order = np.argsort(ridges)
        for chosen, digest in ((is_wide, None), (~is_wide, self.digest)):
            if chosen.any():
                with explaining_not_finite(rows):
                    found = self.fitter.leave_one_out(
                        digest, objective, degrees[chosen].tolist(), ridges[order], with_residuals
                    )
                for table, values in zip((self.squares, self.residuals), found, strict=True):
                    table[np.flatnonzero(chosen)[:, None], order] = values.reshape(
                        chosen.sum(), *table.shape[1:]
                    )
        self.passes = float(self.digest is not None)  # over local rows, beside the fitter's


def require_some_score(errors: Array, name: str) -> None:
    if errors.size > 1 and not np.isfinite(errors).any():
        raise ValueError(
            "Leave-one-out has no score: in every candidate, some row decides a coefficient alone. "
            f"Give larger {name}, or a number of folds as cv"
        )
