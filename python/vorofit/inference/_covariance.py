"""The covariance of any fit, of the kind that was asked for."""

import copy
import math
from functools import partial
from typing import NamedTuple

import numpy as np

from .._core import core
from .._core.records import Basis, Covariance, LeastSquaresObjective
from .._data.data import Data, LocalData
from .._data.values import Array

_LEVERAGE_POWERS = {"HC2": 0.5, "HC3": 1.0}
# Of its squares, what columns that span a constant may leave of it: float32's rounding.
_CONSTANT_SHARE = 1e-13
_VANISHED_SHARE = 1e-9  # of a plain error


class Weights(NamedTuple):
    """Sums over the rows that have weight."""

    rows: float
    total: float  # of the sample weights
    logarithms: float
    fractions: float  # how many sample weights are not whole

    @staticmethod
    def of(rows: Data) -> Weights:
        return Weights(*np.sum(rows.map(_weight_sums), axis=0).tolist())


def _weight_sums(rows: LocalData) -> list[float]:
    if rows.weights is None and rows.class_weights is None:
        return [len(rows.y), len(rows.y), 0, 0]
    has_weight = rows.all_weights() > 0
    if rows.weights is None:
        return [count := int(has_weight.sum()), count, 0, 0]
    weights = rows.weights[has_weight].astype(np.float64)
    fractions = int(np.count_nonzero(weights != weights.round()))
    return [len(weights), weights.sum(), np.log(weights).sum(), fractions]


def _with_class_factor(factor: float, rows: LocalData) -> LocalData:
    scaled = copy.copy(rows)
    own = np.ones(2) if rows.class_weights is None else rows.class_weights
    scaled.class_weights = factor * own
    return scaled


def _total_weight(rows: LocalData) -> float:
    return float(rows.all_weights().sum())


def with_firths_weights(rows: Data) -> Data:
    """His penalty is worth a few observations, so sampling weights must add up to their number."""
    weights = Weights.of(rows)
    factor = (weights.rows if weights.fractions else weights.total) / sum(rows.map(_total_weight))
    return rows if factor == 1 else rows.changed(partial(_with_class_factor, factor))


class Kind(NamedTuple):
    cov_type: str
    observations: float
    has_repeats: bool  # a sample weight is a number of observations
    groups: int  # numbered


class Errors(NamedTuple):
    """Of one fit, whose covariance is that of the record times scale^2."""

    record: Covariance
    scale: float
    groups: int = 0  # that have weight

    def standard_errors(self) -> Array:
        return self.scale * core.standard_errors(self.record)

    def wald_statistic(self, constant: Array | None, tested: int) -> float:
        """NaN if the covariance of the tested estimates is singular."""
        if 0 < self.groups <= tested:  # the groups' scores add up to 0
            return math.nan
        return core.wald_statistic(self.record, constant) / self.scale**2


def robust_errors(
    information: core.Information,
    target: int,
    plain: Covariance,
    kind: Kind,
    is_reported: bool = True,
) -> Errors:
    """With statsmodels' small-sample factors. `plain` is the inverse Hessian.

    Unless they are reported, a leverage of 1 counts as just under that.
    """
    rows, unknowns = kind.observations, len(plain.root)
    if rows <= unknowns:
        raise too_few_rows(rows, unknowns)
    power = _LEVERAGE_POWERS.get(kind.cov_type, 0)
    root, groups, decisive = information.sandwich(target, power, kind.has_repeats, kind.groups)
    if decisive >= 0 and is_reported:
        raise ValueError(
            f"cov_type={kind.cov_type!r} divides by 1 - leverage, and row {decisive} has a "
            "leverage of 1: it decides a coefficient alone, as a far outlier or the only row of a "
            "level does. Drop that row, or merge its level with another."
        )
    factor = rows / (rows - unknowns) if kind.cov_type == "HC1" else 1
    if kind.cov_type == "cluster":
        if groups < 2:
            raise ValueError("groups has a single group with weight; clustered errors need more")
        factor = groups / (groups - 1) * (rows - 1) / (rows - unknowns)
    return Errors(plain._replace(root=root), math.sqrt(factor), groups)


def without_vanished(errors: Array, plain: Array) -> Array:
    """NaN where a robust error is only rounding: no residual bears on that estimate."""
    return np.where(errors < _VANISHED_SHARE * plain, np.nan, errors)


def too_few_rows(rows: float, unknowns: int) -> ValueError:
    return ValueError(
        f"X has {rows:.0f} rows for {unknowns} coefficients: too few to measure the noise"
    )


def _with_ones(rows: LocalData) -> LocalData:
    return LocalData(rows.X, np.ones(len(rows.y)), (rows.all_weights() > 0).astype(np.float64))


def find_constant(rows: Data, basis: Basis, terms: int) -> Array | None:
    """The coefficients of the basis that give every row the score 1, if there are any."""
    if basis.has_intercept:
        return np.append(np.zeros(terms), 1)
    objective = LeastSquaresObjective(1, basis.degree, False, 0, basis.linear)
    fit = core.Information(rows.changed(_with_ones, targets=()), objective)
    if fit.dependences or 2 * fit.losses[0] > _CONSTANT_SHARE * rows.shape[0]:
        return None
    # A polynomial's basis depends on the rows alone.
    return fit.estimates(0) if basis.degree > 1 else fit.optimum[0] / np.append(basis.scale, 1)
