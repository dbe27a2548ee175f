"""Ridge, the lasso, and the searches for their penalties and for a polynomial's degree."""

import json
import os
import subprocess
import tempfile
from contextlib import contextmanager
from functools import partial
from importlib import import_module
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import problems
from harness.machine import INSTALLED, THREADS
from harness.race import Race
from harness.tuning import Solver, tuned_race
from scipy import sparse
from sklearn import linear_model
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures

import vorofit as vf
from races.estimators import peer_classes

MAX_ITERATIONS = 100_000
RIDGE_ALPHAS = np.logspace(-2, 4, 50)


def _squares(X, y, model):
    return np.sum((X @ model.coef_ + model.intercept_ - y) ** 2)


def _ridge_objective(X, y, alpha):
    X = problems.as_float64(X)
    return lambda model: _squares(X, y, model) + alpha * model.coef_ @ model.coef_


def _lasso_objective(X, y, alpha):
    X = problems.as_float64(X)
    return lambda model: _squares(X, y, model) / 2 / len(y) + alpha * np.abs(model.coef_).sum()


def _above(objective, best):
    return lambda model: float(objective(model) / objective(best) - 1)


def ridge_race(X, y, alpha=1.0):
    def ours():
        return vf.Ridge(alpha).fit(X, y)

    objective = _ridge_objective(X, y, alpha)
    if sparse.issparse(X):

        def fit(solver, tolerance):
            return linear_model.Ridge(alpha, solver=solver, tol=tolerance).fit(X, y)

        solvers = {name: Solver(partial(fit, name)) for name in ("sparse_cg", "lsqr")}
        converged = partial(fit, "lsqr", 1e-12)
        return tuned_race(ours, solvers, objective, converged=converged, problem=(X, y, alpha))
    peers = {
        library: lambda kind=kind: kind(alpha).fit(X, y)
        for library, kind in peer_classes("Ridge").items()
        if library != "intelex" or X.shape[1] <= len(X)  # it would factor X'X
    }
    best = linear_model.Ridge(alpha).fit(problems.as_float64(X), y)
    return Race(ours, peers, _above(objective, best), X=X)


def ridge_search_race(X, y):
    """A wrong choice of alpha shows as a gap."""
    best = linear_model.RidgeCV(RIDGE_ALPHAS).fit(X, y)
    peers = {"scikit-learn": lambda: linear_model.RidgeCV(RIDGE_ALPHAS).fit(X, y)}
    gap = _above(_ridge_objective(X, y, best.alpha_), best)
    return Race(lambda: vf.RidgeCV(RIDGE_ALPHAS).fit(X, y), peers, gap)


def _path(X, y):
    """100 alphas down to a hundredth of the largest."""
    return np.abs(X.T @ (y - y.mean())).max() / len(y) * np.geomspace(1, 1e-2, 100)


@contextmanager
def _adelie(X, y, alphas, folds):
    """Its solver, if VOROFIT_ADELIE names a Python that has it."""
    python = os.environ.get("VOROFIT_ADELIE")
    if not python or sparse.issparse(X):
        yield {}
        return
    with tempfile.NamedTemporaryFile(suffix=".npz") as file:
        np.savez(file, X=X, y=y, alphas=alphas, folds=folds)
        file.flush()
        command = [python, "-I", Path(__file__).with_name("adelie_worker.py"), file.name]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        with subprocess.Popen(command, text=True, **pipes) as worker:
            worker.stdout.readline()  # it is ready

            def fit(tolerance):
                print(tolerance, file=worker.stdin, flush=True)
                try:
                    columns, values, intercept = json.loads(worker.stdout.readline())
                except TimeoutError:
                    worker.stdout.readline()  # or it would run on beside the next call
                    raise
                coef = np.bincount(columns, values, X.shape[1])
                return SimpleNamespace(coef_=coef, intercept_=intercept)

            yield {"adelie": Solver(fit, warm_up_tolerance=1e-4, first_tolerance=1e-6)}


def _scikit_learn_solvers(X, fit):
    """fit(tolerance, precompute), the likely winner first."""
    is_tall = X.shape[0] > X.shape[1] and not sparse.issparse(X)
    names = {"scikit-learn, Gram matrix": True} if is_tall else {"scikit-learn": False}
    return {
        name: Solver(partial(fit, precompute=gram), first_tolerance=1e-2)
        for name, gram in names.items()
    }


@contextmanager
def lasso_race(X, y):
    alphas = _path(X, y)

    def fit(tolerance, kind=linear_model.Lasso, **settings):
        return kind(alphas[-1], tol=tolerance, max_iter=MAX_ITERATIONS, **settings).fit(X, y)

    solvers = _scikit_learn_solvers(X, fit)
    for name in ("skglm", "celer"):
        if name in INSTALLED:
            solvers[name] = Solver(partial(fit, kind=import_module(name).Lasso), 1e-4, 1e-1)
    if X.shape[0] < X.shape[1]:
        solvers = dict(reversed(solvers.items()))
    with _adelie(X, y, alphas[::11], 0) as adelie:
        yield tuned_race(
            lambda: vf.Lasso(alphas[-1]).fit(X, y),
            solvers | adelie,
            _lasso_objective(X, y, alphas[-1]),
            converged=partial(next(iter(solvers.values())).fit, 1e-10),
            problem=(X, y, "lasso"),
            X=X,
        )


@contextmanager
def lasso_search_race(X, y, folds=5):
    """Peers show only their last fit, so that is judged, at the alpha of our choice."""
    alphas = _path(X, y)

    def ours():
        return vf.LassoCV(alphas=alphas, cv=folds).fit(X, y)

    def fit(tolerance, precompute):
        settings = {"tol": tolerance, "max_iter": MAX_ITERATIONS, "precompute": precompute}
        return linear_model.LassoCV(alphas=alphas, cv=folds, n_jobs=THREADS, **settings).fit(X, y)

    def by_paths(path, tolerance):
        errors = np.zeros(len(alphas))
        for test in np.array_split(np.arange(len(y)), folds):
            train = np.delete(np.arange(len(y)), test)
            coefs, intercepts = path(X[train], y[train], alphas, tolerance)
            errors += ((X[test] @ coefs + intercepts - y[test, None]) ** 2).mean(axis=0)
        coefs, intercepts = path(X, y, alphas[[errors.argmin()]], tolerance)
        return SimpleNamespace(coef_=coefs[:, 0], intercept_=intercepts[0])

    solvers = _scikit_learn_solvers(X, fit)
    if X.shape[0] < X.shape[1]:
        paths = {"celer": _celer_path, "skglm": _skglm_path}
        solvers |= {
            name: Solver(partial(by_paths, path), 1e-2, 1e-2)
            for name, path in paths.items()
            if name in INSTALLED
        }
    alpha = ours().alpha_
    with _adelie(X, y, alphas, folds) as adelie:
        yield tuned_race(
            ours,
            adelie | solvers if X.shape[0] < X.shape[1] else solvers | adelie,
            _lasso_objective(X, y, alpha),
            converged=lambda: linear_model.Lasso(alpha, tol=1e-10, max_iter=MAX_ITERATIONS).fit(
                X, y
            ),
            problem=(X, y, "lasso search", folds),
        )


def _celer_path(X, y, alphas, tolerance):
    from celer import celer_path

    means = np.ravel(X.mean(axis=0))
    if sparse.issparse(X):
        design, offsets = X.tocsc(), {"X_offset": means, "X_scale": np.ones(len(means))}
    else:
        design, offsets = np.asfortranarray(X - means), {}
    coefs = celer_path(
        design, y - y.mean(), "lasso", alphas=alphas, tol=tolerance, prune=True, **offsets
    )[1]
    return coefs, y.mean() - means @ coefs


def _skglm_path(X, y, alphas, tolerance):
    from skglm import Lasso

    design = X.tocsc() if sparse.issparse(X) else np.asfortranarray(X)
    thetas = Lasso(tol=tolerance).path(design, y, alphas)[1]
    return thetas[:-1], thetas[-1]


def degree_search_race(rows, folds=5):
    X, y = problems.curve(rows)
    pipeline = make_pipeline(
        PolynomialFeatures(include_bias=False), linear_model.LinearRegression()
    )
    grid = {"polynomialfeatures__degree": range(1, 11)}
    search = partial(GridSearchCV, pipeline, grid, cv=folds, scoring="neg_mean_squared_error")
    peers = {
        f"GridSearchCV, n_jobs {jobs}": lambda jobs=jobs: search(n_jobs=jobs).fit(X, y)
        for jobs in (THREADS, 1)
    }
    gap = _above(lambda model: np.sum((model.predict(X) - y) ** 2), search().fit(X, y))
    return Race(
        lambda: vf.PolynomialRegressionCV(cv=folds).fit(X, y), peers, lambda model: abs(gap(model))
    )
