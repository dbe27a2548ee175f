"""What the core is asked. It reads these by the names of their fields."""

from typing import NamedTuple


class Problem(NamedTuple):
    """The sum of weighted losses + ridge |w|^2 / 2 + lasso |w|_1."""

    classes: int
    is_one_vs_rest: bool
    ridge: float
    lasso: float
    has_intercept: bool
    intercept_scaling: float  # 0: the intercept is not penalised
