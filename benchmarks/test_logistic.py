"""Logistic regression to a relative gap of 1e-6."""

import problems
import pytest
from races.logistic import categorical_race, cross_validation_race, fit_race, one_vs_rest_race
from scipy import sparse


@pytest.fixture(scope="module")
def ratios(mean_of_ratios):
    yield from mean_of_ratios("logistic", len(problems.LOGISTIC), 10)


@pytest.mark.parametrize("name", problems.LOGISTIC)
def test_fit(contest, ratios, name):
    X, y = problems.LOGISTIC[name]()
    target = 3 if sparse.issparse(X) or X.shape[1] > X.shape[0] else 4
    ratios.append(contest(f"logistic: {name}", fit_race(X, y), target).ratio)


@pytest.mark.parametrize("variant", ["weights", "Fortran order", "float32", "frame"])
def test_variant(contest, variant):
    options = {"weighted": True} if variant == "weights" else {"form": variant}
    contest(f"logistic: tall, {variant}", fit_race(*problems.LOGISTIC["tall"](), **options), 4)


def test_categorical_frame(contest):
    pytest.importorskip("glum")
    race = categorical_race(*problems.with_categories(1_000_000, 10, [5, 12, 30, 50, 400]))
    contest("logistic: frame of 1M rows, 10 numbers and 5 categoricals", race, 4)


@pytest.mark.parametrize("intercept", ["free", "penalised"])
def test_one_vs_rest(contest, intercept):
    race = one_vs_rest_race(*problems.LOGISTIC["grid"](), intercept == "penalised")
    contest(f"one-vs-rest: grid, {intercept} intercept", race, 20)


def test_cross_validation(contest):
    race = cross_validation_race(*problems.classification(20_000, 50, rank=5))
    contest("cross-validation: 20k x 50, 10 C x 5 folds", race, 5)


L1_PROBLEMS = {
    **problems.LOGISTIC,
    "20k x 200": lambda: problems.classification(20_000, 200),
    "one-hot, 2 classes": lambda: problems.one_hot(2),
    "one-hot, 4 classes": lambda: problems.one_hot(4),
}


@pytest.mark.parametrize(
    ("name", "C", "l1_ratio", "target"),
    [
        ("20k x 200", 0.01, 1.0, 4),
        ("wide", 0.1, 1.0, 2),
        ("sms", 1.0, 1.0, 2),
        ("one-hot, 2 classes", 1.0, 0.5, 2),
        ("one-hot, 4 classes", 1.0, 0.5, 2),
        ("one-hot, 4 classes", 100.0, 1.0, 2),
    ],
)
def test_l1(contest, name, C, l1_ratio, target):
    race = fit_race(*L1_PROBLEMS[name](), C=C, l1_ratio=l1_ratio)
    contest(f"{'L1' if l1_ratio == 1 else 'elastic net'}: {name}, C = {C:g}", race, target)
