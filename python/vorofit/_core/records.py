"""What the core is asked. It reads these by the names of their fields."""

from collections.abc import Callable
from typing import Any, NamedTuple


class Descent(NamedTuple):
    step: float | None  # None: a safe one
    most_steps: int
    report: Callable[[int], object] | None = None  # called with the steps done, now and then
    momentum: float = 0.0
    keeps_path: bool = False


class LogisticObjective(NamedTuple):
    """The sum of weighted losses + ridge |w|^2 / 2 + lasso |w|_1."""

    classes: int
    is_one_vs_rest: bool
    ridge: float
    lasso: float
    has_intercept: bool
    intercept_scaling: float  # 0: the intercept is not penalised
    standardizes: bool = False  # w counts times its column's standard deviation
    is_firth: bool = False  # two classes, and Firth's penalty in place of the others


class LogisticOptions(NamedTuple):
    tolerance: float  # on the relative gap
    most_iterations: int
    polishes: bool = False  # small and unpenalised fits, to machine precision
    # observe(iteration, estimated gap, coef, intercept) stops the fit by returning True.
    observe: Callable[[int, float, Any, Any], bool] | None = None
    descent: Descent | None = None


class LeastSquaresObjective(NamedTuple):
    """The weighted squares / 2 + ridge |w|^2 / 2 + lasso |w|_1."""

    targets: int
    degree: int
    has_intercept: bool
    ridge: float
    linear: list[int]  # the columns that get no powers or products
    lasso: float = 0.0
    is_positive: bool = False
    is_per_weight: bool = False  # both penalties count times the total weight
    standardizes: bool = False  # w counts times its term's standard deviation
    deviations: Any = None  # those, if they are not to come from the rows


class Basis(NamedTuple):
    """Newton's basis of polynomials: see PolynomialBasis in the core."""

    shift: Any
    scale: Any
    degree: int
    has_intercept: bool
    linear: list[int]
    elimination: dict[str, Any] | None = None  # of far rows
    shear: Any = None


class Covariance(NamedTuple):
    """Estimates in a basis, with the covariance root' root."""

    basis: Basis
    estimates: Any  # (contrasts, terms + 1), the constants last
    root: Any  # with a column for each of them


class LeastSquaresOptions(NamedTuple):
    descent: Descent | None = None
    tolerance: float = 0.0  # of the descent, or of an iterative solver
    polishes: bool = True
    most_iterations: int = 100
    start: Any = None  # (columns + 1, targets)
    effort: float = 1.0  # the share of the cycles that a polynomial may take in multiprecision
