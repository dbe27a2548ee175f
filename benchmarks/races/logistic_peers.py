"""The peers' solvers of a logistic regression, leaving out those that are hopeless for a shape."""

from functools import partial

import numpy as np
from harness.machine import INSTALLED
from harness.tuning import Solver
from scipy import sparse
from sklearn.linear_model import LogisticRegression
from sklearn.multiclass import OneVsRestClassifier

from races.estimators import peer_classes

MAX_ITERATIONS = 5000
LARGEST_HESSIAN = 1500  # unknowns; above it, one Hessian costs more than a whole newton-cg fit


def _scikit_learn_settings(X, n_scores, l1_ratio):
    """{name: constructor arguments}, the likely winner first."""
    unknowns = (X.shape[1] + 1) * n_scores
    if l1_ratio:
        names = ["newton-cd-gram"] * (unknowns <= LARGEST_HESSIAN) + ["newton-cd", "saga"]
    elif unknowns > LARGEST_HESSIAN:
        names = ["newton-cg", "lbfgs"]
    elif unknowns > LARGEST_HESSIAN / 2:
        names = ["newton-cg", "lbfgs", "newton-cholesky"]
    else:
        names = ["newton-cholesky", "newton-cg", "lbfgs"]
    settings = {name: {"solver": name} for name in names}
    if n_scores > 1 or l1_ratio not in (0, 1):
        return settings
    # liblinear penalises intercept / scaling, so only a large scaling reaches the same optimum.
    liblinear = {
        f"liblinear, intercept_scaling {scale}": {
            "solver": "liblinear",
            "intercept_scaling": scale,
            "max_iter": 100,
        }
        for scale in (100, 10)
    }
    if l1_ratio:
        # saga cannot be interrupted, and beyond this many epochs it has lost to liblinear.
        settings.pop("saga")
        return settings | liblinear | {"saga": {"solver": "saga", "max_iter": 100}}
    return settings | liblinear


def _estimator(kind, tolerance, **arguments):
    return kind(**{"tol": tolerance, "max_iter": MAX_ITERATIONS, "random_state": 0} | arguments)


def solvers(X, y, C=1.0, l1_ratio=0.0, sample_weight=None):
    """{name: Solver} for the binary or multinomial objective. The first converges most surely."""
    n_classes = len(np.unique(y))
    n_scores = 1 if n_classes == 2 else n_classes
    # glum and skglm minimise the mean loss plus alpha times the penalty.
    alpha = 1 / (C * (len(y) if sample_weight is None else sample_weight.sum()))

    def solver(make):
        return Solver(lambda tolerance: make(tolerance).fit(X, y, sample_weight=sample_weight))

    def scikit_learn(kind, **settings):
        return solver(partial(_estimator, kind, C=C, l1_ratio=l1_ratio, **settings))

    found = {}
    if "skglm" in INSTALLED and n_scores == 1 and l1_ratio and sample_weight is None:
        from skglm import SparseLogisticRegression

        found["skglm"] = Solver(
            lambda tolerance: SparseLogisticRegression(alpha, l1_ratio, tolerance, 100).fit(X, y),
            warm_up_tolerance=1e-4,
        )
    for name, settings in _scikit_learn_settings(X, n_scores, l1_ratio).items():
        found[name] = scikit_learn(LogisticRegression, **settings)
    # For anything else intelex calls scikit-learn's own code.
    intelex = peer_classes("LogisticRegression").get("intelex")
    if intelex and not (l1_ratio or sparse.issparse(X)) and sample_weight is None:
        found["intelex"] = scikit_learn(intelex)
    if "glum" in INSTALLED and n_scores == 1 and X.shape[1] < LARGEST_HESSIAN:
        from glum import GeneralizedLinearRegressor

        glum = partial(
            GeneralizedLinearRegressor, family="binomial", alpha=alpha, l1_ratio=l1_ratio
        )
        found["glum"] = solver(lambda tolerance: glum(gradient_tol=tolerance))
    return found


def one_vs_rest_solvers(X, y, penalised_intercept):
    def fit(settings, tolerance):
        binary = _estimator(LogisticRegression, tolerance, **settings)
        return OneVsRestClassifier(binary).fit(X, y)

    choices = _scikit_learn_settings(X, n_scores=1, l1_ratio=0)
    if penalised_intercept:
        choices = {"liblinear": {"solver": "liblinear"}}
    return {name: Solver(partial(fit, settings)) for name, settings in choices.items()}
