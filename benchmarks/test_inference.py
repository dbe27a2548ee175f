"""Fits with robust and clustered standard errors."""

import signal
import time

import numpy as np
import pandas as pd
import pytest
from problems import shape_name
from races.inference import errors_race

import vorofit as vf


@pytest.mark.parametrize("kind", ["least squares", "logistic"])
@pytest.mark.parametrize(
    ("rows", "columns", "groups", "target"), [(1_000_000, 20, 5000, 10), (60_000, 150, 20_000, 5)]
)
def test_clustered(contest, kind, rows, columns, groups, target):
    case = f"{kind}, {groups:,} clusters: {shape_name(rows, columns)}"
    contest(case, errors_race(kind, rows, columns, groups), target)


@pytest.mark.parametrize(("kind", "cov_type"), [("least squares", "HC3"), ("logistic", "HC0")])
@pytest.mark.parametrize(("rows", "columns", "target"), [(500, 5, 1), (300_000, 50, 5)])
def test_robust(contest, kind, cov_type, rows, columns, target):
    race = errors_race(kind, rows, columns, cov_type=cov_type)
    contest(f"{kind}, {cov_type}: {shape_name(rows, columns)}", race, target)


@pytest.mark.parametrize("cov_type", ["nonrobust", "cluster"])
def test_ctrl_c(record, cov_type):
    rng = np.random.default_rng(0)
    levels, y = rng.integers(9990, size=100_000), rng.normal(size=100_000)
    X = pd.DataFrame({"x": rng.normal(size=100_000), "level": pd.Categorical(levels)})
    model, answers = vf.LinearRegression().fit(X, y), [time.perf_counter()]
    earlier = signal.signal(signal.SIGALRM, lambda *_: answers.append(time.perf_counter()))
    signal.setitimer(signal.ITIMER_REAL, 0.02, 0.02)
    try:
        model.summary(X, y, groups=levels if cov_type == "cluster" else None)
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, earlier)
    longest = float(np.diff([*answers, time.perf_counter()]).max())
    case = f"{cov_type} summary of 9,990 levels, longest wait for a signal"
    record(case, longest, "s", "under 1", longest < 1)
