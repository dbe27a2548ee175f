"""LinearRegression and PolynomialRegression against direct solvers."""

from types import SimpleNamespace

import numpy as np
import problems
from harness.race import Race

import vorofit as vf
from races.estimators import peer_classes


def _model(coefficients):
    return SimpleNamespace(intercept_=coefficients[0], coef_=coefficients[1:])


def _lstsq(X, y):
    design = np.column_stack([np.ones(len(X), problems.precision(X)), X])
    return _model(np.linalg.lstsq(design, y)[0])


def _gap(X, y):
    """(f - f*) / f* for the sum of squares f, where f - f* = |fitted - best fitted|^2."""
    X, y = problems.as_float64(X), problems.as_float64(y)

    def fitted(model):
        return X @ model.coef_ + model.intercept_

    best = fitted(_lstsq(X, y))
    # Wide data is fitted exactly, so f* is 0 and the scale has to come from y.
    lowest = np.mean((y - best) ** 2) if X.shape[0] > X.shape[1] + 1 else y.var()
    return lambda model: float(np.mean((fitted(model) - best) ** 2) / lowest)


def linear_race(rows, columns, form="C order", rank=0):
    X, y = problems.regression(rows, columns, rank)
    X = problems.FORMS[form](X)
    y = y.astype(problems.precision(X))
    peers = {
        library: lambda kind=kind: kind().fit(X, y)
        for library, kind in peer_classes("LinearRegression").items()
        if library != "intelex" or columns <= rows  # it would factor a singular n x n matrix
    }
    peers["numpy"] = lambda: _lstsq(X, y)
    return Race(lambda: vf.LinearRegression().fit(X, y), peers, _gap(X, y), X=X)


def polynomial_race(rows, degree):
    X, y = problems.curve(rows)
    x = X[:, 0]
    peers = {
        "numpy.polynomial": lambda: _model(np.polynomial.polynomial.polyfit(x, y, degree)),
        "numpy": lambda: _model(np.polyfit(x, y, degree)[::-1]),
    }
    powers = np.vander(x, degree + 1, increasing=True)[:, 1:]
    return Race(lambda: vf.PolynomialRegression(degree).fit(X, y), peers, _gap(powers, y), X=X)
