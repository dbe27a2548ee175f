"""LinearRegression."""

from sklearn import linear_model

from ._least_squares import RULES, LeastSquares
from ._parameters import Rule, Rules

_RULES = Rules(
    **RULES,
    positive=Rule(
        lambda value: value is not None and not value, "False, as signs cannot be constrained"
    ),
)


# RANSACRegressor knows the least rows of a fit only for an instance of that class.
@linear_model.LinearRegression.register
class LinearRegression(LeastSquares):
    """Least squares, right to the last digits.

    It minimises sum(weight * (y - X w - b)^2) + ridge * |w|^2. Of several such w, it takes the
    shortest, unless its terms would cancel so much that the fit suffers.

    Parameters
    ----------
    fit_intercept : bool
    ridge : float
        What `alpha` is in scikit-learn's Ridge.
    solver : "auto", "direct" or "gd"
        The first two solve directly; "gd" is plain descent on standardised columns.
    learning_rate, max_iter, tol
        For "gd": the step (None picks a safe one), the most steps, and the square root of the
        relative gap at which to stop.
        positive : False
    copy_X, n_jobs

        Accepted as scikit-learn spells them. X is never changed, and all threads are used.

    Attributes
    ----------
    coef_, intercept_, n_features_in_, feature_names_in_
        As in scikit-learn, always in float64.
    rank_ : int
        Of the scaled columns, centred if there is an intercept. A ridge makes it full.
    n_iter_, n_passes_
        The steps of "gd" (otherwise 1), and how many times X was read.
    cost_history_, learning_rate_, gap_
        For "gd": the objective over 2 * sum(weight) after each step, the step, and an upper bound
        on the relative gap.
    """

    __module__ = "vorofit"
    _rules = _RULES

    def __init__(
        self,
        *,
        fit_intercept: bool = True,
        ridge: float = 0.0,
        solver: str = "auto",
        learning_rate: float | None = None,
        max_iter: int = 10_000,
        tol: float = 1e-4,
        copy_X: bool = True,
        n_jobs: int | None = None,
        positive: bool = False,
    ) -> None:
        super().__init__(fit_intercept, ridge, solver, learning_rate, max_iter, tol)
        self.copy_X = copy_X
        self.n_jobs = n_jobs
        self.positive = positive
