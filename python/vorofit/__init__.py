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
        LinearRegression,
        LogisticRegression,
        LogisticRegressionCV,
        PolynomialRegression,
    )

__all__ = [
    "DivergenceError",
    "J",
    "LinearRegression",
    "LogisticRegression",
    "LogisticRegressionCV",
    "PolynomialRegression",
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

# These need scikit-learn, SciPy or matplotlib, which take a second to import.
_CLASS_MODULES = {
    "LinearRegression": "linear_model",
    "PolynomialRegression": "linear_model",
    "LogisticRegression": "linear_model",
    "LogisticRegressionCV": "linear_model",
    "Summary": "inference",
}


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module 'vorofit' has no attribute {name!r}")
    module = import_module(f".{_CLASS_MODULES.get(name, name)}", __name__)
    value = globals()[name] = getattr(module, name) if name in _CLASS_MODULES else module
    return value


def __dir__() -> list[str]:
    return list(__all__)
