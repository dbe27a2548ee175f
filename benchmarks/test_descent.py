"""Gradient descent, and single calls of J and grad."""

import pytest
from problems import shape_name
from races.descent import batch_race, descent_race, loss_race


@pytest.mark.parametrize(
    ("rows", "columns", "steps", "target"),
    [
        (50, 3, 1000, 20),
        (10_000, 3, 1000, 100),
        (1_000_000, 3, 200, 100),
        (100_000, 50, 200, 50),
        (5000, 1000, 200, 4),
        (200, 5000, 200, 2),
        (100_000, 200, 3, 2),
    ],
)
def test_squared_descent(contest, rows, columns, steps, target):
    race = descent_race(rows, columns, steps)
    contest(f"descent: {shape_name(rows, columns)}, {steps} steps", race, target)


@pytest.mark.parametrize(
    ("loss", "rows", "columns", "classes", "steps"),
    [
        ("logistic", 100, 3, 2, 1000),
        ("logistic", 100_000, 50, 2, 30),
        ("softmax", 150, 3, 3, 1000),
        ("softmax", 50_000, 100, 10, 10),
    ],
)
def test_classification_descent(contest, loss, rows, columns, classes, steps):
    race = descent_race(rows, columns, steps, loss, classes=classes, compiled_peers=False)
    contest(f"{loss} descent: {shape_name(rows, columns)}, {steps} steps", race, 5)


@pytest.mark.parametrize("random_state", [None, 0])
@pytest.mark.parametrize(
    ("loss", "rows", "columns", "batch_size", "steps", "target"),
    [
        ("squared", 100_000, 20, 32, 30_000, 15),
        ("logistic", 100_000, 20, 32, 30_000, 15),
        ("squared", 3000, 7, 1, 30_000, 15),
        ("logistic", 50_000, 60, 500, 1000, 2),
    ],
)
def test_batches(contest, loss, rows, columns, batch_size, steps, target, random_state):
    race = batch_race(rows, columns, steps, loss, batch_size=batch_size, random_state=random_state)
    order = "in order" if random_state is None else "shuffled"
    contest(f"{loss}, batches of {batch_size} {order}: {shape_name(rows, columns)}", race, target)


@pytest.mark.parametrize("name", ["J", "grad"])
@pytest.mark.parametrize(
    ("loss", "rows", "columns", "classes", "target"),
    [
        ("squared", 500_000, 50, None, 3),
        ("logistic", 500_000, 50, 2, 5),
        ("softmax", 50_000, 100, 10, 5),
        ("squared", 10, 2, None, 1),
        ("logistic", 10, 2, 2, 1),
        ("softmax", 10, 2, 3, 1),
    ],
)
def test_single_call(contest, name, loss, rows, columns, classes, target):
    race = loss_race(name, rows, columns, loss, classes=classes)
    contest(f"{name}, {loss}: {shape_name(rows, columns)}", race, target)
