"""Memory and import time, each in a fresh process, where no freed heap can hide an allocation."""

import multiprocessing
import statistics
import subprocess
import sys
from concurrent.futures import ProcessPoolExecutor

import numpy as np
import problems
import pytest
from harness import resident

import vorofit as vf

ESTIMATORS = ["LogisticRegression", "LinearRegression"]


def in_fresh_process(function, *arguments):
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def fit_from_files(estimator, folder, mmap_mode):
    """Return the peak extra megabytes of a fit, and the model."""
    X, y = np.load(folder / "X.npy", mmap_mode), np.load(folder / "y.npy")
    X.sum()  # a map's own pages count as resident, so they come in before the baseline
    kind = getattr(vf, estimator)
    kind().fit(X[:200], y[:200])  # first-use imports
    resident.reset_peak()
    before = resident.current_megabytes()
    model = kind().fit(X, y)
    return resident.peak_megabytes() - before, model


def growth_over_fits(estimator, n_fits):
    X, y = problems.classification(100, 3)

    def megabytes_after(count):
        for _ in range(count):
            getattr(vf, estimator)().fit(X, y)
        return resident.current_megabytes()

    before = megabytes_after(n_fits // 10)
    return megabytes_after(n_fits) - before


@pytest.fixture(scope="module")
def tall(tmp_path_factory):
    X, y = problems.LOGISTIC["tall"]()
    folder = tmp_path_factory.mktemp("tall")
    np.save(folder / "X.npy", X)
    np.save(folder / "y.npy", y)
    yield X, y, folder
    (folder / "X.npy").unlink()


@resident.needs_linux
@pytest.mark.parametrize("source", ["array", "memory map"])
@pytest.mark.parametrize("estimator", ESTIMATORS)
def test_peak_memory(record, tall, estimator, source):
    X, y, folder = tall
    mmap_mode = "r" if source == "memory map" else None
    extra, model = in_fresh_process(fit_from_files, estimator, folder, mmap_mode)
    np.testing.assert_allclose(model.coef_, getattr(vf, estimator)().fit(X, y).coef_, rtol=1e-9)
    limit = X.nbytes / 10 / 1e6 + 32
    case = f"memory: {estimator} on a {X.nbytes / 1e6:.0f} MB {source}, peak extra"
    record(case, extra, "MB", f"at most {limit:.0f}", extra <= limit)
    assert extra <= limit


@resident.needs_linux
@pytest.mark.parametrize("estimator", ESTIMATORS)
def test_no_growth(record, estimator):
    growth = in_fresh_process(growth_over_fits, estimator, 10_000)
    limit = 0.3  # a leak of 32 bytes a fit, the smallest block of malloc, is above this
    case = f"memory: {estimator}, growth over 10,000 fits"
    record(case, growth, "MB", f"at most {limit}", growth <= limit)
    assert growth <= limit


def test_import_time(record):
    script = (
        "import numpy, time; start = time.perf_counter(); import vorofit;"
        "print(1e3 * (time.perf_counter() - start))"
    )
    runs = [float(subprocess.check_output([sys.executable, "-c", script])) for _ in range(7)]
    milliseconds = statistics.median(runs)
    record("import vorofit, after numpy", milliseconds, "ms", "under 30", milliseconds < 30)
