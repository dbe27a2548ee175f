"""The test errors of many least-squares fits. Tall data is read once, into digests."""

import os
import warnings
from typing import Any

from sklearn.exceptions import ConvergenceWarning

from .._core import core
from .._core.records import LeastSquaresObjective, LeastSquaresOptions
from .._data.data import Data, explaining_not_finite
from .._data.limits import require_within_limit
from .._data.values import Array
from ._folds import Folds, require_weight


def digests(rows: Data, objective: LeastSquaresObjective, folds: Folds) -> list[core.Digest]:
    """That of all rows, and then each fold's two."""
    with explaining_not_finite(rows):
        basis, request = core.plan_digests(
            rows, objective._replace(degree=max(objective.degree, 1))
        )
        roots = rows.sum_parts("root", request, folds.parts)
    return core.digests_of(
        basis, roots, [folds.whole, *(union for split in folds.splits for union in split)]
    )


def warn_of_candidates() -> None:
    message = (
        "The fits of some candidates did not converge, so their scores are in doubt. Centre the "
        "columns, raise max_iter or tol, or leave out the weakest penalties and highest degrees."
    )
    warnings.warn(message, ConvergenceWarning, skip_file_prefixes=(os.path.dirname(__file__),))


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
            self.digest, *others = digests(rows, objective, folds)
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
        if not all(trial.has_converged for trial in trials.values()):
            warn_of_candidates()
        return list(trials.values())
