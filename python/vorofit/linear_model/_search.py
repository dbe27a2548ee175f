"""The test errors of many least-squares fits. Tall data is read once, into digests."""

from contextlib import suppress
from itertools import chain
from typing import Any

import numpy as np

from .._core import core
from .._core.records import LeastSquaresObjective, LeastSquaresOptions
from .._data.data import Data, explaining_not_finite
from .._data.limits import require_within_limit
from .._data.values import Array
from ._candidates import IN_FLOAT64, candidate_grid, confirm, warn_of_candidates
from ._digests import Digester, Plan, digests
from ._folds import Folds, require_weight

type Pair = tuple[Any, Any]  # a fold's training and test rows, both as they are or both digested


class FoldSearch:
    """`objective` has the highest degree, and penalties of the kinds that will be tried.

    The folds are digested in one basis, that of all rows. A fold that this does not suit gets a
    basis of its own, and if that fails too, it is fitted on its rows. `plans`, one a fold, replace
    the first of these.
    """

    def __init__(
        self,
        rows: Data,
        objective: LeastSquaresObjective,
        folds: Folds,
        candidates: int,
        plans: list[Plan] | None = None,
    ) -> None:
        self.rows, self.folds, self._objective = rows, folds, objective
        self._plans = plans
        self._digester: Digester | None = None  # of the folds' parts
        size = len(folds.splits) * candidates * objective.targets * (rows.shape[1] + 1)
        require_within_limit("coefficients along the paths of all folds", size, "cv")
        self.digest: core.Digest | None = None
        self._digested: dict[int, Pair] = {}
        self.passes = 0.0  # over local rows
        if plans or not core.digest_pays(rows, objective, len(folds.splits), candidates):
            return
        with explaining_not_finite(rows):
            self._digester = Digester(rows, objective, folds.parts)
            unions = [folds.whole, *chain(*folds.splits)]
            plan = self._digester.plan(folds.whole)
            ((self.digest, *others),) = digests(rows, folds.parts, [(plan, unions)])
        self._digested = dict(enumerate(zip(others[::2], others[1::2], strict=True)))
        self.passes += 1

    def _in_own_bases(self, chosen: list[int]) -> dict[int, Pair]:
        if not (chosen and (self._digester or self._plans)):
            return {}
        self._digester = self._digester or Digester(self.rows, self._objective, self.folds.parts)
        return self._by_plans({at: self._digester.plan(self.folds.splits[at][0]) for at in chosen})

    def _by_plans(self, plans: dict[int, Plan]) -> dict[int, Pair]:
        sharing: dict[bytes, list[int]] = {}
        for fold, plan in plans.items():
            sharing.setdefault(plan.request.tobytes(), []).append(fold)
        wanted = [
            (plans[folds[0]], [side for fold in folds for side in self.folds.splits[fold]])
            for folds in sharing.values()
        ]
        self.passes += len(wanted)
        found = chain(*digests(self.rows, self.folds.parts, wanted))
        return dict(zip(chain(*sharing.values()), zip(found, found, strict=True), strict=True))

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
        trials = self.attempt(objective, candidates, options, with_coefficients)
        if not all(trial.are_sure.all() for trial in trials):
            warn_of_candidates()
        return trials

    def polynomial_errors(
        self, objective: LeastSquaresObjective, degrees: Array, ridges: Array
    ) -> Array:
        """The mean squared test errors, by degree and ridge; infinity for one that gets none."""
        candidates = candidate_grid(degrees, ridges)
        trials = self.attempt(objective, candidates.reshape(-1, 3), IN_FLOAT64, False)
        shape = len(trials), len(degrees), len(ridges)
        errors = np.reshape([trial.errors.mean(axis=1) / trial.weight for trial in trials], shape)
        unsure = np.reshape([trial.are_sure == 0 for trial in trials], shape)

        def solve(at: int, ridge: int, effort: float) -> float | None:
            folds = np.flatnonzero(unsure[:, at, ridge]).tolist()
            pairs, options = list(map(self._subsets, folds)), IN_FLOAT64._replace(effort=effort)
            found = core.try_folds(pairs, objective, candidates[at, [ridge]], options, False)
            self.passes += sum(trial.passes for trial in found)
            errors[folds, at, ridge] = [trial.errors.mean() / trial.weight for trial in found]
            is_solved = all(trial.are_sure.all() for trial in found)
            return errors[:, at, ridge].mean() if is_solved else None

        is_due = unsure.any(axis=0)
        with explaining_not_finite(self.rows):
            is_given_up = confirm(errors.mean(axis=0), degrees, ridges, ~is_due, is_due, solve)
        return np.where(is_given_up, np.inf, errors.mean(axis=0))

    def attempt(
        self,
        objective: LeastSquaresObjective,
        candidates: Array,
        options: LeastSquaresOptions,
        with_coefficients: bool,
    ) -> list[core.Trial]:
        """The same without a warning."""
        trials: dict[int, core.Trial] = {}

        def unsettled() -> list[int]:
            folds = range(len(self.folds.splits))
            settled = {at for at, own in trials.items() if own.are_sure.all()}
            return [fold for fold in folds if fold not in settled]

        def try_folds(pairs: dict[int, Pair]) -> None:
            if not pairs:
                return
            try:
                found = core.try_folds(
                    list(pairs.values()), objective, candidates, options, with_coefficients
                )
            except core.NoWeight:
                raise ValueError(
                    "cv gives some fold no rows to train on: their sample_weight is all zero"
                ) from None
            trials.update(zip(pairs, found, strict=True))

        with explaining_not_finite(self.rows):
            try_folds(self._digested)
            with suppress(core.NotFinite):  # test rows far outside a basis may overflow in it
                if self._plans:
                    try_folds(self._by_plans(dict(enumerate(self._plans))))
                try_folds(self._in_own_bases(unsettled()))
            try_folds({fold: self._subsets(fold) for fold in unsettled()})
        for fold, trial in trials.items():
            require_weight(trial.weight, fold, "score")
            self.passes += trial.passes
        return [trials[fold] for fold in sorted(trials)]
