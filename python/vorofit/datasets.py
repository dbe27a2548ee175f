"""The small data sets of the two studies. Each maker returns `(X, y)`."""

from numbers import Integral, Real

import numpy as np
from numpy.typing import NDArray
from sklearn.datasets import load_iris, make_regression
from sklearn.utils import check_random_state

__all__ = [
    "hexagonal_lattice",
    "load_iris_2d",
    "make_circle",
    "make_grid",
    "make_hexagonal",
    "make_polynomial",
]

Floats = NDArray[np.float64]
Labelled = tuple[Floats, NDArray[np.intp]]
Seed = int | np.random.RandomState | np.random.Generator | None


def make_polynomial(
    n_samples: int = 50, *, noise: float = 50.0, random_state: Seed = None
) -> tuple[Floats, Floats]:
    """A noisy rising line, bent where it crosses zero. X is (n_samples, 1) and y (n_samples,).

    The x and y of a one-column `make_regression` are sorted separately; y is shifted by a whole
    number from -50 to 50 and then replaced by y + |y| / 2.

    Parameters
    ----------
    n_samples : int
    noise : float
        The standard deviation of y before that.
    random_state : int, RandomState, Generator or None
    """
    _require_counts(n_samples=n_samples)
    _require_lengths(noise=noise)
    random = _random_state(random_state)
    X, y = make_regression(n_samples, n_features=1, noise=noise, random_state=random)
    y = np.sort(y, axis=None) + random.randint(-50, 51)
    return np.sort(X, axis=0), y + np.abs(y) / 2


def load_iris_2d(*, corrected: bool = False) -> Labelled:
    """Sepal length and width, in cm, of Fisher's 150 irises, and their species as 0, 1 and 2.

    Parameters
    ----------
    corrected : bool
        False is the UCI copy, where `X[37, 1]` is 3.1. True has 3.6, as in Fisher's paper.
    """
    X, y = load_iris(return_X_y=True)
    if not corrected:
        X[37, 1] = 3.1
    return X[:, :2].copy(), y


def make_grid(
    n_columns: int = 4,
    n_rows: int = 3,
    *,
    spacing: float = 1.1,
    n_per_class: int = 20,
    random_state: Seed = None,
) -> Labelled:
    """Class `n_rows * i + j` is uniform in the unit square with lower corner `spacing * (i, j)`.

    Parameters
    ----------
    n_columns, n_rows, n_per_class : int
    spacing : float
        3 gives the spaced grid.
    random_state : int, RandomState, Generator or None
    """
    _require_counts(n_columns=n_columns, n_rows=n_rows)
    _require_lengths(spacing=spacing)
    return _unit_squares(spacing * _index_pairs(n_columns, n_rows), n_per_class, random_state)


def make_circle(
    n_classes: int = 12, *, radius: float = 2.3, n_per_class: int = 20, random_state: Seed = None
) -> Labelled:
    """Each class is uniform in a unit square; the lower corners are evenly spaced on a circle.

    Parameters
    ----------
    n_classes, n_per_class : int
    radius : float
    random_state : int, RandomState, Generator or None
    """
    _require_counts(n_classes=n_classes)
    _require_lengths(radius=radius)
    return _unit_squares(_ring(radius, n_classes), n_per_class, random_state)


def hexagonal_lattice(size: int = 5) -> Floats:
    """The size^2 sites (i + j cos 120deg, j sin 120deg), site `size * i + j` from i and j.

    Parameters
    ----------
    size : int
        i and j run from 0 to size - 1.
    """
    _require_counts(size=size)
    i, j = _index_pairs(size, size).T
    return np.column_stack([i - j / 2, j * np.sqrt(3) / 2])


def make_hexagonal(size: int = 4, *, n_repeats: int = 20) -> Labelled:
    """size^2 round classes on a hexagonal lattice, larger away from the origin. Not random.

    Class `size * i + j` is its site of `hexagonal_lattice` and three rings around it, 31 points
    in all, multiplied by ((i + 1)^2 + (j + 1)^2)^0.6.

    Parameters
    ----------
    size : int
    n_repeats : int
        How often the whole set comes.
    """
    _require_counts(n_repeats=n_repeats)
    centers = hexagonal_lattice(size)
    rings = [_ring(radius, count, np.pi / 6) for radius, count in [(0.1, 12), (0.3, 12), (0.5, 6)]]
    offsets = np.vstack([[0, 0], *rings])
    growth = ((_index_pairs(size, size) + 1) ** 2).sum(axis=1) ** 0.6
    X = ((centers[:, None] + offsets) * growth[:, None, None]).reshape(-1, 2)
    y = np.repeat(np.arange(len(centers)), len(offsets))
    return np.tile(X, (n_repeats, 1)), np.tile(y, n_repeats)


def _index_pairs(n_first: int, n_second: int) -> Floats:
    return np.indices((n_first, n_second), dtype=np.float64).reshape(2, -1).T


def _ring(radius: float, count: int, first_angle: float = 0.0) -> Floats:
    angles = first_angle + 2 * np.pi * np.arange(count) / count
    return radius * np.column_stack([np.cos(angles), np.sin(angles)])


def _unit_squares(corners: Floats, n_per_class: int, random_state: Seed) -> Labelled:
    _require_counts(n_per_class=n_per_class)
    y = np.repeat(np.arange(len(corners)), n_per_class)
    return corners[y] + _random_state(random_state).random_sample((len(y), 2)), y


def _random_state(seed: Seed) -> np.random.RandomState:
    if isinstance(seed, np.random.Generator):
        return np.random.RandomState(seed.bit_generator)
    return check_random_state(seed)


def _require_counts(**counts: object) -> None:
    for name, count in counts.items():
        if not isinstance(count, Integral) or count < 1:
            raise ValueError(f"{name} must be an integer of at least 1; got {count!r}")


def _require_lengths(**lengths: object) -> None:
    for name, length in lengths.items():
        if not isinstance(length, Real) or not 0 <= float(length) < np.inf:
            raise ValueError(f"{name} must be a finite number of at least 0; got {length!r}")
