"""What the core is asked. It reads these by the names of their fields."""

from collections.abc import Callable
from typing import Any, NamedTuple


class Descent(NamedTuple):
    step: float | None  # None: a safe one
    most_steps: int
    report: Callable[[int], object] | None = None  # called with the steps done, now and then


class LogisticObjective(NamedTuple):
    """The sum of weighted losses + ridge |w|^2 / 2 + lasso |w|_1."""

    classes: int
    is_one_vs_rest: bool
    ridge: float
    lasso: float
    has_intercept: bool
    intercept_scaling: float  # 0: the intercept is not penalised


class LogisticOptions(NamedTuple):
    tolerance: float  # on the relative gap
    most_iterations: int
    polishes: bool = False  # small and unpenalised fits, to machine precision
    # observe(iteration, estimated gap, coef, intercept) stops the fit by returning True.
    observe: Callable[[int, float, Any, Any], bool] | None = None
    descent: Descent | None = None


class LeastSquaresObjective(NamedTuple):
    targets: int
    degree: int
    has_intercept: bool
    ridge: float
    linear: list[int]  # the columns that get no powers or products


class Basis(NamedTuple):
    """Newton's basis of polynomials: see PolynomialBasis in the core."""

    shift: Any
    scale: Any
    degree: int
    has_intercept: bool
    linear: list[int]


class LeastSquaresOptions(NamedTuple):
    with_errors: bool = False
    descent: Descent | None = None
    tolerance: float = 0.0  # of the descent
