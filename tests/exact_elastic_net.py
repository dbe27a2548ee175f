"""The minimum of an elastic net in rational arithmetic, and hard tables to ask it about."""

from fractions import Fraction

import numpy as np

_rational = np.vectorize(Fraction, otypes=[object])


def _solve(matrix, right):
    system = np.column_stack([matrix, right])
    for pivot in range(len(system)):
        system[pivot] /= system[pivot, pivot]
        others = np.arange(len(system)) != pivot
        system[others] -= np.outer(system[others, pivot], system[pivot])
    return system[:, -1]


class ExactElasticNet:
    """The mean of the weighted squares / 2, with the penalty on `scales` times the coefficients."""

    def __init__(self, X, y, weights, alpha, l1_ratio, intercept=True, positive=False, scales=1.0):
        weights = _rational(np.ones(len(y)) if weights is None else weights)
        table = _rational(np.column_stack([X, np.ones(len(y)), y]))
        self.gram = (table.T * weights) @ table / weights.sum()
        scales = _rational(np.append(np.broadcast_to(scales, X.shape[1]), 0.0))
        self.lassos = Fraction(alpha * l1_ratio) * scales
        # A vanishing ridge picks one of several minima.
        self.ridges = Fraction(alpha * (1 - l1_ratio)) * scales**2 + Fraction(1, 2**200)
        self.intercept, self.positive = intercept, positive

    def value(self, theta):
        whole = np.append(theta, -1)
        squares = whole @ self.gram @ whole + self.ridges @ theta**2
        return squares / 2 + self.lassos @ np.abs(theta)

    def minimum(self, theta):
        """By the active-set method of Lawson and Hanson, from a feasible start."""
        hessian, pull = self.gram[:-1, :-1] + np.diag(self.ridges), self.gram[:-1, -1]
        is_coefficient = np.arange(len(theta)) < len(theta) - 1
        signs = np.sign(theta).astype(int) * is_coefficient
        while True:
            free = np.flatnonzero((signs != 0) | (~is_coefficient & self.intercept))
            goal = 0 * theta
            goal[free] = _solve(hessian[np.ix_(free, free)], (pull - signs * self.lassos)[free])
            if crossings := [
                theta[j] / (theta[j] - goal[j]) for j in free if signs[j] * goal[j] < 0
            ]:
                theta = theta + min(crossings) * (goal - theta)
                signs[theta == 0] = 0
                continue
            theta, slopes = goal, hessian @ goal - pull
            excess = (-slopes if self.positive else np.abs(slopes)) - self.lassos
            excess[~is_coefficient | (signs != 0)] = 0
            if excess[entering := excess.argmax()] <= 0:
                return self.value(theta)
            signs[entering] = -np.sign(slopes[entering])

    def gap(self, coef, intercept):
        """(f - f*) / f*, where an exact fit counts as 1e-12 of the cost without columns."""
        theta = _rational(np.append(coef, intercept))
        least, null = (
            self.minimum(theta),
            self.gram[-1, -1] - self.intercept * self.gram[-1, -2] ** 2,
        )
        return float((self.value(theta) - least) / (least + null / 2 / 10**12))


def hard_table(rng, rows):
    """Some plain columns, a few hard kinds, and a target that needs each."""
    normal = lambda: rng.normal(size=rows)  # noqa: E731
    first, second, start = normal(), normal(), np.round(1.7e9 + 1e7 * normal())
    levels, years = rng.integers(3, size=rows), rng.integers(2005, 2021, rows).astype(float)
    kinds = [
        ([start, start + np.round(3 * second)], np.round(3 * second) / 3),
        ([1e3 * start], (start - 1.7e9) / 1e7),
        ([first, first + 1e-6 * second], first + second),
        ([first, first, np.full(rows, 0.1)], first),
        ([levels == level for level in range(3)], levels == 1),
        ([years, years**2, years**3], np.sin(years / 3)),
        ([1e-6 * (third := normal()), 1e5 + (fourth := normal())], third - fourth),
        ([np.where(np.arange(rows) == 3, 1e6, second)], second),
    ]
    columns = [normal() for _ in range(3)]
    y = columns[0] - columns[1] / 2 + rng.choice([1, 1e-2]) * normal()
    for kind in rng.choice(len(kinds), rng.integers(1, 3), replace=False):
        columns, y = columns + kinds[kind][0], y + kinds[kind][1]
    return np.column_stack(columns).astype(float), (y + rng.choice([0, 1e4])) * rng.choice(
        [1, 1e-5, 1e6]
    )
