"""The interface of the extension modules _vorofit_baseline, _vorofit_avx2 and _vorofit_avx512."""

from collections.abc import Callable
from typing import Any, TypeAlias

from .._data.arrays import Array, Compressed
from .._data.data import Data, LocalData

_Matrix: TypeAlias = Array | Compressed
# (step or None, most steps, report)
_Descent: TypeAlias = tuple[float | None, int, Callable[[int], object] | None]
# (costs, step, stable step or 0)
_DescentSummary: TypeAlias = tuple[Array, float, float]
# (classes, one-vs-rest, ridge, lasso, has intercept, intercept scaling or 0)
_LogisticProblem: TypeAlias = tuple[int, bool, float, float, bool, float]
# (why it stopped, gap, iterations, method)
_SolverSummary: TypeAlias = tuple[str, float, int, str]

version: str
MOST_CLASSES: int

class NotFinite(ValueError): ...

def thread_limit() -> int: ...
def set_thread_limit(threads: int, /) -> None: ...
def set_works_alone(alone: bool, /) -> bool: ...
def has_duplicates(X: Compressed, /) -> bool: ...
def group_labels(labels: Array, /) -> tuple[Array, Array]: ...
def renumber(codes: Array, numbers: Array, /) -> None: ...
def sum_chunk(rows: LocalData, name: str, message: Array, /) -> Array: ...
def merge_sums(name: str, left: Array, right: Array, /) -> Array: ...
def cost(rows: Data, theta: Array, loss: int, /) -> float: ...
def gradient(rows: Data, theta: Array, loss: int, /) -> Array: ...
def gradient_descent(
    rows: Data, theta: Array, loss: int, descent: _Descent, /
) -> tuple[Array, _DescentSummary]: ...
def fit_logistic(
    rows: Data,
    problem: _LogisticProblem,
    gap: float,
    most_iterations: int,
    start: Array | None,
    observe: Callable[[int, float, Array], bool] | None,
    descent: _Descent | None,
    /,
) -> tuple[Array, Array, list[_SolverSummary], list[_DescentSummary], float]: ...
def logistic_information(
    rows: Data, problem: _LogisticProblem, positive_class: int, theta: Array, /
) -> tuple[float, Array, Array, Array, Array]: ...
def fit_least_squares(
    rows: Data,
    targets: int,
    degree: int,
    has_intercept: bool,
    ridge: float,
    descent: _Descent | None,
    gap: float,
    with_variances: bool,
    /,
) -> tuple[tuple[Array, Array], int, float, tuple[Array, Array, Array, Array] | None, Any]: ...
def model(X: object, theta: object, /) -> Array | None: ...
def numbers(
    X: _Matrix,
    rows: Array | None,
    coef: Array,
    intercept: Array | None,
    output: int,
    is_one_vs_rest: bool,
    is_flat: bool,
    /,
) -> Array: ...
def labels(
    X: _Matrix, rows: Array | None, coef: Array, intercept: Array, classes: Array, /
) -> Array: ...
def mesh_labels(
    xs: Array, ys: Array, centres: Array | None, coef: Array, intercept: Array, classes: Array, /
) -> Array: ...
def features(X: Array, centres: Array, /) -> Array: ...
def nearest_sites(X: Array, sites: Array, weights: Array, /) -> Array: ...
def polynomial_values(
    X: Array,
    coef: Array,
    intercept: Array,
    shift: Array,
    scale: Array,
    degree: int,
    has_intercept: bool,
    /,
) -> Array: ...
