"""The summary of a least-squares fit."""

import numpy as np
from scipy import special

from .._core import core
from .._core.records import Basis, Covariance, LeastSquaresObjective
from .._data.data import Data
from .._data.groups import number_groups
from .._data.values import Array
from ._covariance import (
    Errors,
    Kind,
    Weights,
    find_constant,
    robust_errors,
    too_few_rows,
    without_vanished,
)
from ._diagnosis import require_independent
from ._subject import Subject, not_the_optimum, require_idle_penalty, require_same_data
from ._summary import Summary, Test, tabulated

_MOST_SHORTFALL = 0.02  # of a fit that iterates, in standard errors
_ROUNDING = 1e-9


def summarise_least_squares(
    subject: Subject, rows: Data, objective: LeastSquaresObjective, own: Array, has_weights: bool
) -> Summary:
    """`own` has the model's coefficients and then its intercept, in a row a target."""
    weights, terms = Weights.of(rows), len(subject.terms)
    require_same_data(subject.facts, rows.shape[0], weights.total, has_weights)
    count, unknowns = weights.rows, terms + subject.has_intercept
    if count <= unknowns:
        raise too_few_rows(count, unknowns)
    cov_type = subject.cov_type or "nonrobust"
    rows, groups = number_groups(rows) if cov_type == "cluster" else (rows, 0)
    information = core.Information(rows, objective)
    require_independent(information, subject.terms, objective.degree)
    basis = Basis(**information.basis)
    constant = find_constant(rows, basis, terms)
    means, total_squares = core.target_sums(rows)
    with np.errstate(over="ignore"):
        total_squares += weights.total * means**2 if constant is None else 0
    if not ((total_squares > 1e-280) & (total_squares < np.inf)).all():
        raise ValueError("y is constant, or its squares leave the range of float64; rescale it")

    squares, freedom = 2 * information.losses, count - unknowns
    noise, root = np.sqrt(squares / freedom), information.root()
    records = [Covariance(basis, information.estimates(at)[None], root) for at in range(len(own))]
    unit_errors = core.standard_errors(records[0])
    tested, errors = unknowns - (constant is not None), np.outer(noise, unit_errors)
    rounding = _ROUNDING * (np.abs(own) + np.outer(np.sqrt(total_squares), unit_errors))
    moves = np.abs(own - information.optimum) - rounding
    if not subject.facts["is_penalised"] and (moves > _MOST_SHORTFALL * errors).any():
        raise not_the_optimum()
    with np.errstate(divide="ignore", invalid="ignore"):  # an exact fit has no squares
        if cov_type == "nonrobust":
            fits = list(map(Errors, records, noise, strict=True))
            statistics = (total_squares - squares).clip(0) / noise**2
        else:
            kind = Kind(cov_type, count, False, groups)
            fits = [robust_errors(information, *each, kind) for each in enumerate(records)]
            errors = without_vanished(np.array([fit.standard_errors() for fit in fits]), errors)
            statistics = np.array([fit.wald_statistic(constant, tested) for fit in fits])
            statistics[np.isnan(errors).any(axis=1)] = np.nan
        statistics /= tested
        deviance = count * (np.log(2 * np.pi * squares / count) + 1) - weights.logarithms

    labels, order = subject.targets or [f"y{at}" for at in range(len(own))], subject.order(len(own))
    if subject.facts["is_penalised"]:
        require_idle_penalty(
            moves.ravel()[order],
            errors.ravel()[order],
            subject.entries(labels),
            "ridge=0 and no constraint",
        )
    degrees = fits[0].groups - 1 if groups else int(freedom)
    unexplained = squares / total_squares
    return tabulated(
        subject,
        f"{'Weighted least' if has_weights else 'Least'} squares",
        [f"Response: {', '.join(subject.targets) or 'y'}"],
        labels,
        own,
        errors,
        fits,
        cov_type=cov_type,
        n_rows=int(count),
        degrees_of_freedom=degrees,
        test=Test("F", statistics, (tested, degrees), special.fdtrc(tested, degrees, statistics)),
        aic=deviance + 2 * unknowns,
        bic=deviance + np.log(count) * unknowns,
        r_squared=1 - unexplained,
        adjusted_r_squared=1 - unexplained * (freedom + tested) / freedom,
        residual_standard_deviation=noise,
    )
