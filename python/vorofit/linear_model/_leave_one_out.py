"""Exact leave-one-out for many degrees and ridges."""

import math
from bisect import bisect
from copy import copy
from functools import partial
from itertools import batched
from typing import Any

import numpy as np

from .._core import core
from .._core.records import LeastSquaresObjective
from .._data.data import Data, LocalData, explaining_not_finite
from .._data.limits import LIMITS, require_within_limit
from .._data.values import Array
from ..prediction import scores
from ._candidates import IN_FLOAT64, candidate_grid, confirm
from ._digests import Digester, digests
from ._fold_scores import in_place
from ._folds import Folds
from ._regressor import count_terms, require_direct
from ._search import FoldSearch

# Rows are refitted together while their folds' digests have so many numbers, as counted by the
# parts that go into them.
_NUMBERS_REFITTED_AT_ONCE = 50_000_000
# A degree's refits are costly beyond so many rows times terms squared, which take some seconds.
_CHEAP_REFITS = 30_000_000
_CLEAR_LEAD = 2  # in the squared errors, by which a degree has lost
_REMOTE_PARTS = 8  # with their extents, the basis without a row takes no round of its own
_REFITS = "fits without a row that decides a coefficient almost alone"


def _residuals(thetas: Array, rows: LocalData) -> Array:
    """Of one row, for thetas of shape (ridges, targets, columns + 1)."""
    flat = thetas.reshape(-1, thetas.shape[2])
    return scores(in_place(rows), flat[:, :-1], flat[:, -1]).reshape(thetas.shape[:2]) - rows.y[0]


class LeaveOneOut:
    """`squares` are the weighted sums of each row's error without it: (degree, ridge, target).

    `residuals` have the rows as a last axis, if they are asked for; that needs degree 1.

    A degree that has lost on the other rows is spared costly refits. Its sums are then NaN, unless
    other fits without those rows are as good and already known.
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
        self.squares = np.full(shape, np.inf)
        self._stand_ins = np.full(shape, np.nan)
        self._objective = objective
        self._is_whole = np.zeros(len(degrees), bool)  # no row waits for a refit
        self._is_final = np.zeros(shape[:2], bool)  # from multiprecision, or given up
        self.residuals = np.empty((*shape, count * with_residuals))
        self.fitter = core.LeastSquaresFitter(rows)
        self._variables: dict[int, Array] = {}  # of remote rows that need a refit
        self.digest: core.Digest | None = None
        self.passes = 0.0  # over local rows, beside the fitter's
        # Where a fit can pass through every row, 1 - leverage would cancel.
        self._terms = np.array(
            [count_terms(objective._replace(degree=int(each)), columns) for each in degrees]
        )
        is_wide = rows.is_local & (self._terms >= count - objective.has_intercept)
        if not is_wide.all():
            self._take_narrow(
                ~is_wide, rows, objective._replace(degree=int(degrees[~is_wide].max()))
            )
        # These come last, since the others may show that their refits are not needed.
        if is_wide.any():
            self._refit(self._take(is_wide, rows, objective, self.fitter, None), rows, objective)

    def _take_narrow(self, chosen: Array, rows: Data, objective: LeastSquaresObjective) -> None:
        if objective.degree == 0 and isinstance(rows, LocalData):  # the mean needs no X
            bare = LocalData(np.zeros((rows.shape[0], 1)), rows.y, rows.weights)
            self._digest_and_take(
                chosen, bare, objective._replace(linear=[]), core.LeastSquaresFitter(bare)
            )
        else:
            self.digest = self._digest_and_take(chosen, rows, objective, self.fitter)
            self.passes += 1

    def _take(
        self,
        chosen: Array,
        rows: Data,
        objective: LeastSquaresObjective,
        fitter: core.LeastSquaresFitter,
        digest: core.Digest | None,
    ) -> dict[int, list[int]]:
        """Fills in those degrees. Returns, by position among all, the rows that their sums lack."""
        order = np.argsort(self._ridges)
        with explaining_not_finite(rows):
            found = fitter.leave_one_out(
                digest,
                objective,
                self._degrees[chosen].tolist(),
                self._ridges[order],
                self._with_residuals,
            )
        unsure = np.zeros_like(self._is_final)
        for table, values in (
            (self.squares, found.squares),
            (self.residuals, found.residuals),
            (self._stand_ins, found.stand_ins),
            (unsure, found.are_sure == 0),
        ):
            table[np.flatnonzero(chosen)[:, None], order] = values.reshape(
                chosen.sum(), *table.shape[1:]
            )
        self._is_whole[chosen] = [not own for own in found.doubtful_rows]
        self._make_sure(unsure)
        for degree, own in enumerate([] if rows.is_local else found.doubtful_rows):
            self._variables |= {
                row: found.doubtful_variables(degree, at) for at, row in enumerate(own)
            }
        doubtful = zip(np.flatnonzero(chosen).tolist(), found.doubtful_rows, strict=True)
        return {at: own for at, own in doubtful if own and not self._is_final[at].all()}

    def _make_sure(self, unsure: Array) -> None:
        """Does those degrees and ridges again in multiprecision, where one fit serves all rows."""

        def settle(place: Any, squares: Array | float) -> None:
            self.squares[place], self._stand_ins[place], self._is_final[place] = squares, 0, True

        def solve(at: int, ridge: int, effort: float) -> float | None:
            own = self._objective._replace(degree=int(self._degrees[at]), ridge=self._ridges[ridge])
            found = self.fitter.leave_out_in_multiprecision(own, effort, self._with_residuals)
            if found is None:
                return None
            settle((at, ridge), found.squares)
            np.copyto(self.residuals[at, ridge], found.residuals, where=~np.isnan(found.residuals))
            return found.squares.sum()

        is_due = unsure & ~self._is_final
        is_sure = self._is_final | (~unsure & self._is_whole[:, None])
        errors = self.squares.sum(axis=2)
        settle(confirm(errors, self._degrees, self._ridges, is_sure, is_due, solve), np.inf)

    def _digest_and_take(
        self,
        chosen: Array,
        rows: Data,
        objective: LeastSquaresObjective,
        fitter: core.LeastSquaresFitter,
    ) -> core.Digest:
        count = rows.shape[0]
        parts = Folds.consecutive(1 if rows.is_local else min(_REMOTE_PARTS, count), count)
        with explaining_not_finite(rows):
            digester = Digester(rows, objective._replace(ridge=self._ridges.max()), parts.parts)
            ((digest,),) = digests(rows, [slice(0, count)], [(digester.plan(parts.whole), [[0]])])
        doubtful = self._take(chosen, rows, objective, fitter, digest)
        if doubtful and objective.standardizes:
            objective = objective._replace(deviations=digest.deviations)
        self._refit(doubtful, rows, objective, None if rows.is_local else (digester, parts))
        return digest

    def _may_be_spared(self, position: int, refits: int) -> bool:
        has_stand_in = np.isfinite(self._stand_ins[position]).all()
        return bool(
            has_stand_in
            or refits > LIMITS[_REFITS]
            or refits * self._terms[position] ** 2 > _CHEAP_REFITS
        )

    def _refit(
        self,
        doubtful: dict[int, list[int]],
        rows: Data,
        objective: LeastSquaresObjective,
        remote: tuple[Digester, Folds] | None = None,
    ) -> None:
        """Adds the errors of those rows at those degrees, each from fits without it."""
        costly = {at: own for at, own in doubtful.items() if self._may_be_spared(at, len(own))}
        cheap = {at: own for at, own in doubtful.items() if at not in costly}
        self._refit_together(cheap, rows, objective, remote)
        while costly:
            errors = np.nan_to_num(self.squares.sum(axis=2).min(axis=1), nan=np.inf)
            best = min(costly, key=errors.__getitem__)
            if errors[best] > _CLEAR_LEAD * errors.min():
                self.squares[list(costly)] += self._stand_ins[list(costly)]
                return
            self._refit_together({best: costly.pop(best)}, rows, objective, remote)

    def _refit_together(
        self,
        doubtful: dict[int, list[int]],
        rows: Data,
        objective: LeastSquaresObjective,
        remote: tuple[Digester, Folds] | None,
    ) -> None:
        by_row: dict[int, list[int]] = {}
        for at, own in doubtful.items():
            for row in own:
                by_row.setdefault(row, []).append(at)
        require_within_limit(
            _REFITS,
            len(by_row),
            "With so many levels of one row or outliers, and so weak a ridge, cv=None",
        )
        # Remote rows share their rounds, even if some then get fits that they do not need.
        together: dict[tuple[int, ...], list[int]] = {}
        for row, positions in sorted(by_row.items()):
            together.setdefault(tuple(doubtful if remote else positions), []).append(row)
        unsure = np.zeros_like(self._is_final)
        for fitted, own in together.items():
            degrees = self._degrees[list(fitted)]
            candidates = candidate_grid(degrees, self._ridges).reshape(-1, 3)
            highest = objective._replace(degree=int(degrees.max()), ridge=self._ridges.max())
            if highest.standardizes and highest.degree and highest.deviations is None:
                highest = highest._replace(deviations=core.deviations(rows, highest))
            size = count_terms(highest, rows.shape[1]) + highest.targets + 1
            at_once = max(math.isqrt(_NUMBERS_REFITTED_AT_ONCE) // size, 8)
            for some in batched(own, at_once, strict=False):
                trials = self._trials(some, rows, highest, candidates, remote)
                for row, trial in zip(some, trials, strict=True):
                    errors = trial.errors.reshape(-1, *self.squares.shape[1:])
                    is_unsure = trial.are_sure.reshape(len(fitted), -1) == 0
                    for at in by_row[row]:
                        is_open = ~self._is_final[at]
                        self.squares[at, is_open] += errors[fitted.index(at), is_open]
                        unsure[at] |= is_unsure[fitted.index(at)]
        self._is_whole[list(doubtful)] = True
        self._make_sure(unsure)

    def _trials(
        self,
        some: tuple[int, ...],
        rows: Data,
        objective: LeastSquaresObjective,
        candidates: Array,
        remote: tuple[Digester, Folds] | None,
    ) -> list[core.Trial]:
        """Without each of these rows. Fills in their residuals, if those are kept."""
        plans = None
        if remote:
            digester, parts = remote
            ends = [part.stop for part in parts.parts if isinstance(part, slice)]
            plans = [digester.plan_without(bisect(ends, row), self._variables[row]) for row in some]
        folds = Folds.leaving_out(some, rows.shape[0])
        search = FoldSearch(rows, objective, folds, len(candidates), plans)
        run = partial(search.attempt, objective, candidates, IN_FLOAT64, self._with_residuals)
        if self._with_residuals:
            fetched, trials = rows.map_beside([(copy, slice(row, row + 1)) for row in some], run)
            for row, (own,), trial in zip(some, fetched, trials, strict=True):
                thetas = np.array(list(map(trial.theta, range(len(candidates)))))
                is_open = ~self._is_final[0]
                self.residuals[0, is_open, :, row] = _residuals(thetas, own)[is_open]
        else:
            trials = run()
        self.passes += search.passes
        return trials
