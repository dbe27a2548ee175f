"""The degrees and ridges of a search, and those whose scores float64 cannot confirm."""

import os
import warnings
from collections.abc import Callable

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from .._data.values import Array
from ._regressor import USUAL_OPTIONS

# A search goes to multiprecision once all its candidates have been tried.
IN_FLOAT64 = USUAL_OPTIONS._replace(effort=0)
# Shares of the cycles that one fit may take there: some seconds, and hardly noticed.
_FAIR_EFFORT, _SLIGHT_EFFORT = 0.02, 3e-4
# Without a ridge, a degree has overfitted if its errors are this many times those of a lower one.
_OVERFITTED_RATIO = 100


def candidate_grid(degrees: Array, ridges: Array) -> Array:
    """Of shape (degrees, ridges, 3): the degree, the ridge, and no lasso."""
    return np.array([[(degree, ridge, 0) for ridge in ridges] for degree in degrees], float)


def warn_of_candidates() -> None:
    message = (
        "The fits of some candidates did not converge, so their scores are in doubt. Centre the "
        "columns, raise max_iter or tol, or leave out the weakest penalties and highest degrees."
    )
    warnings.warn(message, ConvergenceWarning, skip_file_prefixes=(os.path.dirname(__file__),))


def confirm(
    errors: Array,
    degrees: Array,
    ridges: Array,
    is_sure: Array,
    is_due: Array,
    solve: Callable[[int, int, float], float | None],
) -> Array:
    """Calls solve(degree's place, ridge's place, effort), which gives the error or else None.

    The tables have a row a degree and a column a ridge. Those that are due get the call, from the
    lowest degree on. One that seems to have overfitted, as a lower one surely has, gets a slight
    effort. Returns where that was too little, and warns of any others that stay unsure.
    """
    errors, is_sure, is_given_up = errors.copy(), is_sure.copy(), np.zeros_like(is_due)
    limit, has_overfitted = np.inf, False
    for at in np.argsort(degrees):
        for ridge in np.flatnonzero(is_due[at]):
            has_lost = has_overfitted and ridges[ridge] == 0 and not errors[at, ridge] <= limit
            error = solve(int(at), int(ridge), _SLIGHT_EFFORT if has_lost else _FAIR_EFFORT)
            if error is None:
                is_given_up[at, ridge] = has_lost
            else:
                errors[at, ridge], is_sure[at, ridge] = error, True
        has_overfitted |= (errors[at, is_sure[at] & (ridges == 0)] > limit).any()
        limit = min(limit, _OVERFITTED_RATIO * float(errors[at, is_sure[at]].min(initial=np.inf)))
    if (is_due & ~is_sure & ~is_given_up).any():
        warn_of_candidates()
    return is_given_up
