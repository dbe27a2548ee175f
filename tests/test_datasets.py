"""The data sets, against their definitions written out as loops."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import load_iris, make_regression

from vorofit import datasets


def test_polynomial_is_a_sorted_shifted_and_bent_regression():
    X, y = datasets.make_polynomial(random_state=3)
    line_x, line_y = make_regression(50, n_features=1, noise=50, random_state=3)
    assert_array_equal(X, np.sort(line_x, axis=0))
    shifts = np.where(y > 0, y / 1.5, y / 0.5) - np.sort(line_y)
    assert_allclose(shifts, round(shifts[0]), atol=1e-9)
    assert abs(shifts[0]) <= 50
    assert [part.shape for part in datasets.make_polynomial(1)] == [(1, 1), (1,)]


def test_iris_differs_from_the_corrected_copy_in_one_value():
    X, y = datasets.load_iris_2d()
    corrected, species = load_iris(return_X_y=True)
    assert np.argwhere(corrected[:, :2] != X).tolist() == [[37, 1]]
    assert X[37, 1] == 3.1
    assert_array_equal(y, species)
    assert_array_equal(datasets.load_iris_2d(corrected=True)[0], corrected[:, :2])


@pytest.mark.parametrize(
    ("make", "sizes", "corners"),
    [
        (datasets.make_grid, {}, [(1.1 * i, 1.1 * j) for i in range(4) for j in range(3)]),
        (datasets.make_grid, {"n_columns": 1, "n_rows": 2, "spacing": 3}, [(0, 0), (0, 3)]),
        (
            datasets.make_circle,
            {},
            [(2.3 * np.cos(i * np.pi / 6), 2.3 * np.sin(i * np.pi / 6)) for i in range(12)],
        ),
        (datasets.make_circle, {"n_classes": 2, "radius": 5}, [(5, 0), (-5, 0)]),
    ],
)
def test_each_class_fills_its_unit_square(make, sizes, corners):
    assert np.bincount(make(**sizes)[1]).tolist() == [20] * len(corners)
    X, y = make(**sizes, n_per_class=1000, random_state=0)
    for label, corner in enumerate(corners):
        assert_allclose(X[y == label].min(axis=0) - corner, 0.01, atol=0.01)
        assert_allclose(X[y == label].max(axis=0) - corner, 0.99, atol=0.01)


def test_hexagonal():
    X, y = datasets.make_hexagonal()
    assert X.shape == (9920, 2)
    i, j = 1, 3
    center = i + j * np.exp(2j * np.pi / 3)
    expected = [center] + [
        center + radius * np.exp(1j * np.radians(30 + 360 * k / count))
        for radius, count in [(0.1, 12), (0.3, 12), (0.5, 6)]
        for k in range(count)
    ]
    growth = ((i + 1) ** 2 + (j + 1) ** 2) ** 0.6
    assert_allclose(X[y == 4 * i + j] @ [1, 1j], growth * np.tile(expected, 20))
    assert datasets.make_hexagonal(2, n_repeats=3)[0].shape == (4 * 31 * 3, 2)


@pytest.mark.parametrize("seed", [int, np.random.RandomState, np.random.default_rng])
@pytest.mark.parametrize(
    "make", [datasets.make_polynomial, datasets.make_grid, datasets.make_circle]
)
def test_a_seed_fixes_the_draw(make, seed):
    first, again, other = (make(random_state=seed(value))[0] for value in (1, 1, 2))
    assert_array_equal(first, again)
    assert not np.array_equal(first, other)


@pytest.mark.parametrize(
    ("make", "name", "value"),
    [
        (datasets.make_polynomial, "n_samples", 0),
        (datasets.make_polynomial, "noise", -1),
        (datasets.make_grid, "n_rows", 2.5),
        (datasets.make_grid, "spacing", np.nan),
        (datasets.make_circle, "n_per_class", -1),
        (datasets.make_hexagonal, "size", "4"),
    ],
)
def test_a_bad_size_is_named(make, name, value):
    with pytest.raises(ValueError, match=name):
        make(**{name: value})
