"""The estimators. Each checks its arguments, asks the core, and stores the report."""

from ._linear import LinearRegression
from ._logistic import LogisticRegression
from ._logistic_cv import LogisticRegressionCV
from ._polynomial import PolynomialRegression

__all__ = ["LinearRegression", "LogisticRegression", "LogisticRegressionCV", "PolynomialRegression"]
