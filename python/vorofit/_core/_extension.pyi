"""The interface of the extension modules _vorofit_baseline, _vorofit_avx2 and _vorofit_avx512."""

from collections.abc import Callable, Sequence
from typing import Any, overload

from .._data.compressed import Compressed
from .._data.data import Data, LocalData
from .._data.values import Array
from .records import (
    Basis,
    Covariance,
    Descent,
    LeastSquaresObjective,
    LeastSquaresOptions,
    LogisticObjective,
    LogisticOptions,
)

type _Matrix = Array | Compressed

version: str
MOST_CLASSES: int

class NotFinite(ValueError): ...
class NoWeight(ValueError): ...

class DescentReport:
    costs: Array
    path: Array  # flat; each theta by columns, with a last row of zeros
    step: float
    stable_step: float  # 0 unless it diverged

class Report:
    stop: str
    gap: float
    iterations: int
    method: str
    cancelling: list[int]
    descent: DescentReport | None

class LogisticSolution:
    coef: Array
    intercept: Array
    reports: list[Report]

class LogisticFitter:
    passes: float
    def __init__(self, data: Data, /) -> None: ...
    def fit(
        self, objective: LogisticObjective, options: LogisticOptions, start: Array | None, /
    ) -> LogisticSolution: ...
    def survey(self, objective: LogisticObjective, /) -> None: ...

class Information:
    basis: dict[str, Any]  # the fields of a Basis
    losses: Array
    optimum: Array  # (targets or contrasts, terms + 1)
    log_determinant: float
    dependences: list[Array]
    @overload
    def __init__(self, data: Data, objective: LeastSquaresObjective, /) -> None: ...
    @overload
    def __init__(
        self, data: Data, objective: LogisticObjective, positive_class: int, theta: Array, /
    ) -> None: ...
    def estimates(self, target: int, /) -> Array: ...
    def root(self) -> Array: ...
    def sandwich(
        self, target: int, power: float, has_repeats: bool, groups: int, /
    ) -> tuple[Array, int, int]: ...

class LeastSquaresSolution:
    coef: Array
    intercept: Array
    basis_coef: Array
    basis_intercept: Array
    basis: dict[str, Any]  # the fields of a Basis
    digits: Array | None
    spreads: Array
    total_weight: float
    rank: int
    gap: float
    has_converged: bool
    descent: DescentReport | None
    method: str
    iterations: list[int]
    excesses: Array

class Digest:
    deviations: Array

class LeftOutErrors:
    squares: Array
    residuals: Array
    are_sure: Array
    stand_ins: Array
    doubtful_rows: list[list[int]]
    def doubtful_variables(self, degree: int, at: int, /) -> Array: ...

class LeastSquaresFitter:
    passes: float
    def __init__(self, data: Data, /) -> None: ...
    def fit(
        self,
        objective: LeastSquaresObjective,
        options: LeastSquaresOptions,
        digest: Digest | None,
        /,
    ) -> LeastSquaresSolution: ...
    def leave_one_out(
        self,
        digest: Digest | None,
        objective: LeastSquaresObjective,
        degrees: list[int],
        ridges: Array,
        with_residuals: bool,
        /,
    ) -> LeftOutErrors: ...
    def leave_out_in_multiprecision(
        self, objective: LeastSquaresObjective, effort: float, with_residuals: bool, /
    ) -> LeftOutErrors | None: ...

class Trial:
    errors: Array  # (candidates, targets)
    weight: float
    spreads: Array
    are_sure: Array  # 1 or 0, for each candidate
    passes: float
    def theta(self, candidate: int, /) -> Array: ...

class Thresholds:
    small_pass_cycles: float
    sample_scale: float
    richest_model: int
    low_rank_columns: int
    exact_entries: int
    hessian_price: float
    dual_price: float
    dual_bytes: float
    orthant_classes: int
    column_copy_bytes: float
    wide_columns: int
    direct_columns: int
    direct_price: float
    digest_price: float
    screened_columns: int
    unit_target_numbers: int
    refitted_work: float
    multiprecision_cycles: float
    shear_gain: float
    doubts_float64: bool
    plain_amplification: float
    group_numbers: int

def task_counts(rows: int, columns: int, classes: int, /) -> tuple[int, int]: ...
def set_thresholds(thresholds: Thresholds, /) -> None: ...
def take_routes() -> dict[str, bool]: ...
def thread_limit() -> int: ...
def set_thread_limit(threads: int, /) -> None: ...
def set_default_threads(find: Callable[[], tuple[int, list[int]]], /) -> None: ...
def set_works_alone(alone: bool, /) -> bool: ...
def has_duplicates(X: Compressed, /) -> bool: ...
def interleave(
    columns: list[tuple[Array, Array | None, int]], rows: int, /
) -> tuple[Array, Array]: ...
def group_labels(labels: Array, most_groups: int, /) -> tuple[Array, Array]: ...
def renumber(codes: Array, numbers: Array, /) -> None: ...
def sum_chunk(rows: LocalData, name: str, message: Array, /) -> Array: ...
def merge_sums(name: str, left: Array, right: Array, /) -> Array: ...
def cost(rows: Data, theta: Array, loss: int, /) -> float: ...
def gradient(rows: Data, theta: Array, loss: int, /) -> Array: ...
def gradient_descent(
    rows: Data,
    theta: Array,
    loss: int,
    descent: Descent,
    batch_size: int,
    next_epochs: Callable[[], Array] | None,
    /,
) -> tuple[Array, DescentReport]: ...
def digest_pays(rows: Data, objective: LeastSquaresObjective, folds: int, fits: int, /) -> bool: ...
def extent_request(objective: LeastSquaresObjective, /) -> Array: ...
def extent_without(extent: Array, variables: Array, skipped: list[int], /) -> Array: ...
def plan_digests(extent: Array, objective: LeastSquaresObjective, /) -> tuple[Array, Array]: ...
def digests_of(basis: Array, roots: list[Array], unions: list[list[int]], /) -> list[Digest]: ...
def try_folds(
    folds: Sequence[tuple[Data | Digest, Data | Digest]],
    objective: LeastSquaresObjective,
    candidates: Array,
    options: LeastSquaresOptions,
    with_coefficients: bool,
    /,
) -> list[Trial]: ...
def largest_lasso(rows: Data | Digest, objective: LeastSquaresObjective, /) -> float: ...
def deviations(rows: Data, objective: LeastSquaresObjective, /) -> Array: ...
def target_size(rows: Data | Digest, /) -> tuple[float, float]: ...
def target_sums(rows: Data, /) -> tuple[Array, Array]: ...
def class_ranges(rows: Data, classes: int, /) -> tuple[Array, Array, Array, Array]: ...
def standard_errors(covariance: Covariance, /) -> Array: ...
def covariance_matrix(covariance: Covariance, /) -> Array: ...
def wald_statistic(covariance: Covariance, constant: Array | None, /) -> float: ...
def score_errors(covariance: Covariance, X: _Matrix, /) -> Array: ...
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
def numbers_by_columns(
    transposed: _Matrix,
    coef: Array,
    intercept: Array | None,
    output: int,
    is_one_vs_rest: bool,
    is_flat: bool,
    /,
) -> Array: ...
def labels_by_columns(
    transposed: _Matrix, coef: Array, intercept: Array, classes: Array, /
) -> Array: ...
def mesh_labels(
    xs: Array, ys: Array, centres: Array | None, coef: Array, intercept: Array, classes: Array, /
) -> Array: ...
def features(X: Array, centres: Array, /) -> Array: ...
def nearest_sites(X: Array, sites: Array, weights: Array, /) -> Array: ...
def polynomial_values(X: _Matrix, coef: Array, intercept: Array, basis: Basis, /) -> Array: ...
def big_polynomial_values(X: _Matrix, digits: Array, basis: Basis, /) -> Array: ...
def monomial_coefficients(basis: Basis, theta: Array, origin: Array, /) -> Array: ...
