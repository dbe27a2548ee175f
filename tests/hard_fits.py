"""Seeded logistic fits of hard tables, each judged by the oracle. Run this file for thousands."""

import argparse
import multiprocessing
import time
import warnings
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from types import SimpleNamespace

import numpy as np
from optimum import Objective, theta_of
from scipy import sparse
from threadpoolctl import threadpool_limits

import vorofit as vf
from vorofit._core import core

# Each sends a small table down routes that otherwise need a large one.
_LARGE = {"small_pass_cycles": 0, "dual_price": 1e30}
THRESHOLDS = {
    "as shipped": {},
    "samples": {**_LARGE, "sample_scale": 0.01},
    "diagonal": {**_LARGE, "richest_model": 0, "hessian_price": 1e30},
    "low rank": {
        **_LARGE,
        "richest_model": 1,
        "low_rank_columns": 0,
        "hessian_price": 1e30,
        "column_copy_bytes": 0,
    },
    "shared": {**_LARGE, "richest_model": 2, "sample_scale": 0.05},
    "per class": {**_LARGE, "richest_model": 3, "hessian_price": 1e30, "orthant_classes": 1},
    "no Hessian": {**_LARGE, "richest_model": 3, "exact_entries": 64, "hessian_price": 1e30},
    "dual": {**_LARGE, "dual_price": 1e-30},
}


@contextmanager
def thresholds(**values):
    lowered = core.Thresholds()
    for name, value in values.items():
        setattr(lowered, name, value)
    core.set_thresholds(lowered)
    try:
        yield
    finally:
        core.set_thresholds(core.Thresholds())


def routes_taken():
    return {name for name, has_run in core.take_routes().items() if has_run}


def _hard_columns(rng, rows):
    """A few columns of one kind, and as many well-scaled ones that carry their signal."""
    Z = rng.normal(size=(rows, 4))
    kind = rng.choice(
        [
            "plain",
            "units",
            "skew",
            "dummies",
            "times",
            "copy",
            "offset",
            "powers",
            "outlier",
            "repeat",
        ]
    )
    if kind == "units":
        return Z[:, :2] * 10.0 ** rng.integers(-6, 9, 2), Z[:, :2]
    if kind == "skew":
        return np.exp(rng.uniform(1, 3) * Z[:, :1]), Z[:, :1]
    if kind == "dummies":
        dummies = np.eye(4)[np.minimum(rng.zipf(2.5, rows), 4) - 1][:, rng.integers(2) :]
        return dummies * rng.choice([1, 1, 1000]), dummies
    if kind == "times":
        start = np.round(rng.choice([1, 1, 1000]) * (1.7e9 + 1e7 * Z[:, 0]))
        return np.column_stack([start, start + np.round(rng.choice([3, 300]) * Z[:, 1])]), Z[:, :2]
    if kind == "copy":
        return np.column_stack([Z[:, 0], Z[:, 0] + 10.0 ** -rng.integers(3, 9) * Z[:, 1]]), Z[:, :2]
    if kind == "offset":
        return Z[:, :1] + 10.0 ** rng.integers(1, 8), Z[:, :1]
    if kind == "powers":
        years, powers = rng.integers(2005, 2021, (rows, 1)), np.arange(1, rng.integers(3, 6))
        return (years**powers).astype(float), ((years - 2012.5) / 6) ** powers
    if kind == "outlier":
        X = Z[:, : rng.integers(1, 3)].copy()
        X[rng.integers(rows)] = rng.choice([-1e6, 1e9, 1e12])
        return X, Z[:, : X.shape[1]]
    return Z[:, [0, 0 if kind == "repeat" else 1]], Z[:, :2]


def _easy_columns(rng, rows, columns, is_sparse):
    if not is_sparse:
        shared = rng.choice([0, 1]) * rng.normal(size=(rows, 3)) @ rng.normal(size=(3, columns))
        return rng.normal(size=(rows, columns)) + shared / 2 + rng.choice([0, 0, 1])
    words = rng.zipf(rng.uniform(1.05, 1.4), (rows, min(columns, 12))) % columns
    owners = np.arange(rows).repeat(words.shape[1])
    return sparse.csr_array((np.ones(words.size), (owners, words.ravel())), (rows, columns))


# (rows, easy columns, classes, is sparse), each past some of the thresholds as shipped.
_LARGE_SHAPES = [
    (40_000, 10, 2, False),
    (20_000, 20, 4, False),
    (8000, 150, 2, False),
    (1500, 700, 2, False),
    (1500, 150, 8, False),
    (1000, 250, 30, False),
    (150, 1500, 2, False),
    (120, 900, 4, False),
    (4000, 8000, 2, True),
    (2000, 2500, 4, True),
    (30_000, 500, 2, True),
]


def draw(seed, is_large=False):
    rng = np.random.default_rng([seed, is_large])
    if is_large:
        rows, easy, classes, is_sparse = _LARGE_SHAPES[seed % len(_LARGE_SHAPES)]
    else:
        rows, easy = int(30 * 25 ** rng.random()), rng.choice([0, 0, 3, 30, 70])
        classes, is_sparse = rng.choice([2, 2, 3, 4]), rng.random() < 0.3
    X, signal = map(
        np.hstack, zip(*(_hard_columns(rng, rows) for _ in range(rng.integers(1, 4))), strict=True)
    )
    hard = X.shape[1]
    scores = signal @ rng.normal(size=(hard, classes)) / np.sqrt(hard)
    if easy:
        more = _easy_columns(rng, rows, easy, is_sparse)
        effects = more @ (rng.normal(size=(easy, classes)) * (rng.random((easy, 1)) < 0.3))
        scores += (effects - effects.mean(axis=0)) / (effects.std() + 1e-9)
        X = sparse.hstack([X, more]) if is_sparse else np.hstack([X, more])
    y = (rng.choice([0.5, 1.5, 4]) * scores + rng.gumbel(size=scores.shape)).argmax(axis=1)
    y[:classes] = np.arange(classes)
    weights = [
        None,
        None,
        rng.exponential(size=rows),
        10 ** rng.uniform(-3, 3, rows),
        rng.integers(0, 3, rows),
    ][rng.integers(5)]
    if weights is not None:
        weights[:classes] += 1
    is_tall = rows > 15 * X.shape[1] * classes
    strengths = [0.01, 1, 1, 100] + ([np.inf] * is_tall if is_large else [1e4, 1e8, 1e15, np.inf])
    case = SimpleNamespace(
        X=sparse.csr_array(X) if is_sparse else X,
        y=y,
        weights=weights,
        hard=hard,
        C=rng.choice(strengths),
        l1_ratio=rng.choice([0, 0, 0.5, 1]),
        intercept=rng.choice(["free", "free", "free", "none", "penalised"]),
        is_one_vs_rest=classes > 2 and rng.random() < 0.2,
        tol=rng.choice([1e-4, 1e-4, 1e-4, 1e-2]),
        thresholds="as shipped"
        if is_large or rng.random() < 0.3
        else rng.choice(list(THRESHOLDS)[:-1]),
    )
    may_ascend = classes > 2 and case.l1_ratio == 0 and case.C < 1e15 and not is_large
    if may_ascend and rng.random() < 0.4:
        case.thresholds = "dual"
    return case


def fit(case):
    """The model, and its warning or ""."""
    model = vf.LogisticRegression(
        C=case.C,
        l1_ratio=case.l1_ratio,
        tol=case.tol,
        fit_intercept=case.intercept != "none",
        solver="liblinear" if case.intercept == "penalised" else "lbfgs",
        multi_class="ovr" if case.is_one_vs_rest or case.y.max() == 1 else "multinomial",
    )
    with thresholds(**THRESHOLDS[case.thresholds]), warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        model.fit(case.X, case.y, case.weights)
    return model, " ".join(str(warning.message) for warning in caught)


def judge(case, model, warning):
    """A verdict. Those that start with FAULT break a promise."""
    parts = [(model, case.y)]
    if case.is_one_vs_rest:
        parts = [
            (SimpleNamespace(coef_=model.coef_[[k]], intercept_=model.intercept_[[k]]), case.y == k)
            for k in model.classes_
        ]
    objectives = [
        Objective(case.X, y, case.C, case.l1_ratio, case.weights, case.intercept, case.hard)
        for _, y in parts
    ]
    if np.inf == case.C and len(case.y) < 1000 and any(each.is_separated() for each in objectives):
        return (
            "separated, and warned"
            if "separation" in warning
            else f"FAULT: separated, but {warning[:40]!r}"
        )
    if "separation" in warning:
        pairs = zip(objectives, parts, strict=True)
        is_flat = any(each.has_flat_direction(theta_of(part)) for each, (part, _) in pairs)
        return (
            "separated in float64, and warned" if is_flat else "FAULT: not separated, but warned so"
        )
    gaps, roundings, is_settled = [], [0], True
    for objective, (part, _) in zip(objectives, parts, strict=True):
        theta, least, has_settled = objective.minimise(theta_of(part))
        gaps.append(float(objective.value_of(part) / least - 1))
        roundings += [objective.rounding_gap(theta, least)] if warning else []
        is_settled &= has_settled
    if not max(gaps) <= model.gap_:
        return f"FAULT: gap_ is {model.gap_:.1e}, under the true {max(gaps):.1e}"
    if not warning:
        if not model.gap_ <= case.tol**2:
            return f"FAULT: gap_ is {model.gap_:.1e}, without a warning"
        return (
            "proved" if is_settled else "proved; the oracle found nothing lower, but did not settle"
        )
    if max(roundings) > case.tol**2 / 100:
        return "warned, and float64 is the cause"
    return f"{'FAULT: ' * int(case.C <= 100)}warned, though float64 holds the optimum"


def _run(job):
    case = draw(*job)
    routes_taken()
    with threadpool_limits(1):
        start = time.perf_counter()
        model, warning = fit(case)
        seconds, routes = time.perf_counter() - start, routes_taken()
        verdict = judge(case, model, warning)
    settings = " ".join(str(value) for value in vars(case).values() if np.isscalar(value))
    account = f"{job} {case.X.shape} {settings}, {seconds:.2f} s, {model.gap_:.0e} {warning[:45]}"
    return verdict, routes, account


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--small", type=int, default=5000)
    parser.add_argument("--large", type=int, default=220)
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument("--verbose", action="store_true")
    options = parser.parse_args()
    jobs = [
        (options.first_seed + at, is_large)
        for is_large, count in enumerate([options.small, options.large])
        for at in range(count)
    ]
    verdicts, routes = Counter(), Counter()
    with ProcessPoolExecutor(mp_context=multiprocessing.get_context("spawn")) as pool:
        for verdict, taken, account in pool.map(_run, jobs):
            verdicts[verdict] += 1
            routes.update(taken)
            if options.verbose or "FAULT" in verdict or "though" in verdict:
                print(verdict, account, flush=True)
    for name, count in [*verdicts.most_common(), *routes.most_common()]:
        print(f"{count:6} {name}")
    raise SystemExit(any("FAULT" in verdict for verdict in verdicts))
