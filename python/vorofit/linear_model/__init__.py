"""The estimators. Each checks its arguments, asks the core, and stores the report."""

from ._elastic_net import ElasticNet, Lasso
from ._elastic_net_cv import ElasticNetCV, LassoCV
from ._linear import LinearRegression
from ._logistic import LogisticRegression
from ._logistic_cv import LogisticRegressionCV
from ._polynomial import PolynomialRegression
from ._polynomial_cv import PolynomialRegressionCV
from ._ridge import Ridge
from ._ridge_cv import RidgeCV

__all__ = [
    "ElasticNet",
    "ElasticNetCV",
    "Lasso",
    "LassoCV",
    "LinearRegression",
    "LogisticRegression",
    "LogisticRegressionCV",
    "PolynomialRegression",
    "PolynomialRegressionCV",
    "Ridge",
    "RidgeCV",
]
