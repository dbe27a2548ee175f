"""LogisticRegression and LogisticRegressionCV against the best-tuned peer."""

from functools import partial

import numpy as np
import problems
from harness import floor
from harness.machine import THREADS
from harness.timing import measure
from harness.tuning import Solver, tuned_race
from scipy import sparse, special
from sklearn.linear_model import LogisticRegressionCV
from sklearn.model_selection import StratifiedKFold

import vorofit as vf
from races import logistic_peers

TIGHT = 1e-9


def objective(X, y, coef, intercept, C=1.0, l1_ratio=0.0, sample_weight=None):
    """sum of weight * loss + (l1_ratio |coef|_1 + (1 - l1_ratio) |coef|^2 / 2) / C."""
    coef = np.atleast_2d(coef).astype(np.float64)
    scores = X @ coef.T + intercept
    if len(coef) == 1:
        losses = np.logaddexp(0, (1 - 2.0 * y) * scores[:, 0])
    else:
        losses = special.logsumexp(scores, axis=1) - scores[np.arange(len(y)), y]
    penalty = l1_ratio * np.abs(coef).sum() + (1 - l1_ratio) * (coef**2).sum() / 2
    return (losses.sum() if sample_weight is None else sample_weight @ losses) + penalty / C


def _converged(solvers):
    return next(iter(solvers.values())).fit(TIGHT)


def _pass_details(X, y, model):
    """The passes of a fit and, on large dense data, the time of one against a read of X."""
    details = {"passes": float(model.n_passes_)}
    n_bytes = floor.size_in_bytes(X)
    if n_bytes >= floor.SMALLEST_BYTES and not sparse.issparse(X):
        binary = len(model.coef_) == 1
        theta = model.coef_[0] if binary else model.coef_.T.copy()
        loss = "logistic" if binary else "softmax"
        seconds, _ = measure(partial(vf.grad, X, y, theta, loss=loss))
        read = floor.read_seconds(n_bytes)
        details |= {"pass ms": 1e3 * seconds, "read ms": 1e3 * read, "pass / read": seconds / read}
    return details


def fit_race(X, y, *, form="C order", weighted=False, **penalty):
    """A fit with defaults but for `penalty`: C and l1_ratio. y holds 0 to K - 1."""
    X = problems.FORMS[form](X)
    exact_X = problems.as_float64(X)
    weights = problems.sample_weights(len(y)) if weighted else None
    terms = {**penalty, "sample_weight": weights}
    return tuned_race(
        lambda: vf.LogisticRegression(**penalty).fit(X, y, sample_weight=weights),
        logistic_peers.solvers(X, y, **terms),
        lambda model: objective(exact_X, y, model.coef_, model.intercept_, **terms),
        converged=lambda: _converged(logistic_peers.solvers(exact_X, y, **terms)),
        problem=(X, y, terms),
        X=X,
        details=partial(_pass_details, X, y),
    )


def one_vs_rest_race(X, y, penalised_intercept=False):
    options = {"solver": "liblinear"} if penalised_intercept else {}

    def summed_objective(model):
        binary_models = getattr(model, "estimators_", [model])
        coef = np.vstack([binary.coef_ for binary in binary_models])
        intercept = np.hstack([binary.intercept_ for binary in binary_models])
        total = sum(objective(X, y == k, coef[k], intercept[k]) for k in range(len(coef)))
        return total + penalised_intercept * (intercept @ intercept) / 2

    solvers = logistic_peers.one_vs_rest_solvers(X, y, penalised_intercept)
    return tuned_race(
        lambda: vf.LogisticRegression(multi_class="ovr", **options).fit(X, y),
        solvers,
        summed_objective,
        converged=partial(_converged, solvers),
        problem=(X, y, "one-vs-rest", options),
        X=X,
    )


def cross_validation_race(X, y, n_values=10, n_folds=5):
    """The gap is the worst among the fits of every fold and every C."""
    Cs, folds = np.logspace(-4, 4, n_values), StratifiedKFold(n_folds)
    # scikit-learn is changing the defaults of the last three, so both sides are told.
    options = {
        "Cs": Cs,
        "cv": folds,
        "l1_ratios": (0,),
        "scoring": "accuracy",
        "use_legacy_attributes": False,
    }

    def objectives(model):
        paths = model.coefs_paths_.reshape(n_folds, n_values, -1, X.shape[1] + 1)
        return np.array(
            [
                objective(X[train], y[train], weights[:, :-1], weights[:, -1], C)
                for (train, _), path in zip(folds.split(X, y), paths, strict=True)
                for C, weights in zip(Cs, path, strict=True)
            ]
        )

    def fit(solver, n_jobs, tolerance):
        settings = {"solver": solver, "n_jobs": n_jobs, "max_iter": logistic_peers.MAX_ITERATIONS}
        return LogisticRegressionCV(tol=tolerance, **settings, **options).fit(X, y)

    solvers = {
        f"{solver}, n_jobs {n_jobs}": Solver(partial(fit, solver, n_jobs))
        for solver in ("newton-cholesky", "newton-cg", "lbfgs")
        for n_jobs in (1, THREADS)
    }
    return tuned_race(
        lambda: vf.LogisticRegressionCV(**options).fit(X, y),
        solvers,
        objectives,
        converged=partial(_converged, solvers),
        problem=(X, y, n_values, n_folds),
        X=X,
    )


def categorical_race(frame, y):
    """Both sides are given the frame, and keep every level."""
    import pandas as pd
    from glum import GeneralizedLinearRegressor

    design = sparse.csr_array(
        pd.get_dummies(frame, sparse=True).astype(pd.SparseDtype(float, 0)).sparse.to_coo()
    )
    glum = partial(GeneralizedLinearRegressor, family="binomial", alpha=1 / len(y), l1_ratio=0)
    solvers = {"glum": Solver(lambda tolerance: glum(gradient_tol=tolerance).fit(frame, y))}
    return tuned_race(
        lambda: vf.LogisticRegression().fit(frame, y),
        solvers,
        lambda model: objective(design, y, model.coef_, model.intercept_),
        converged=partial(_converged, solvers),
        problem=(design, y, "frame"),
        details=lambda model: {"passes": float(model.n_passes_)},
    )
