"""Fits with robust and clustered standard errors."""

import pytest
from problems import shape_name
from races.inference import errors_race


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
