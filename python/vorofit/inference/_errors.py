"""Standard errors and tests of unpenalised fits."""

from functools import partial
from typing import Any

import numpy as np
from scipy import stats

from .._core import core
from .._core.records import LogisticObjective
from .._data.data import Data, LocalData, explain_not_finite
from .._data.limits import require_within_limit
from .._data.values import Array
from ._summary import Summary

_DEPENDENT = (
    "The columns of X are linearly dependent (one may be constant, repeated or a full set of "
    "dummies), so their coefficients have no standard errors. Drop the redundant ones."
)
_NOT_THE_OPTIMUM = (
    "The coefficients are not the optimum for this X, y and sample_weight. Pass the data and "
    "weights of the fit, and make sure that it converged."
)


def check_summarisable(facts: dict[str, bool], sample_weight: Any) -> None:
    if facts["is_penalised"]:
        raise ValueError(
            "This fit is penalised, which biases it, so standard errors would mislead. Refit with "
            "no penalty (C=np.inf, or ridge=0)."
        )
    if facts.get("is_separated"):
        raise ValueError(
            "The classes are separated, so some estimates are infinite and have no standard errors."
        )
    if facts["is_weighted"] and sample_weight is None:
        raise ValueError("This fit was weighted; pass the same sample_weight to summary.")


def _intercept_first(values: Array, has_intercept: bool) -> Array:
    """Flatten (fits, terms + 1), whose last column is the intercept."""
    return (np.roll(values, 1, axis=1) if has_intercept else values[:, :-1]).ravel()


def _tabulate(
    title: str,
    terms: list[str],
    groups: list[Any],
    has_intercept: bool,
    estimates: Array,
    errors: Array,
    distribution: Any,
    rows: int,
    **measures: Array,
) -> Summary:
    terms = ["intercept", *terms] if has_intercept else terms
    names = [f"{group}: {term}" for group in groups for term in terms] if len(groups) > 1 else terms
    estimates, errors = (_intercept_first(values, has_intercept) for values in (estimates, errors))
    with np.errstate(divide="ignore", invalid="ignore"):  # an exact fit has errors of 0
        statistics = estimates / errors
    intervals = estimates[:, None] + np.outer(errors, distribution.ppf([0.025, 0.975]))
    p_values = 2 * distribution.sf(np.abs(statistics))
    plain: dict[str, Any] = {
        name: values if values.size > 1 else values.item() for name, values in measures.items()
    }
    return Summary(title, names, estimates, errors, statistics, p_values, intervals, rows, **plain)


def _weights_of(rows: LocalData) -> Array:
    return np.ones(len(rows.y)) if rows.weights is None else rows.weights.astype(np.float64)


def _weight_sums(rows: LocalData) -> Array:
    """Rows of positive weight, and the sums of log w, of w and of w y."""
    weights = _weights_of(rows)
    positive = weights[weights > 0]
    return np.hstack([len(positive), np.log(positive).sum(), positive.sum(), weights @ rows.y])


def _squares_about(rows: LocalData, centres: Array) -> Array:
    with np.errstate(over="ignore"):
        return _weights_of(rows) @ (rows.y.reshape(len(rows.y), -1) - centres) ** 2


def summarise_least_squares(
    rows: Data,
    estimates: Array,
    exact: Array,
    unit_errors: Array,
    residual_squares: Array,
    terms: list[str],
    has_intercept: bool,
) -> Summary:
    """`unit_errors` squared is the diagonal of (X'WX)^-1; it is empty if there is no inverse."""
    if not unit_errors.size:
        raise ValueError(_DEPENDENT)
    count, log_weights, weight, *totals = np.sum(rows.map(_weight_sums), axis=0)
    unknowns = len(terms) + has_intercept
    if count <= unknowns:
        raise ValueError(
            f"X has {count:.0f} rows for {unknowns} coefficients: too few to measure the noise"
        )
    centres = np.array(totals) / weight * has_intercept
    total_squares = np.sum(rows.map(partial(_squares_about, centres=centres)), axis=0)
    if not ((total_squares > 1e-280) & (total_squares < np.inf)).all():
        raise ValueError("y is constant, or its squares leave the range of float64; rescale it")
    noise = np.sqrt(residual_squares / (count - unknowns))
    errors = np.outer(noise, unit_errors)
    rounding = 1e-9 * (np.abs(exact) + np.outer(np.sqrt(total_squares), unit_errors))
    if (np.abs(estimates - exact) > 0.02 * errors + rounding).any():
        raise ValueError(_NOT_THE_OPTIMUM)
    with np.errstate(divide="ignore", invalid="ignore"):
        aic = (
            count * (np.log(2 * np.pi * residual_squares / count) + 1) - log_weights + 2 * unknowns
        )
        r_squared = 1 - residual_squares / total_squares
    return _tabulate(
        "Least squares",
        terms,
        [f"y{target}" for target in range(len(estimates))],
        has_intercept,
        estimates,
        errors,
        stats.t(count - unknowns),
        int(count),
        aic=aic,
        r_squared=r_squared,
        residual_standard_deviation=noise,
    )


def _logistic_errors(
    rows: Data, objective: LogisticObjective, positive_class: int, theta: Array
) -> tuple[float, Array]:
    """The loss, and standard errors shaped (lines, columns + 1), without softmax's first class."""
    try:
        found = core.LogisticFitter(rows).errors(objective, positive_class, theta)
    except core.NotFinite:
        raise explain_not_finite(rows) from None
    if not found.errors.size:
        raise ValueError(_DEPENDENT)
    if found.decrement > 1e-7 * found.loss:
        raise ValueError(_NOT_THE_OPTIMUM)
    return found.loss, found.errors


def summarise_logistic(
    rows: Data, objective: LogisticObjective, theta: Array, terms: list[str], classes: Array
) -> Summary:
    """theta has a row a column and then the intercepts, and a column a score."""
    is_one_vs_rest, has_intercept = (
        objective.is_one_vs_rest and len(classes) > 2,
        objective.has_intercept,
    )
    require_within_limit(
        "coefficients to summarise", len(theta) if is_one_vs_rest else theta.size, "X"
    )
    positives = range(len(classes)) if is_one_vs_rest else [-1]
    losses, errors = zip(
        *(_logistic_errors(rows, objective, positive, theta) for positive in positives), strict=True
    )
    if is_one_vs_rest:
        title, groups, estimates = "each class against the rest", classes, theta.T
    else:
        title, groups = f"against class {classes[0]}", classes[1:]
        estimates = theta.T if len(classes) == 2 else theta.T[1:] - theta.T[0]
    deviance = 2 * np.array(losses)
    return _tabulate(
        f"Logistic regression, {title}",
        terms,
        list(groups),
        has_intercept,
        estimates,
        np.vstack(errors),
        stats.norm,
        int(sum(sums[0] for sums in rows.map(_weight_sums))),
        aic=deviance + 2 * len(errors[0]) * (len(terms) + has_intercept),
        deviance=deviance,
    )
