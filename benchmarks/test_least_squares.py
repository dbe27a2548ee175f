"""Linear and polynomial regression."""

import pytest
from problems import shape_name
from races.least_squares import linear_race, polynomial_race


@pytest.mark.parametrize(("rows", "columns"), [(1000, 10), (1_000_000, 20), (100_000, 200)])
def test_linear(contest, rows, columns):
    contest(f"least squares: {shape_name(rows, columns)}", linear_race(rows, columns), 2)


@pytest.mark.parametrize("degree", [2, 8])
def test_polynomial(contest, degree):
    contest(f"polynomial: 1M points, degree {degree}", polynomial_race(1_000_000, degree), 10)
