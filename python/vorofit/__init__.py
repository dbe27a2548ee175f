"""Fast, exact linear, polynomial and logistic models, and the geometry of what they learn."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from ._core import __version__, info
from .descent import DivergenceError, J, grad, gradient_descent, model
from .mesh import predict_mesh
from .prediction import decision_function

if TYPE_CHECKING:
    from . import datasets, features, plot, reference, voronoi
    from .inference import Summary
    from .linear_model import (
        ElasticNet,
        ElasticNetCV,
        Lasso,
        LassoCV,
        LinearRegression,
        LogisticRegression,
        LogisticRegressionCV,
        PolynomialRegression,
        PolynomialRegressionCV,
        Ridge,
        RidgeCV,
    )

__all__ = [
    "DivergenceError",
    "ElasticNet",
    "ElasticNetCV",
    "J",
    "Lasso",
    "LassoCV",
    "LinearRegression",
    "LogisticRegression",
    "LogisticRegressionCV",
    "PolynomialRegression",
    "PolynomialRegressionCV",
    "Ridge",
    "RidgeCV",
    "Summary",
    "__version__",
    "datasets",
    "decision_function",
    "features",
    "grad",
    "gradient_descent",
    "info",
    "model",
    "plot",
    "predict_mesh",
    "reference",
    "voronoi",
]


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module 'vorofit' has no attribute {name!r}")
    # These need scikit-learn, SciPy or matplotlib, which take a second to import.
    home = "inference" if name == "Summary" else name if name.islower() else "linear_model"
    module = import_module(f".{home}", __name__)
    value = globals()[name] = module if name == home else getattr(module, name)
    return value


def __dir__() -> list[str]:
    return list(__all__)
