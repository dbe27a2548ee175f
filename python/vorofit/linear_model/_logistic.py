"""LogisticRegression."""

import warnings
from typing import Any, Self

import numpy as np

from .._core import core
from .._data.categories import design_reader, find_coding
from .._data.classification import labelled_data
from .._data.frames import framed
from .._data.limits import require_within_limit
from .._data.values import Array
from .._progress import progress_bar
from ._callbacks import FitCallbacks
from ._estimator import column_attributes
from ._logistic_base import RULES, LogisticBase
from ._parameters import BOOLEAN, NOT_NEGATIVE, SHARE, Rules, given_or, number

_RULES = Rules(
    **RULES,
    C=number(lambda value: value > 0, "above 0").or_unset(),
    alpha=NOT_NEGATIVE.or_none(),
    l1_ratio=SHARE.or_none(),
    warm_start=BOOLEAN,
    firth=BOOLEAN,
)


class LogisticRegression(LogisticBase):
    """Logistic regression at its optimum, with the arguments of scikit-learn's class.

    It minimises C * sum(weight * loss) + l1_ratio * |w|_1 + (1 - l1_ratio) * |w|^2 / 2.

    Parameters
    ----------
    penalty : "l2", "l1", "elasticnet" or None
        The older spelling of `l1_ratio` and of `C=np.inf`.
    C : float
        The inverse of the penalty's strength; `np.inf` for none.
    alpha : float or None
        The newer spelling: 1 / C. It is an error beside a C other than 1.
    l1_ratio : float
        0 for an L2 penalty, 1 for L1, and elastic net between.
    tol : float
        The fit proves a relative gap of at most max(tol^2, 1e-13), or warns.
    solver : str
        "liblinear" fits one class against the rest and penalises intercept / `intercept_scaling`.
        "gd" is plain descent on standardised columns. Every other name of scikit-learn's gets the
        method that suits the data, which `solver_` names.
    multi_class : "auto", "ovr" or "multinomial"
    max_iter : int
        Steps for "gd". Otherwise, an iteration is several Newton steps or many cheaper ones.
    learning_rate : float or None
        The step of "gd"; None picks a safe one.
    standardize : bool
        Penalise as if the columns had unit variance. `coef_` stays in their own units.
    firth : bool
        Firth's penalty, for two classes and `C=np.inf`: estimates have less bias, and stay finite
        under separation. Its objective is not convex, so `gap_` is inf.
    fit_intercept, intercept_scaling, class_weight, warm_start, verbose
        As in scikit-learn. `verbose` shows a progress bar.
    dual, random_state, n_jobs
        Accepted; they cannot change the optimum.

    Attributes
    ----------
    coef_, intercept_, classes_, n_iter_, n_features_in_, feature_names_in_
        As in scikit-learn, always in float64.
    gap_ : float
        A proven upper bound on (f - f*) / f for the objective f; inf if there is none.
    solver_ : "newton", "lbfgs", "dual-ascent", "proximal-newton" or "gd"
    n_passes_ : float
        How many times X was read; on Dask arrays, the rounds.
    cost_history_, learning_rate_
        For "gd": the objective over C * sum(weight) after each step, and the step.
    """

    __module__ = "vorofit"

    def __init__(
        self,
        penalty: str | None = "deprecated",
        *,
        C: float | str = 1.0,
        alpha: float | None = None,
        l1_ratio: float | None = 0.0,
        dual: bool | str = False,
        tol: float = 1e-4,
        fit_intercept: bool = True,
        intercept_scaling: float | str = 1,
        class_weight: Any = None,
        random_state: Any = None,
        solver: str = "lbfgs",
        max_iter: int = 100,
        multi_class: str = "auto",
        verbose: int = 0,
        warm_start: bool = False,
        n_jobs: int | None = None,
        learning_rate: float | None = None,
        standardize: bool = False,
        firth: bool = False,
    ) -> None:
        self.penalty = penalty
        self.C = C
        self.alpha = alpha
        self.l1_ratio = l1_ratio
        self.dual = dual
        self.tol = tol
        self.fit_intercept = fit_intercept
        self.intercept_scaling = intercept_scaling
        self.class_weight = class_weight
        self.random_state = random_state
        self.solver = solver
        self.max_iter = max_iter
        self.multi_class = multi_class
        self.verbose = verbose
        self.warm_start = warm_start
        self.n_jobs = n_jobs
        self.learning_rate = learning_rate
        self.standardize = standardize
        self.firth = firth

    def _C(self) -> float:
        C = given_or(self.C, 1.0)
        if self.alpha is None:
            return C
        if C != 1:
            raise ValueError(f"Set either alpha or C, not both; got alpha={self.alpha} and C={C}")
        return 1 / float(self.alpha) if self.alpha else np.inf

    def _penalty(self) -> tuple[float, float]:
        return self._C_in_force(self._C()), self._l1_ratio_in_force(self.l1_ratio)

    def _start(self, classes: int, columns: int) -> Array | None:
        """The last fit, if it is wanted and has the right shape."""
        if not (self.warm_start and hasattr(self, "coef_")):
            return None
        coef, intercept = self._model()
        fits = coef.shape == (classes if classes > 2 else 1, columns)
        return np.vstack([coef.T, intercept]) if fits else None

    def _require_firth_possible(self, C: float, classes: int, columns: int) -> None:
        if np.inf > C:
            raise ValueError(f"firth=True is a penalty of its own, and needs C=np.inf; got C={C}")
        if classes > 2:
            raise ValueError(f"firth=True is for two classes, and y has {classes}")
        if self.solver == "gd":
            raise ValueError("solver='gd' does not take firth=True; use solver='auto'")
        require_within_limit("columns of a direct solve", columns, "firth=True")

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit to an array, a frame, a sparse matrix or a Dask array."""
        _RULES.check(self)
        self._require_target(y)
        if self.penalty in (None, "none") and (self._C() not in (1, np.inf) or self.l1_ratio):
            warnings.warn("penalty=None overrides C and l1_ratio", stacklevel=2)
        table, (C, l1_ratio) = framed(X), self._penalty()
        coding = find_coding(table, sample_weight, np.inf > C, self.fit_intercept)
        as_X = design_reader(coding, sample_weight is not None)
        data = labelled_data(table, y, sample_weight, self.class_weight, as_X)
        rows, classes = data.rows, data.classes
        if self.firth:
            self._require_firth_possible(C, len(classes), rows.shape[1])
            if sample_weight is not None or self.class_weight is not None:
                from ..inference import with_firths_weights

                rows = with_firths_weights(rows)
        columns = column_attributes(table, rows.shape[1], coding)
        objective = self._objective(len(classes), C, l1_ratio)
        start = self._start(len(classes), rows.shape[1])
        total = self.max_iter if self.solver == "gd" else None
        with (
            progress_bar(self.verbose, "logistic regression", total) as report,
            FitCallbacks(self, X, y, sample_weight) as callbacks,
        ):

            def observe(iteration: int, gap: float, coef: Array, intercept: Array) -> bool:
                if report:
                    report(None, f"gap {gap:.0e}")
                logit = self._logit_per_score(len(classes))
                so_far = {
                    "coef_": coef / logit,
                    "intercept_": intercept / logit,
                    "classes_": classes,
                }
                return callbacks.after_step(columns | so_far)

            fitter, is_observed = core.LogisticFitter(rows), report or callbacks.are_set
            solution = self._solve(
                fitter, rows, objective, start, observe if is_observed else None, report
            )
            self._warn_if_unfinished(data, objective, solution.coef, columns, solution.reports)
            fitted = self._attributes(solution, data, objective, sample_weight)
            fitted["n_passes_"] = fitter.passes
            self._adopt(fitted | columns)
        return self
