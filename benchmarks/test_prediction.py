"""Meshes, batches and single rows."""

import problems
import pytest
from races.prediction import mesh_race, method_race


@pytest.mark.parametrize(("features", "target"), [(None, 40), ("squared", 5), ("barycentre", 5)])
def test_mesh(contest, features, target):
    race = mesh_race(*problems.LOGISTIC["grid"](), 1000, 1000, features)
    through = f", {features} features" if features else ""
    contest(f"mesh: 1000 x 1000, 12 classes{through}", race, target)


@pytest.mark.parametrize("method", ["decision_function", "predict", "predict_proba"])
@pytest.mark.parametrize(("rows", "columns", "classes"), [(500_000, 50, 2), (50_000, 100, 10)])
def test_batch(contest, method, rows, columns, classes):
    race = method_race(method, *problems.classification(rows, columns, classes))
    contest(f"{method}: {problems.shape_name(rows, columns)}, {classes} classes", race, 3)


@pytest.mark.parametrize(("columns", "classes"), [(50, 2), (100, 10)])
def test_one_row(contest, columns, classes):
    race = method_race("predict", *problems.classification(500, columns, classes), rows=1)
    contest(f"predict: one row of {columns}, {classes} classes", race, 25)
