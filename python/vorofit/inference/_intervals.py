"""Intervals for new rows."""

from typing import Any

import numpy as np
from scipy import special

from .._core import core
from .._data.arrays import as_design
from .._data.values import Array
from ..prediction import refuse_not_finite
from ._covariance import Errors


def intervals(X: Any, fits: list[Errors], quantile: float, noises: Any, is_logistic: bool) -> Array:
    """Shaped (rows, 2), or (rows, targets or classes, 2). `noises` add to each score's error."""
    design = as_design(X)
    try:
        found = np.hstack([core.score_errors(fit.record, design) for fit in fits])
    except core.NotFinite:
        raise refuse_not_finite(X) from None
    scores, errors = found[:, ::2], found[:, 1::2] * [fit.scale for fit in fits]
    ends = scores[..., None] + np.hypot(errors, noises)[..., None] * [-quantile, quantile]
    ends = special.expit(ends) if is_logistic else ends
    return ends[:, 0] if ends.shape[1] == 1 else ends
