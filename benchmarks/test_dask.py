"""Logistic regression on Dask arrays, over worker processes on this machine."""

from contextlib import contextmanager
from functools import partial

import numpy as np
import problems
import pytest
from harness import resident
from harness.race import GAP
from harness.tuning import Solver, tuned_race
from races.logistic import TIGHT, objective
from scipy.special import expit
from sklearn.linear_model import LogisticRegression

import vorofit as vf

dask = pytest.importorskip("dask")
da = pytest.importorskip("dask.array")
distributed = pytest.importorskip("distributed")

WORKERS = 2
WORKER_BYTES = 500 * 10**6
CHUNK_ROWS, COLUMNS = 50_000, 30


@contextmanager
def local_client(**options):
    # A fit that holds on to its chunks must fail, not hide them on disk or wait for ever.
    no_relief = {
        f"distributed.worker.memory.{name}": False for name in ("target", "spill", "pause")
    }
    with (
        dask.config.set(no_relief),
        distributed.LocalCluster(
            n_workers=WORKERS,
            threads_per_worker=1,
            host="127.0.0.1",
            dashboard_address=None,
            scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},  # its health pages stay on
            **options,
        ) as cluster,
        distributed.Client(cluster) as client,
    ):
        yield client


def fit_unpenalised(X, y):
    return vf.LogisticRegression(C=np.inf).fit(X, y)


def test_against_dask_glm(contest):
    dask_glm = pytest.importorskip("dask_glm.estimators")
    X, y = problems.classification(1_000_000, COLUMNS)
    with local_client() as client:
        chunked = client.persist([da.from_array(array, {0: len(y) // 8}) for array in (X, y)])
        distributed.wait(chunked)

        def fit(solver, tolerance):
            return dask_glm.LogisticRegression(solver=solver, tol=tolerance, lamduh=0).fit(*chunked)

        race = tuned_race(
            partial(fit_unpenalised, *chunked),
            # Its L-BFGS does not run on SciPy 1.18.
            {"dask-glm newton": Solver(partial(fit, "newton"))},
            lambda model: objective(X, y, model.coef_, model.intercept_, C=np.inf),
            converged=lambda: LogisticRegression(C=np.inf, solver="newton-cg", tol=TIGHT).fit(X, y),
            problem=(X, y),
            details=lambda model: {"rounds": float(model.n_passes_)},
        )
        contest("Dask: 1M x 30 in 8 chunks, unpenalised", race, 5)


def lazy_problem(n_chunks):
    """Chunks that are generated again whenever they are needed."""
    random = da.random.default_rng(0)
    X = random.random((n_chunks * CHUNK_ROWS, COLUMNS), chunks=(CHUNK_ROWS, -1))
    scores = X.map_blocks(np.dot, np.linspace(-1, 1, COLUMNS), drop_axis=1, dtype=float)
    return X, (random.random(len(X), chunks=CHUNK_ROWS) < expit(scores)).astype(int)


def _chunk_sums(X, y, weights):
    design = np.column_stack([X, np.ones(len(X))])
    p = expit(design @ weights)
    hessian = design.T @ (design * (p * (1 - p))[:, None])
    return objective(design, y, weights, 0, C=np.inf), design.T @ (p - y), hessian


def newton_gap(X, y, model):
    """Near the optimum f - f* = g' H^-1 g / 2, which takes one pass and no peer's fit."""
    weights = np.append(model.coef_, model.intercept_)
    chunks = zip(X.to_delayed().ravel(), y.to_delayed(), strict=True)
    sums = dask.compute(*(dask.delayed(_chunk_sums)(*chunk, weights) for chunk in chunks))
    value, gradient, hessian = map(sum, zip(*sums, strict=True))
    return gradient @ np.linalg.solve(hessian, gradient) / (2 * value)


@resident.needs_linux
def test_larger_than_memory(record):
    n_chunks = -(-4 * WORKERS * WORKER_BYTES // (8 * CHUNK_ROWS * COLUMNS))
    with local_client(memory_limit=WORKER_BYTES) as client:
        workers = set(client.nthreads())

        def fit_with_peak(X, y):
            client.run(resident.reset_peak)
            return fit_unpenalised(X, y), max(client.run(resident.peak_megabytes).values())

        _, small_peak = fit_with_peak(*lazy_problem(n_chunks // 10))
        X, y = lazy_problem(n_chunks)
        model, peak = fit_with_peak(X, y)
        assert set(client.nthreads()) == workers, "a worker ran out of memory and was replaced"
        assert newton_gap(X, y, model) <= GAP

    case = f"Dask: {X.nbytes / 1e9:.1f} GB in {model.n_passes_:g} rounds, a worker's peak"
    # Flat: ten times the data may cost a worker four more chunks in flight, and nothing else.
    limit = small_peak + 4 * X.nbytes / n_chunks / 1e6
    record(case, peak, "MB", f"at most {limit:.0f}", peak <= limit)
    assert peak <= limit
