"""LinearRegression."""

from sklearn import linear_model

from ._least_squares import RULES, LeastSquares
from ._parameters import BOOLEAN, Rules

_RULES = Rules(**RULES, positive=BOOLEAN)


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
    learning_rate : float or None
        The step of "gd"; None picks a safe one.
    max_iter, tol
        For "gd" and the fits that iterate: the most steps, and the square root of the relative gap
        at which to stop.
    positive : bool
        Keep every coefficient at 0 or above.
    standardize : bool
        Apply the ridge as if the columns had unit variance. `coef_` stays in their own units.
    copy_X, n_jobs
        Accepted as scikit-learn spells them. X is never changed, and all threads are used.

    Attributes
    ----------
    coef_, intercept_, n_features_in_, feature_names_in_
        As in scikit-learn, always in float64.
    rank_ : int or None
        Of the scaled columns, centred if there is an intercept. A ridge makes it full. None for
        a fit that iterates: with `positive`, or on large sparse data.
    n_iter_, n_passes_
        The iterations (1 for a direct solve), and how many times X was read.
    gap_ : float
        For "gd", `positive` and a ridge that iterates: a proven bound on the relative gap.
    cost_history_, learning_rate_
        For "gd": the objective over 2 * sum(weight) after each step, and the step.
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
        standardize: bool = False,
    ) -> None:
        super().__init__(fit_intercept, ridge, solver, learning_rate, max_iter, tol, standardize)
        self.copy_X = copy_X
        self.n_jobs = n_jobs
        self.positive = positive
