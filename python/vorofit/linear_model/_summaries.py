"""`summary`, for the estimators that can be fitted without a penalty."""

import copy
import math
from typing import TYPE_CHECKING, Any

import numpy as np

from .._data.arrays import column_names
from .._data.data import explaining_not_finite
from .._data.groups import as_groups
from .._data.limits import require_within_limit
from .._data.values import Array
from ..prediction import as_intercepts
from ._estimator import Estimator, column_labels
from ._regressor import Regressor

if TYPE_CHECKING:
    from ..inference import Subject, Summary


def fit_facts(
    rows: int, weight: float | None, sample_weight: Any, is_penalised: Any, **others: bool
) -> dict[str, Any]:
    """What a summary has to know of a fit. `weight` is the sum of the sample weights, if known."""
    facts = {"is_weighted": sample_weight is not None, "is_penalised": bool(is_penalised)}
    return {"_fit_facts": {"rows": rows, "weight": weight} | facts | others}


def _target_names(y: Any) -> list[str]:
    if (names := column_names(y)) is not None:
        return list(names)
    name = (
        None if hasattr(y, "blocks") else getattr(y, "name", None)
    )  # a Dask array names its tasks
    return [name] if name and isinstance(name, str) else []


class Summarised(Estimator):
    fit_intercept: bool
    _fit_facts: dict[str, Any]

    def summary(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        *,
        cov_type: str | None = None,
        groups: Any = None,
        level: float = 0.95,
        names: Any = None,
    ) -> "Summary":  # noqa: UP037
        """Standard errors, tests and intervals.

        A fit has none if its penalty moves an estimate by over a hundredth of its standard error,
        if its columns are dependent, or if its classes are separated. The error names the cause.

        Parameters
        ----------
        X, y, sample_weight
            Those of the fit. In least squares a weight is an inverse variance. In logistic
            regression whole weights are repeats, and others are sampling weights.
        cov_type : None, "nonrobust", "HC0", "HC1", "HC2", "HC3" or "cluster"
            None is "cluster" with `groups`, "HC0" for a logistic fit with class or fractional
            weights, and otherwise "nonrobust". Under that default HC0, an estimate that few rows
            decide takes its p-value and interval from HC3.
        groups : a label for each row, or None
            The clusters, within which rows need not be independent.
        level : float
            Of the intervals.
        names : a name for each column of X, or None
            Such as `pipeline[:-1].get_feature_names_out()`.

        Returns
        -------
        Summary
        """
        from ..inference import Subject, require_options

        X = self._check_columns(X)
        cov_type = require_options(cov_type, groups, level)
        labels = column_labels(self.__dict__) if names is None else self._checked_names(names)
        # A copy, so that the summary outlives a refit.
        model, coding = copy.copy(self), self._fitted_coding()
        if coding:
            coding = coding.with_references(self.fit_intercept)
            model.__dict__["_coding"] = coding._asdict()
        subject = Subject(
            model.get_feature_names_out(labels).tolist(),
            coding.reference_names(labels) if coding else [],
            coding,
            self.fit_intercept,
            _target_names(y),
            self._fit_facts,
            model._design,
            cov_type,
            float(level),
        )
        return self._summarise(subject, X, y, sample_weight, as_groups(groups, X))

    def _checked_names(self, names: Any) -> list[str]:
        count = self.n_features_in_
        if (
            isinstance(names, str | dict | set)
            or not np.iterable(names)
            or len(names := list(names)) != count
        ):
            raise ValueError(f"names must be a list of {count} names, one for each column of X")
        return list(map(str, names))

    def _as_contrasts(self, coef: Array, intercept: Array) -> Array:
        """A row for each of coef, with the intercept last."""
        table, coding = np.column_stack([coef, intercept]), self._fitted_coding()
        return coding.as_contrasts(table, self.fit_intercept) if coding else table

    def _summarise(
        self, subject: Subject, X: Any, y: Any, sample_weight: Any, groups: Any
    ) -> Summary:
        raise NotImplementedError


class SummarisedRegressor(Summarised, Regressor):
    def _summarise(
        self, subject: Subject, X: Any, y: Any, sample_weight: Any, groups: Any
    ) -> Summary:
        from ..inference import summarise_least_squares

        if not self.coef_.size:
            raise ValueError(
                "degree=0 leaves no term to summarise; its intercept_ is the mean of y"
            )
        require_within_limit("coefficients to summarise", len(subject.terms), "X")
        degree = vars(self).get("_basis", {"degree": 1})["degree"]
        rows, objective = self._read(X, y, sample_weight, subject.coding, degree, groups)
        coef = np.atleast_2d(self._coefficients())
        if (targets := math.prod(rows.target_shape)) != len(coef):
            raise ValueError(f"y has {targets} targets, unlike the y of the fit")
        if subject.cov_type not in (None, "nonrobust"):
            require_within_limit("covariances", targets * len(subject.terms) ** 2, "cov_type")
        own = self._as_contrasts(coef, as_intercepts(self.intercept_, coef))
        with explaining_not_finite(rows):
            return summarise_least_squares(subject, rows, objective, own, sample_weight is not None)
