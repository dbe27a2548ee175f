"""Penalised least squares, and its searches."""

import pytest
from problems import banking77_text, few_causes, shape_name
from races.regression import (
    degree_search_race,
    lasso_race,
    lasso_search_race,
    ridge_race,
    ridge_search_race,
)

TALL, WIDE = (100_000, 200), (500, 10_000)


@pytest.mark.parametrize(("shape", "target"), [((1_300_000, 14), 2), (TALL, 1.4), (WIDE, 1.3)])
def test_ridge(contest, shape, target):
    contest(f"ridge: {shape_name(*shape)}", ridge_race(*few_causes(*shape)), target)


def test_sparse_ridge(contest):
    X, labels = banking77_text()
    contest("ridge: banking77 tf-idf", ridge_race(X, labels.astype(float)), 1.5)


@pytest.mark.parametrize(("shape", "target"), [(TALL, 20), (WIDE, 1.2)])
def test_ridge_search(contest, shape, target):
    race = ridge_search_race(*few_causes(*shape))
    contest(f"RidgeCV, 50 alphas: {shape_name(*shape)}", race, target)


@pytest.mark.parametrize(("shape", "target"), [(TALL, 1.5), (WIDE, 2)])
def test_lasso(contest, shape, target):
    with lasso_race(*few_causes(*shape)) as race:
        contest(f"Lasso: {shape_name(*shape)}", race, target)


@pytest.mark.parametrize(("shape", "target"), [(TALL, 10), (WIDE, 3)])
def test_lasso_search(contest, shape, target):
    with lasso_search_race(*few_causes(*shape)) as race:
        contest(f"LassoCV, 5 folds: {shape_name(*shape)}", race, target)


def test_degree_search(contest):
    contest("PolynomialRegressionCV: 100k points, 5 folds", degree_search_race(100_000), 50)
