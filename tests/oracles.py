"""Answers computed without vorofit, and data to ask them about."""

from fractions import Fraction

import numpy as np
from scipy import sparse, special


def classification(rng, rows, columns, classes=2, strength=3.0):
    """Standard normal columns, and labels drawn from a softmax model of them."""
    X = rng.normal(size=(rows, columns))
    scores = X @ rng.normal(size=(columns, classes)) * strength / np.sqrt(columns)
    y = (scores + rng.gumbel(size=scores.shape)).argmax(axis=1)
    y[:classes] = np.arange(classes)
    return X, y


def labels_from(rng, logits):
    return (rng.random(len(logits)) < special.expit(logits)).astype(int)


class LogisticObjective:
    """sum(weight * loss) + penalty / C, on standardised columns and a column of ones."""

    def __init__(self, X, y, C=1.0, l1_ratio=0.0, weights=None, intercept="free"):
        X = np.asarray(X.toarray() if sparse.issparse(X) else X, dtype=float)
        self.classes, self.codes = np.unique(y, return_inverse=True)
        self.weights = np.ones(len(X)) if weights is None else np.asarray(weights, dtype=float)
        self.shift = np.median(X, axis=0) * (intercept == "free")
        self.scale = np.abs(X - self.shift).max(axis=0)
        self.scale[self.scale == 0] = 1
        self.X = np.column_stack(
            [(X - self.shift) / self.scale, np.full(len(X), intercept != "none")]
        )
        per_unit = np.append(1 / self.scale, intercept == "penalised")[:, None]
        self.ridge, self.lasso = (1 - l1_ratio) / C * per_unit**2, l1_ratio / C * per_unit

    def theta_of(self, model):
        coef = model.coef_.T
        return np.vstack([coef * self.scale[:, None], model.intercept_ + self.shift @ coef])

    def at(self, theta):
        """The value, the gradient of its smooth part, and the probabilities."""
        scores = self.X @ theta
        if theta.shape[1] == 1:
            scores = np.column_stack([np.zeros(len(scores)), scores])
        # Against the right class, so that tiny losses keep their digits.
        is_right = np.eye(scores.shape[1], dtype=bool)[self.codes]
        margins = scores - scores[is_right][:, None]
        losses = np.logaddexp(0, special.logsumexp(np.where(is_right, -np.inf, margins), axis=1))
        value = self.weights @ losses
        value += np.sum(self.ridge * theta**2 / 2 + self.lasso * np.abs(theta))
        probabilities = np.exp(margins - losses[:, None])
        residuals = np.where(is_right, np.expm1(-losses)[:, None], probabilities)
        probabilities, residuals = (
            values[:, -theta.shape[1] :] for values in (probabilities, residuals)
        )
        return (
            value,
            self.X.T @ (self.weights[:, None] * residuals) + self.ridge * theta,
            probabilities,
        )

    def newton_step(self, theta):
        """On the entries that are not at a corner, or that would gain by leaving it."""
        _, gradient, p = self.at(theta)
        width, lines = theta.shape
        signs = np.where(theta != 0, np.sign(theta), -np.sign(gradient))
        free = ((theta != 0) | (np.abs(gradient) >= self.lasso)).ravel()
        hessian = np.zeros((width, lines, width, lines))
        for k, other in np.ndindex(lines, lines):
            curvature = self.weights * p[:, k] * ((k == other) - p[:, other])
            hessian[:, k, :, other] = self.X.T @ (curvature[:, None] * self.X) + (
                k == other
            ) * np.diag(self.ridge[:, 0])
        hessian = hessian.reshape(theta.size, -1)[np.ix_(free, free)]
        units = np.sqrt(np.abs(hessian.diagonal())) + 1e-150
        slopes = (gradient + self.lasso * signs).ravel()[free]
        step = np.zeros(theta.size)
        step[free] = (
            -np.linalg.lstsq(hessian / units / units[:, None], slopes / units, rcond=1e-14)[0]
            / units
        )
        return step.reshape(theta.shape), signs

    def gap(self, model, steps=6):
        """How much, relatively, Newton's method can still take off the model's value."""
        theta = self.theta_of(model)
        first = best = self.at(theta)[0]
        for _ in range(steps):
            step, signs = self.newton_step(theta)
            trials = [theta + length * step for length in (8, 1, 0.3, 0.03, 0.001)]
            trials = [
                np.where((self.lasso > 0) & (trial * signs < 0), 0, trial) for trial in trials
            ]
            theta = min([theta, *trials], key=lambda trial: self.at(trial)[0])
            before, best = best, self.at(theta)[0]
            if best == before:
                break
        return (first - best) / best


def logistic_gap(model, X, y, steps=6, **objective):
    return LogisticObjective(X, y, **objective).gap(model, steps)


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
