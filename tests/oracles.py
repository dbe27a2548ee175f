"""Answers computed without vorofit, and data to ask them about."""

import decimal
from fractions import Fraction
from itertools import combinations_with_replacement

import numpy as np
import sklearn
from scipy import special
from sklearn import linear_model

RELEASE = tuple(map(int, sklearn.__version__.split(".")[:2]))


def peer(C=1.0, l1_ratio=0.0, **others):
    """scikit-learn's LogisticRegression, with the penalty spelt as the installed release does."""
    penalty = {"alpha": 1 / C} if RELEASE >= (1, 10) else {"C": C}
    if l1_ratio and RELEASE < (1, 8):
        penalty |= (
            {"penalty": "l1"} if l1_ratio == 1 else {"penalty": "elasticnet", "l1_ratio": l1_ratio}
        )
    elif l1_ratio:
        penalty["l1_ratio"] = l1_ratio
    return linear_model.LogisticRegression(**penalty, **others)


def watcher(on_end, events):
    """A fit callback that notes its set-up and teardown."""
    from sklearn.callback import FitCallback

    class Watcher(FitCallback):
        def setup(self, estimator, context):
            events.append("setup")

        def on_fit_task_begin(self, estimator, context):
            pass

        def on_fit_task_end(self, estimator, context, *, fitted_estimator=None):
            return on_end(fitted_estimator)

        def teardown(self, estimator, context):
            events.append("teardown")

    return Watcher()


def classification(rng, rows, columns, classes=2, strength=3.0):
    """Standard normal columns, and labels drawn from a softmax model of them."""
    X = rng.normal(size=(rows, columns))
    scores = X @ rng.normal(size=(columns, classes)) * strength / np.sqrt(columns)
    y = (scores + rng.gumbel(size=scores.shape)).argmax(axis=1)
    y[:classes] = np.arange(classes)
    return X, y


def embeddings(rng, rows, columns, classes):
    """float32 rows of length 1 about a mean for each class, and every class at least once."""
    y = np.append(np.arange(classes), rng.integers(classes, size=rows - classes))
    X = rng.normal(size=(classes, columns))[y] + 1.5 * rng.normal(size=(rows, columns)) + 0.5
    return (X / np.linalg.norm(X, axis=1, keepdims=True)).astype(np.float32), y


def labels_from(rng, logits):
    return (rng.random(len(logits)) < special.expit(logits)).astype(int)


def exact_least_cost(design, y, ridges):
    """The least of |y - design theta|^2 + ridges . theta^2 in rational arithmetic, at any rank."""
    table = np.vectorize(Fraction, otypes=[object])(np.column_stack([design, y]))
    system = table.T @ table
    for row, ridge in enumerate(ridges):
        system[row, row] += Fraction(ridge)
    for pivot in range(len(system) - 1):
        if system[pivot, pivot]:
            system -= np.outer(system[pivot] / system[pivot, pivot], system[pivot])
    return float(system[-1, -1])


def exact_least_squares(design, y, weights=None, ridges=None):
    """The solution of the normal equations in rational arithmetic; `design` may hold Fractions."""
    rational = np.vectorize(Fraction, otypes=[object])
    design, y = rational(design), rational(y)
    weighted = design.T if weights is None else design.T * rational(weights)
    system = np.column_stack([weighted @ design, weighted @ y])
    for row, ridge in enumerate([] if ridges is None else ridges):
        system[row, row] += Fraction(ridge)
    for pivot in range(len(system)):
        system[pivot] /= system[pivot, pivot]
        others = np.arange(len(system)) != pivot
        system[others] -= np.outer(system[others, pivot], system[pivot])
    return system[:, -1].astype(float)


def exact_powers(x, degree):
    """Rows (1, x, ..., x^degree) without rounding."""
    return np.array([[Fraction(value) ** power for power in range(degree + 1)] for value in x])


def correct_digits(found, exact):
    """Of the worst entry."""
    errors = np.abs(np.subtract(found, exact)) / np.where(np.equal(exact, 0), 1, np.abs(exact))
    return -np.log10(max(errors.max(), 1e-16))


def with_intercept(model):
    return np.append(model.intercept_, model.coef_)


def _unaligned(X):
    moved = np.zeros(X.nbytes + 1, dtype=np.uint8)[1:].view(X.dtype).reshape(X.shape)
    moved[...] = X
    return moved


def _read_only(X):
    X = X.copy()
    X.flags.writeable = False
    return X


# The same numbers, laid out differently.
LAYOUTS = {
    "C": np.ascontiguousarray,
    "Fortran": np.asfortranarray,
    "strided": lambda X: np.repeat(np.repeat(X, 2, axis=0), 3, axis=1)[::2, ::3],
    "reversed": lambda X: X[::-1, ::-1].copy()[::-1, ::-1],
    "reversed rows": lambda X: X[::-1].copy()[::-1],
    "column slice": lambda X: np.hstack([X, X])[:, : X.shape[1]],
    "unaligned": _unaligned,
    "read-only": _read_only,
    "big-endian": lambda X: X.astype(X.dtype.newbyteorder(">")),
}


def mixed_frame(rng, rows=200):
    """Two numeric and two categorical columns, with three classes and a numeric target."""
    import pandas as pd

    ranks, towns = rng.integers(1, 4, rows), rng.choice([0, 2, 3], rows)
    frame = pd.DataFrame(
        {
            "age": rng.normal(40, 10, rows),
            "rank": pd.Categorical(ranks),
            "pay": rng.normal(size=rows),
            "town": pd.Categorical.from_codes(towns, ["ash", "unused", "elm", "oak"]),
        }
    )
    target = frame.age.to_numpy() / 20 + (ranks == 2) - (towns == 3) + rng.normal(size=rows)
    return frame, np.digitize(target, [1.5, 2.5]), target


as_decimals = np.vectorize(decimal.Decimal, otypes=[object])


def many_digits(count=400):
    return decimal.localcontext(prec=count)


class ExactFit:
    """By the normal equations, within `many_digits()`. The constant is the last coefficient."""

    def __init__(self, X, y, degree, ridge=0, intercept=True, standardize=False):
        self.degree, self.intercept = degree, intercept
        self.design, self.y = self.terms(X), as_decimals(y)
        count = self.design.shape[1]
        system = np.column_stack([self.design.T @ self.design, np.eye(count, dtype=int)])
        for term in range(count - intercept):
            column = self.design[:, term]
            variance = np.mean((column - np.mean(column)) ** 2) if standardize else 1
            system[term, term] += decimal.Decimal(ridge) * variance
        for pivot in range(count):
            system[pivot] /= system[pivot, pivot]
            others = np.arange(count) != pivot
            system[others] -= np.outer(system[others, pivot], system[pivot])
        self.inverse = system[:, count:]
        self.theta = self.inverse @ (self.design.T @ self.y)

    def terms(self, X):
        monomials = [
            np.prod(factors, axis=0)
            for power in range(1, self.degree + 1)
            for factors in combinations_with_replacement(as_decimals(X).T, power)
        ]
        return np.column_stack(monomials + [as_decimals(np.ones(len(X)))] * self.intercept)

    def predict(self, X):
        return (self.terms(X) @ self.theta).astype(float)

    def left_out_residuals(self):
        leverages = (self.design @ self.inverse * self.design).sum(axis=1)
        return ((self.design @ self.theta - self.y) / (1 - leverages)).astype(float)

    def left_out_score(self):
        return -np.mean(self.left_out_residuals() ** 2)


class ExactFitWithLevel(ExactFit):
    """The last column is a dummy, and enters no product."""

    def terms(self, X):
        return np.column_stack([X[:, -1].astype(int), super().terms(X[:, :-1])])
