"""The summary of a logistic fit."""

from collections.abc import Callable
from functools import partial
from itertools import compress
from typing import NamedTuple

import numpy as np
from scipy import special

from .._core import core
from .._core.records import Basis, Covariance, LogisticObjective, LogisticOptions
from .._data.classification import class_totals
from .._data.data import Data, LocalData
from .._data.groups import number_groups
from .._data.labels import readable
from .._data.values import Array
from ._covariance import (
    Errors,
    Kind,
    Weights,
    find_constant,
    robust_errors,
    with_firths_weights,
    without_vanished,
)
from ._diagnosis import explain_separation, is_separated, listed, require_independent
from ._subject import MOST_PENALTY_MOVE, Subject, not_the_optimum, require_idle_penalty
from ._summary import Summary, Test, tabulated

_MOST_GAP = 1e-7  # twice what a fit that has converged may lack, over its loss
_MOST_HC3_RATIO = 1.1
_UNPENALISED = LogisticOptions(tolerance=1e-8, most_iterations=100, polishes=True)


def _class_weights(rows: LocalData, classes: int) -> Array:
    return class_totals(rows, classes) * (1 if rows.class_weights is None else rows.class_weights)


def _null_loss(totals: Array, has_constant: bool, extra: float = 0) -> float:
    """Of the best constant, or of even odds. `extra` adds to the weight of each class."""
    totals = totals + extra
    shares = totals / totals.sum() if has_constant else 1 / len(totals)
    return -float(special.xlogy(totals, shares).sum())


def _firths_null_loss(
    rows: Data, objective: LogisticObjective, totals: Array, has_constant: bool, unknowns: int
) -> float:
    """With his penalty. With one p for all rows, X'DX is 4 p (1 - p) times that at even odds."""
    even = core.Information(rows, objective, -1, np.zeros((rows.shape[1] + 1, 1))).log_determinant
    return _null_loss(totals, has_constant, unknowns / 2) - (unknowns * np.log(4) + even) / 2


def _event(subject: Subject, classes: Array, is_one_vs_rest: bool) -> str:
    first, second, *others = map(repr, readable(classes))
    against = "the rest" if is_one_vs_rest else first
    target = "".join(subject.targets) or "y"
    return f"Event: {target} = {'each class' if others else second}, against {against}"


def _unpenalised(
    subject: Subject, rows: Data, objective: LogisticObjective, theta: Array, classes: Array
) -> Array:
    """The optimum without a penalty, which has to be finite."""
    coef, is_finite = theta[:-1].T, not subject.facts.get("is_separated")
    if subject.facts["is_penalised"]:
        found = core.LogisticFitter(rows).fit(objective, _UNPENALISED, theta)
        coef, theta = found.coef, np.vstack([found.coef.T, found.intercept])
        is_finite = all(report.stop != "separated" for report in found.reports)
    if is_finite:
        return theta
    names = subject.terms, subject.references, subject.coding
    message = explain_separation(rows, objective, coef, classes, *names)
    raise ValueError(
        f"This fit is penalised, and without that this data has no finite fit. {message}"
        if subject.facts["is_penalised"]
        else message
    )


class _Contrasts(NamedTuple):
    """What one fit gives: all the classes, or one against the rest."""

    loss: float
    optimum: Array
    log_determinant: float
    plain_errors: Array
    reported: Errors
    errors: Array
    tested: Errors  # what tests and intervals rest on
    tested_errors: Array


def _contrasts_of(
    information: core.Information, basis: Basis, kind: Kind, is_default: bool
) -> _Contrasts:
    """Weights can leave a rare level's estimate to a few rows, whose residuals then shrink, and its
    HC0 error with them. So by default, an estimate whose HC3 error is well above is tested by that.
    """
    optimum = information.optimum
    record = Covariance(basis, information.estimates(0).reshape(optimum.shape), information.root())
    reported, plain = Errors(record, 1), core.standard_errors(record)
    errors = plain
    if kind.cov_type != "nonrobust":
        reported = robust_errors(information, 0, record, kind)
        errors = without_vanished(reported.standard_errors(), plain)
    tested, tested_errors = reported, errors
    if is_default and kind.cov_type == "HC0":
        hc3 = kind._replace(cov_type="HC3")
        cautious = robust_errors(information, 0, record, hc3, is_reported=False)
        larger = cautious.standard_errors()
        if (rests_on_few := larger > _MOST_HC3_RATIO * errors).any():
            tested, tested_errors = cautious, np.where(rests_on_few, larger, errors)
    figures = information.losses[0], optimum, information.log_determinant, plain
    return _Contrasts(*figures, reported, errors, tested, tested_errors)


def _require_residuals(rows: Data, objective: LogisticObjective, cov_type: str) -> None:
    if objective.is_firth and cov_type != "nonrobust" and is_separated(rows, objective):
        raise ValueError(
            f"The classes are separated, so some residuals nearly vanish and {cov_type} errors "
            "would be far too small. Drop the columns that separate, or merge such levels; a fit "
            "without firth=True names them. For independent rows without sampling weights, "
            "cov_type='nonrobust' is sound."
        )


def summarise_logistic(
    subject: Subject,
    rows: Data,
    objective: LogisticObjective,
    own: Array,
    classes: Array,
    has_class_weights: bool,
    polished: Callable[[], Array],
) -> Summary:
    """`own` has a row a column and then the intercepts, and a column a score.

    For a penalised fit, polished() is that to the last digits. `objective` has no penalty.
    """
    is_one_vs_rest = objective.is_one_vs_rest and len(classes) > 2
    rows = with_firths_weights(rows) if objective.is_firth else rows
    totals = np.sum(rows.map(partial(_class_weights, classes=len(classes))), axis=0)
    for label in readable(classes[totals == 0]):
        raise ValueError(
            f"The class {label!r} has no weight, yet a fit without an intercept gives it "
            "coefficients. Leave out its rows, and refit."
        )
    theta = _unpenalised(subject, rows, objective, own, classes)
    weights = Weights.of(rows)
    are_repeats = not weights.fractions
    is_likelihood = are_repeats and not has_class_weights
    cov_type = subject.cov_type or ("nonrobust" if is_likelihood else "HC0")
    _require_residuals(rows, objective, cov_type)
    rows, groups = number_groups(rows) if cov_type == "cluster" else (rows, 0)
    kind = Kind(cov_type, weights.total if are_repeats else weights.rows, are_repeats, groups)

    fits = []
    for positive in range(len(classes)) if is_one_vs_rest else [-1]:
        information = core.Information(rows, objective, positive, theta)
        require_independent(information, subject.terms)
        basis = Basis(**information.basis)._replace(has_intercept=objective.has_intercept)
        fits.append(_contrasts_of(information, basis, kind, subject.cov_type is None))
    losses, optima = np.array([fit.loss for fit in fits]), np.array([fit.optimum for fit in fits])
    errors = np.array([fit.errors for fit in fits])
    slack = np.array([np.sqrt(_MOST_GAP * fit.loss) * fit.plain_errors for fit in fits])

    def contrasts(table: Array) -> Array:
        return table.T if is_one_vs_rest or len(classes) == 2 else table.T[1:] - table.T[0]

    def moves(table: Array) -> Array:
        return np.abs(contrasts(table).ravel() - optima.ravel())

    labels = readable(classes if is_one_vs_rest else classes[1:])
    order, names = subject.order(len(labels)), subject.entries(labels)
    if not subject.facts["is_penalised"]:
        if (moves(own) > slack.ravel()).any():
            raise not_the_optimum()
    elif (moves(own) > MOST_PENALTY_MOVE * errors.ravel()).any():
        # On many rows, what a converged fit lacks can exceed what the penalty may move.
        exact = polished()
        if (np.abs(contrasts(own - exact)).ravel() > slack.ravel()).any():
            raise not_the_optimum()
        require_idle_penalty(moves(exact)[order], errors.ravel()[order], names, "C=np.inf")

    constant = find_constant(rows, basis, len(subject.terms))
    sides = np.column_stack([totals, totals.sum() - totals]) if is_one_vs_rest else totals[None]
    null_losses = np.array([_null_loss(each, constant is not None) for each in sides])
    unknowns = len(fits[0].reported.record.root)
    tested = unknowns - (constant is not None) * len(fits[0].optimum)
    name, statistics = "likelihood-ratio", 2 * (null_losses - losses)
    if groups or not is_likelihood:  # twice the gain is then no chi-square
        name, statistics = (
            "Wald",
            np.array([fit.tested.wald_statistic(constant, tested) for fit in fits]),
        )
        statistics[np.isnan(errors).any(axis=1)] = np.nan
    elif objective.is_firth:
        name = "penalised likelihood-ratio"
        null = _firths_null_loss(rows, objective, totals, constant is not None, unknowns)
        statistics = 2 * (null - losses) + fits[0].log_determinant

    notes = [_event(subject, classes, is_one_vs_rest)]
    if not is_likelihood or weights.total != weights.rows:
        notes.append(f"Weights: {'repeats' if is_likelihood else 'sampling weights'}")
    tested_errors = np.array([fit.tested_errors for fit in fits])
    if few := list(compress(names, (tested_errors > errors).ravel()[order])):
        notes.append(
            f"Few rows decide {listed(few)}: z, p-value and interval use HC3's larger error."
        )
    return tabulated(
        subject,
        "Logistic regression" + (" by Firth's method" if objective.is_firth else ""),
        notes,
        labels,
        contrasts(own),
        errors,
        [fit.reported for fit in fits],
        tested=(tested_errors, [fit.tested for fit in fits]),
        cov_type=cov_type,
        n_rows=int(weights.rows),
        test=Test(name, statistics, (tested,), special.chdtrc(tested, statistics.clip(0))),
        aic=2 * losses + 2 * unknowns,
        bic=2 * losses + np.log(kind.observations) * unknowns,
        deviance=2 * losses,
        null_deviance=2 * null_losses,
    )
