"""Which columns or levels leave a fit without a unique, finite optimum, and what to do."""

from bisect import bisect_left
from functools import partial
from itertools import islice
from typing import Any

import numpy as np

from .._core import core
from .._core.records import LeastSquaresObjective, LogisticObjective, LogisticOptions
from .._data.categories import Coding
from .._data.compressed import Compressed
from .._data.data import Data, LocalData
from .._data.labels import readable
from .._data.values import Array

_MOST_NAMED = 16
_MOST_CLAUSES = 5
_REFIT = LogisticOptions(tolerance=1e-8, most_iterations=100)


def listed(names: list[Any], last_word: str = "and") -> str:
    shown = [repr(name) for name in names[:_MOST_NAMED]]
    if more := len(names) - len(shown):
        shown.append(f"{more:,} more")
    return f"{', '.join(shown[:-1])} {last_word} {shown[-1]}" if shown[1:] else shown[0]


def _joined(clauses: list[str]) -> str:
    return "; ".join(clauses[:_MOST_CLAUSES] + ["and so on"] * (len(clauses) > _MOST_CLAUSES))


def _cause(others: Array, terms: list[str], degree: int) -> str:
    if names := [terms[at] for at in np.unique(others[others < len(terms)])]:
        return f"follows from {listed(names)}" + " with the intercept" * (len(terms) in others)
    return "is constant" + ", or follows from lower powers" * (degree > 1)


def require_independent(information: core.Information, terms: list[str], degree: int = 1) -> None:
    explained = {}
    for dependence in information.dependences:
        # The intercept stays, and the last of the columns that make it up goes.
        columns = dependence[dependence < len(terms)]
        redundant = columns.max() if dependence[0] == len(terms) and len(columns) else dependence[0]
        explained[int(redundant)] = dependence[dependence != redundant]
    if not explained:
        return
    labels = [*terms, "intercept"]
    causes = [
        f"{labels[at]!r} {_cause(others, terms, degree)}"
        for at, others in islice(explained.items(), _MOST_CLAUSES + 1)
    ]
    remedy = (
        "Lower the degree, or drop the columns concerned"
        if degree > 1
        else f"Drop {listed([labels[at] for at in explained])}"
    )
    raise ValueError(
        f"The columns are linearly dependent, so their coefficients cannot be told apart: "
        f"{_joined(causes)}. {remedy} and refit. For a level, that means merging it with another; "
        "a full set of dummies has one too many."
    )


def is_separated(rows: Data, objective: LogisticObjective) -> bool:
    plain = objective._replace(ridge=0, lasso=0, is_firth=False)
    reports = core.LogisticFitter(rows).fit(plain, _REFIT, None).reports
    return any(report.stop == "separated" for report in reports)


def _with_columns(columns: Array, rows: LocalData) -> LocalData:
    index = slice(None), columns
    X = rows.X.take(index) if isinstance(rows.X, Compressed) else rows.X[index]
    return LocalData(X, rows.y, rows.weights, rows.class_weights)


def _least_of_others(least: Array) -> Array:
    """For each class, the least over the other classes."""
    first, second = np.partition(least, 1, axis=0)[:2]
    return np.where(least == first, second, first)


def _single_causes(
    rows: Data,
    coef: Array,
    classes: Array,
    terms: list[str],
    references: list[str],
    coding: Coding | None,
    has_intercept: bool,
) -> list[str]:
    """The levels that lack a class, and the columns on which one class lies beyond all others."""
    *ranges, totals = core.class_ranges(rows, len(classes))
    if not (has_intercept or totals.all()):
        return [f"class {listed(readable(classes[totals == 0]))} has no weight"]
    least, greatest, counts = (each[totals > 0] for each in ranges)
    all_classes, classes, totals = classes, classes[totals > 0], totals[totals > 0, None]
    is_dummy = least.min(axis=0) == greatest.max(axis=0)
    lacks = is_dummy & (counts == 0)
    if coding and references:
        places = coding.places()
        spans = [places[at : at + 2] for at in coding.references]
        in_dummies = np.column_stack([counts[:, start:stop].sum(axis=1) for start, stop in spans])
        lacks = np.hstack([lacks, in_dummies == totals])
    levels = np.array([*terms, *references], dtype=object)
    clauses = [
        f"class {label!r} never occurs with {listed(levels[own].tolist(), 'or')}"
        for label, own in zip(readable(classes), lacks, strict=True)
        if own.any()
    ]
    least = np.where(counts < totals, least.clip(max=0), least)
    greatest = np.where(counts < totals, greatest.clip(0), greatest)
    is_apart = np.zeros(len(terms), bool)
    for low, high in (least, greatest), (-greatest, -least):
        above = _least_of_others(low)
        has_gap = high <= above if has_intercept else (high <= 0) & (above >= 0)
        is_apart |= has_gap.any(axis=0) & (low.min(axis=0) < high.max(axis=0))
    if names := [terms[at] for at in np.flatnonzero(is_apart & ~lacks.any(axis=0)[: len(terms)])]:
        clauses.append(f"a threshold on {listed(names, 'or')} alone sets a class apart")
    if clauses or not (has_intercept and is_dummy.any()):
        return clauses
    # All the dummies of a set grow without bound when its omitted level lacks a class.
    sizes = np.abs(coef).max(axis=0) * is_dummy
    return _omitted_level(rows, np.flatnonzero(sizes >= sizes.max() / 2), all_classes, terms)


def _count_nonzero(columns: Array, rows: LocalData) -> LocalData:
    chosen = _with_columns(columns, rows).X
    is_set = (chosen.to_scipy() if isinstance(chosen, Compressed) else chosen) != 0
    return LocalData(is_set.sum(axis=1)[:, None], rows.y, rows.weights, rows.class_weights)


def _omitted_level(rows: Data, dummies: Array, classes: Array, terms: list[str]) -> list[str]:
    together = rows.changed(partial(_count_nonzero, dummies), 1)
    _, greatest, counts, totals = core.class_ranges(together, len(classes))
    in_level = totals - counts[:, 0]
    if greatest.max() > 1 or not in_level.any():
        return []
    return [
        f"class {label!r} never occurs at the omitted level of the dummies "
        f"{listed([terms[at] for at in dummies])}, where all of them are 0"
        for label in readable(classes[(in_level == 0) & (totals > 0)])
    ]


def _joint_cause(rows: Data, objective: LogisticObjective, coef: Array, terms: list[str]) -> str:
    """The fewest of the columns that add most to the scores which still separate the classes."""
    deviations = core.deviations(rows, LeastSquaresObjective(1, 1, True, 1, [], standardizes=True))
    order = np.argsort(-np.abs(coef).max(axis=0) * deviations, kind="stable")[:_MOST_NAMED]

    def separate(count: int) -> bool:
        if count == len(terms):
            return True
        return is_separated(rows.changed(partial(_with_columns, order[:count]), count), objective)

    if not separate(len(order)):
        largest = listed([terms[at] for at in order[:_MOST_CLAUSES]])
        return f"many columns set rows apart, {largest} most of all; there may be too few rows"
    count = bisect_left(range(len(order)), True, lo=1, key=separate)
    return f"a combination of {listed([terms[at] for at in sorted(order[:count])])} sets rows apart"


def explain_separation(
    rows: Data,
    objective: LogisticObjective,
    coef: Array,
    classes: Array,
    terms: list[str],
    references: list[str],
    coding: Coding | None,
) -> str:
    """For a fit that has stopped at `coef` on finding separation."""
    causes = _single_causes(rows, coef, classes, terms, references, coding, objective.has_intercept)
    firth = (
        ", or for a table of nonrobust errors fit with C=np.inf and firth=True"
        if len(classes) == 2
        else ""
    )
    return (
        "The classes show complete or quasi-complete separation, at least to the precision of "
        "float64, so the likelihood has no finite maximum and some coefficients are arbitrary. "
        "They are separated because "
        f"{_joined(causes) or _joint_cause(rows, objective, coef, terms)}. For finite estimates "
        f"with standard errors, drop such columns, merge such levels with others{firth}."
    )
