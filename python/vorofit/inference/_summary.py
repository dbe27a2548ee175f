"""The result of `model.summary`."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np
from scipy import special

from .._core import core
from .._data.arrays import as_weights
from .._data.values import Array, is_distributed
from ..prediction import lazily
from ._covariance import Errors
from ._intervals import intervals
from ._subject import Subject
from ._table import Table

_FORMATS = {"t": ".4g", "z": ".4g", "p-value": ".3g"}


class Test(NamedTuple):
    """Of the model against a constant or, if it has none, against scores of 0."""

    name: str  # "F", or that of a chi-square
    statistic: Any
    degrees_of_freedom: tuple[int, ...]
    p_value: Any


def _quantile(level: float, degrees: int | None) -> float:
    """Of t, or without degrees of z, that leaves 1 - level in the two tails."""
    tail = (1 - level) / 2
    return -(special.ndtri(tail) if degrees is None else special.stdtrit(degrees, tail))


def _p_values(statistics: Array, degrees: int | None) -> Array:
    below = -np.abs(statistics)
    return 2 * (special.ndtr(below) if degrees is None else special.stdtr(degrees, below))


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class Summary:
    """Estimates with their uncertainty. It prints as a table, in a terminal and in a notebook.

    There is an entry for each name, the intercept first. With several classes or targets, the
    entries of each follow one another, and their names start with "class: " or "target: ". Several
    targets and one-vs-rest are separate fits, and give arrays for the figures of a whole fit.

    Attributes
    ----------
    title : str
    names : list of str
    estimates, standard_errors : arrays
    statistics, p_values : arrays
        t for least squares and z for logistic regression; the p-values are two-sided. Under the
        default HC0, these and the interval of an estimate that few rows decide use its HC3 error.
    confidence_intervals : array of shape (entries, 2)
    level : float
        Of all intervals.
    cov_type : str
        The kind of errors.
    n_rows, n_groups : int
        Those that have weight. `n_groups` is None unless the errors are clustered.
    degrees_of_freedom : int or None
        Of t: the rows less the coefficients, or the groups less one.
    test : named tuple
        Of the whole model: its `name`, `statistic`, `degrees_of_freedom` and `p_value`.
    aic, bic : float
    r_squared, adjusted_r_squared, residual_standard_deviation : float or None
        For least squares.
    deviance, null_deviance : float or None
        For logistic regression.
    """

    __module__ = "vorofit"

    title: str
    names: list[str]
    estimates: Array
    standard_errors: Array
    statistics: Array
    p_values: Array
    confidence_intervals: Array
    level: float
    cov_type: str
    n_rows: int
    n_groups: int | None
    degrees_of_freedom: int | None
    test: Test
    aic: float | Array
    bic: float | Array
    r_squared: float | Array | None = None
    adjusted_r_squared: float | Array | None = None
    residual_standard_deviation: float | Array | None = None
    deviance: float | Array | None = None
    null_deviance: float | Array | None = None
    _notes: list[str]
    _fits: list[Errors]
    _tested_fits: list[Errors]  # for intervals
    _order: Array  # of one fit's entries, among the rows of its covariance
    _read: Callable[[Any], Any]

    @cached_property
    def covariance(self) -> Array:
        """Of the estimates: (entries, entries), or for separate fits one such matrix each."""
        found = np.empty((len(self._fits), len(self._order), len(self._order)))
        for fit, ordered in zip(self._fits, found, strict=True):
            matrix = core.covariance_matrix(fit.record)
            for row, place in zip(ordered, self._order, strict=True):  # so as to answer Ctrl-C
                row[:] = fit.scale**2 * matrix[place, self._order]
        return found if len(found) > 1 else found[0]

    @property
    def odds_ratios(self) -> Array | None:
        """exp(estimates), for logistic regression. The intercept's is the odds at X = 0."""
        with np.errstate(over="ignore"):
            return None if self.deviance is None else np.exp(self.estimates)

    def interval(self, X_new: Any, kind: str = "confidence", sample_weight: Any = None) -> Array:
        """The lower and upper end of an interval for each new row, at the summary's level.

        Parameters
        ----------
        X_new : any data that `predict` takes
        kind : "confidence" or "prediction"
            The first is for the mean of y, or the probability of the event. The second, for least
            squares, is for a new y itself.
        sample_weight : array or None
            For "prediction": the inverse variances of the new rows, which are otherwise 1.

        Returns
        -------
        array of shape (rows, 2)
            With several targets or more than two classes, (rows, targets or classes, 2).
        """
        if not isinstance(kind, str) or kind not in ("confidence", "prediction"):
            raise ValueError(f"kind must be 'confidence' or 'prediction', got {kind!r}")
        noises = 0 if kind == "confidence" else self.residual_standard_deviation
        if noises is None:
            raise ValueError("kind='prediction' is for least squares: a new label has no interval")
        X = self._read(X_new)
        if sample_weight is not None:
            if kind == "confidence" or is_distributed(X):
                raise ValueError("sample_weight is for kind='prediction', with X_new in memory")
            weights: Any = as_weights(sample_weight, X.shape[0])
            with np.errstate(divide="ignore"):
                noises = noises / np.sqrt(weights, dtype=np.float64)[:, None]
        of_rows = partial(
            intervals,
            fits=self._tested_fits,
            quantile=_quantile(self.level, self.degrees_of_freedom),
            noises=noises,
            is_logistic=self.deviance is not None,
        )
        basis = self._fits[0].record.basis
        return (
            lazily(X, of_rows, len(basis.shift) // basis.degree)
            if is_distributed(X)
            else of_rows(X)
        )

    def _are_intercepts(self) -> Array:
        width = self._fits[0].record.estimates.shape[1]
        return np.tile(self._order % width == width - 1, len(self._fits))

    def _columns(self) -> dict[str, Array]:
        tail = 50 * (1 - self.level)
        columns = {
            "estimate": self.estimates,
            "std. error": self.standard_errors,
            "t" if self.deviance is None else "z": self.statistics,
            "p-value": self.p_values,
            f"{tail:.6g}%": self.confidence_intervals[:, 0],
            f"{100 - tail:.12g}%": self.confidence_intervals[:, 1],
        }
        return columns if self.odds_ratios is None else columns | {"odds ratio": self.odds_ratios}

    def to_frame(self) -> Any:
        """The table as a pandas frame, with the names as its index."""
        import pandas

        return pandas.DataFrame(self._columns(), self.names)

    def _table(self) -> Table:
        def shown(figures: dict[str, Any], form: str = ".6g") -> str:
            return "; ".join(
                f"{name} {', '.join(format(value, form) for value in np.atleast_1d(values))}"
                for name, values in figures.items()
                if values is not None
            )

        columns = [
            [name, *(format(value, _FORMATS.get(name, ".6g")) for value in values)]
            for name, values in self._columns().items()
        ]
        errors = {"nonrobust": "nonrobust", "cluster": f"clustered, {self.n_groups or 0:,} groups"}
        fit = {
            "R^2": self.r_squared,
            "adjusted R^2": self.adjusted_r_squared,
            "residual std. deviation": self.residual_standard_deviation,
            "deviance": self.deviance,
            "null deviance": self.null_deviance,
        }
        name, statistic, degrees, p_value = self.test
        name = f"{name if name == 'F' else f'{name} chi^2'}({', '.join(map(str, degrees))})"
        test = (
            f"{name} is not defined"
            if np.isnan(statistic).all()
            else f"{shown({name: statistic})}; {shown({'p-value': p_value}, '.3g')}"
        )
        return Table(
            [
                self.title,
                *self._notes,
                f"Standard errors: {errors.get(self.cov_type, f'robust ({self.cov_type})')}",
                f"{self.n_rows:,} rows",
            ],
            list(map(list, zip(["", *self.names], *columns, strict=True))),
            [shown(fit), test, shown({"AIC": self.aic, "BIC": self.bic})],
        )

    def __repr__(self) -> str:
        return self._table().text()

    def _repr_html_(self) -> str:
        return self._table().html()


def tabulated(
    subject: Subject,
    title: str,
    notes: list[str],
    labels: list[Any],
    estimates: Array,
    errors: Array,
    fits: list[Errors],
    test: Test,
    degrees_of_freedom: int | None = None,
    tested: tuple[Array, list[Errors]] | None = None,
    **figures: Any,
) -> Summary:
    """Estimates and errors have a block for each label. Arrays of figures have an entry a fit.

    `tested` has other errors and fits, if tests and intervals rest on those.
    """

    def plain(values: Any) -> Any:
        return values.item() if isinstance(values, np.ndarray) and values.size == 1 else values

    order = subject.order(len(labels))
    tested_errors, tested_fits = tested or (errors, fits)
    estimates, errors, tested_errors = (
        each.ravel()[order] for each in (estimates, errors, tested_errors)
    )
    with np.errstate(divide="ignore", invalid="ignore"):  # an exact fit has errors of 0
        statistics = estimates / tested_errors
    reach = _quantile(subject.level, degrees_of_freedom) * tested_errors
    references = (
        [f"Reference levels: {', '.join(subject.references)}"] if subject.references else []
    )
    if np.isnan(errors).any():
        references.append(
            "An error is nan where the model fits each of its groups or rows exactly."
        )
    return Summary(
        title=title,
        names=subject.entries(labels),
        estimates=estimates,
        standard_errors=errors,
        statistics=statistics,
        p_values=_p_values(statistics, degrees_of_freedom),
        confidence_intervals=np.column_stack([estimates - reach, estimates + reach]),
        level=subject.level,
        n_groups=fits[0].groups or None,
        degrees_of_freedom=degrees_of_freedom,
        test=Test(*map(plain, test)),
        _notes=notes + references,
        _fits=fits,
        _tested_fits=tested_fits,
        _order=subject.order(len(labels) // len(fits)),
        _read=subject.read,
        **{name: plain(values) for name, values in figures.items()},
    )
