"""gap_ is a true bound, and is small unless the fit warns, on every route."""

import warnings
from types import SimpleNamespace

import hard_fits
import numpy as np
import pandas as pd
import pytest
from hard_fits import THRESHOLDS, routes_taken, thresholds
from optimum import Objective, logistic_gap
from oracles import classification
from scipy import sparse
from sklearn.datasets import load_svmlight_file
from sklearn.exceptions import ConvergenceWarning
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.model_selection import KFold

import vorofit as vf

ROUTES = {
    "as shipped": {
        "full_model",
        "lasso_on_hessian",
        "certified_without_pass",
        "certified_by_hint",
        "resolved_factor",
        "precise_columns",
    },
    "samples": {"sample_start", "sampled_hessian"},
    "diagonal": {
        "diagonal_model",
        "stiff_block",
        "lasso_on_columns",
        "certified_by_own_hessian",
        "exact_newton",
    },
    "low rank": {"low_rank_model", "lasso_on_products"},
    "shared": {"shared_model"},
    "per class": {"per_class_model", "orthant_wise"},
    "dual": {"dual_ascent", "certified_by_proposal"},
    "no Hessian": {"truncated_newton"},
}


@pytest.mark.parametrize("name", THRESHOLDS)
def test_the_same_hard_tables_on_each_side_of_every_threshold(name):
    routes_taken()
    verdicts = {}
    for seed in range(60):
        case = hard_fits.draw(seed)
        case.thresholds = name
        verdicts[seed] = hard_fits.judge(case, *hard_fits.fit(case))
    assert {seed: verdict for seed, verdict in verdicts.items() if "FAULT" in verdict} == {}
    assert sum(verdict.startswith("proved") for verdict in verdicts.values()) >= 52
    assert ROUTES[name] <= routes_taken()


def test_those_thresholds_reach_every_logistic_route():
    every_route = set(vf._core.core.take_routes())
    assert {route for route in every_route if "least_squares" not in route} == {
        "row_span",
        "unit_targets",
        "steep_ridge",
        "sheared_basis",
        "multiprecision",
        "whitened_scores",
        "certified_by_conjugate_gradients",
    }.union(*ROUTES.values())


@pytest.mark.parametrize("seed", [311, 906, 1419, 1634, 2428, 4663, 4874, 10266, 10456])
def test_saturated_and_unfactored_directions_under_a_weak_penalty(seed):
    case = hard_fits.draw(seed)
    routes_taken()
    assert hard_fits.judge(case, *hard_fits.fit(case)).startswith("proved")
    assert ("certified_by_conjugate_gradients" in routes_taken()) == (
        case.thresholds == "no Hessian"
    )


@pytest.mark.parametrize("seed", [1803, 20783, 21032, 21441, 23081])
def test_offsets_hide_no_direction_and_no_solver_runs_away(seed):
    case = hard_fits.draw(seed)
    assert "FAULT" not in hard_fits.judge(case, *hard_fits.fit(case))


def test_one_class_drawn_away_on_columns_that_cancel():
    case = hard_fits.draw(41321)
    assert hard_fits.judge(case, *hard_fits.fit(case)) == "separated, and warned"


@pytest.mark.parametrize("seed", range(2, 13))
def test_hard_tables_past_the_real_thresholds(seed):
    case = hard_fits.draw(seed, is_large=True)
    assert hard_fits.judge(case, *hard_fits.fit(case)).startswith("proved")


@pytest.mark.parametrize("columns", [59, 60, 600])
def test_wide_tables_in_the_span_of_their_rows(rng, columns):
    X, y = classification(rng, 40, columns, 3)
    X = (X + 3 * rng.normal(size=(40, 1))) * 10 ** rng.uniform(-1, 2, columns)
    routes_taken()
    model = vf.LogisticRegression(C=100).fit(X, y)
    assert ("row_span" in routes_taken()) == (columns >= 60)
    assert logistic_gap(model, X, y, C=100) <= model.gap_ <= 1e-8


def test_the_oracle_sees_a_model_that_ignores_the_difference_of_two_times(rng):
    start, duration = (
        np.round(1.7e9 + 1e7 * rng.normal(size=500)),
        np.round(3 * rng.normal(size=500)),
    )
    y = duration + rng.logistic(size=500) > 0
    blind = SimpleNamespace(coef_=np.zeros((1, 2)), intercept_=np.log([y.mean() / (1 - y.mean())]))
    for l1_ratio in (0, 1):
        assert (
            logistic_gap(blind, np.column_stack([start, start + duration]), y, l1_ratio=l1_ratio)
            > 0.5
        )


@pytest.mark.parametrize("name", ["as shipped", "samples", "diagonal"])
@pytest.mark.parametrize("l1_ratio", [0, 0.5, 1])
@pytest.mark.parametrize("classes", [2, 4])
def test_the_bound_holds_wherever_a_fit_is_stopped(rng, name, l1_ratio, classes):
    X, y = classification(rng, 600, 8, classes)
    X = X * np.geomspace(0.1, 100, 8) + 3
    objective, gaps = Objective(X, y, l1_ratio=l1_ratio), []
    for tol in (0.5, 1e-2, 1e-3, 1e-6, 0):
        with thresholds(**THRESHOLDS[name]):
            model = vf.LogisticRegression(l1_ratio=l1_ratio, tol=tol).fit(X, y)
        gaps.append(objective.gap(model))
        assert gaps[-1] <= model.gap_ <= max(tol**2, 1e-13)
    assert gaps[0] > 1e-13 or l1_ratio == 1
    with pytest.warns(ConvergenceWarning, match="Increase max_iter"):
        model.set_params(max_iter=0).fit(X, y)
    assert objective.gap(model) <= model.gap_


@pytest.mark.parametrize("l1_ratio", [0, 1])
def test_descent_has_a_bound_too(rng, l1_ratio):
    X, y = classification(rng, 200, 3, 3, strength=1)
    model = vf.LogisticRegression(solver="gd", l1_ratio=l1_ratio, max_iter=5000).fit(X + 50, y)
    assert 1e-10 < logistic_gap(model, X + 50, y, l1_ratio=l1_ratio) <= model.gap_ <= 1e-8
    with pytest.warns(ConvergenceWarning, match="max_iter=3"):
        model.set_params(max_iter=3).fit(X, y)
    assert 1e-4 < logistic_gap(model, X, y, l1_ratio=l1_ratio) <= model.gap_ < 1


def test_every_fit_of_a_cross_validation_is_proved(rng):
    X, y = classification(rng, 200, 4, 3)
    X[:, 0] = np.round(1.7e9 + 1e7 * X[:, 0])
    X[:, 1] = X[:, 0] + np.round(3 * X[:, 1])
    options = {
        "Cs": [0.1, 100],
        "l1_ratios": [0, 1],
        "cv": KFold(3),
        "use_legacy_attributes": False,
    }
    model = vf.LogisticRegressionCV(**options).fit(X, y)
    for (train, _), by_ratio in zip(KFold(3).split(X), model.coefs_paths_, strict=True):
        for l1_ratio, position in np.ndindex(2, 2):
            theta = by_ratio[l1_ratio, position]
            fold = SimpleNamespace(coef_=theta[:, :-1], intercept_=theta[:, -1])
            assert (
                logistic_gap(fold, X[train], y[train], C=model.Cs_[position], l1_ratio=l1_ratio)
                <= 1e-8
            )
    assert logistic_gap(model, X, y, C=model.C_, l1_ratio=model.l1_ratio_) <= model.gap_ <= 1e-8
    assert vf.LogisticRegressionCV(**options, refit=False).fit(X, y).gap_ == np.inf
    with pytest.warns(ConvergenceWarning, match="max_iter=0"):
        vf.LogisticRegressionCV(**options, refit=False, max_iter=0).fit(X, y)


@pytest.mark.parametrize("l1_ratio", [0, 1])
def test_a_class_without_weight_changes_nothing(rng, l1_ratio):
    X, y = classification(rng, 200, 3, 4)
    model = vf.LogisticRegression(l1_ratio=l1_ratio, class_weight={1: 0}).fit(30 * X + 5000, y)
    others = SimpleNamespace(coef_=model.coef_[[0, 2, 3]], intercept_=model.intercept_[[0, 2, 3]])
    assert (
        logistic_gap(others, 30 * X[y != 1] + 5000, y[y != 1], l1_ratio=l1_ratio)
        <= model.gap_
        <= 1e-8
    )
    assert model.predict_proba(30 * X + 5000)[y != 1, 1].max() < 1e-14


def _real_table(folder, name):
    if name == "a9a":
        return load_svmlight_file(folder / name)
    if name in ("sms.tsv", "banking77.csv"):
        is_sms = name == "sms.tsv"
        table = pd.read_csv(
            folder / name,
            **({"sep": "\t", "names": ["category", "text"], "quoting": 3} if is_sms else {}),
        )
        table = table if is_sms else table[table.category.isin(table.category.unique()[:8])]
        return CountVectorizer().fit_transform(table.text), table.category
    target, unused = TABLES[name]
    table = pd.read_csv(folder / name).drop(columns=unused).dropna()
    y = table.pop(target)
    return pd.get_dummies(table, drop_first=True).to_numpy(
        float
    ), y > 250 if target == "wage" else y


TABLES = {
    "binary.csv": ("admit", ["Unnamed: 0"]),
    "Default.csv": ("default", []),
    "SAheart.csv": ("chd", ["row.names"]),
    "spambase.csv": ("spam", ["test"]),
    "letter-recognition.data": ("Letter", []),
    "penguins.csv": ("species", []),
    "titanic.csv": ("survived", ["alive", "deck"]),
    "Wage.csv": ("wage", ["logwage"]),
    "endometrial.csv": ("HG", []),
}
SEPARATED = {"penguins.csv", "Wage.csv", "endometrial.csv", "a9a", "sms.tsv", "banking77.csv"}


@pytest.mark.parametrize("name", [*TABLES, "a9a", "sms.tsv", "banking77.csv"])
@pytest.mark.parametrize(("C", "l1_ratio"), [(1, 0), (1, 0.5), (1, 1), (np.inf, 0)])
def test_real_tables(reference_data, name, C, l1_ratio):
    X, y = _real_table(reference_data / "tables", name)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        model = vf.LogisticRegression(C=C, l1_ratio=l1_ratio).fit(X, y)
    is_separated = np.inf == C and name in SEPARATED
    assert ["separation" in str(warning.message) for warning in caught] == [True] * is_separated
    if not is_separated:
        hard = 0 if sparse.issparse(X) or len(X) > 10_000 else None
        assert logistic_gap(model, X, y, C=C, l1_ratio=l1_ratio, hard=hard) <= model.gap_ <= 1e-8
