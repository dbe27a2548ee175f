"""Scoring models on the test rows of a fold, without copying or moving those where possible."""

import copy
import inspect
import warnings
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from sklearn import get_config
from sklearn.base import is_classifier
from sklearn.metrics import get_scorer, make_scorer
from sklearn.utils.validation import _check_method_params

from .._data.compressed import Compressed
from .._data.data import Data, LocalData
from .._data.values import Array
from ..prediction import RowSubset, scores


def _targets_of(rows: LocalData) -> tuple[Array, Array | None]:
    return rows.y, rows.weights


class Targets(NamedTuple):
    """Those of all rows, in memory."""

    y: Array
    weights: Array | None

    @staticmethod
    def of(rows: Data) -> Targets:
        return Targets.beside(rows, lambda: None)[0]

    @staticmethod
    def beside[Other](rows: Data, other_work: Callable[[], Other]) -> tuple[Targets, Other]:
        """Fetched within the first round of `other_work`, and what that returns."""
        if isinstance(rows, LocalData):
            return Targets(*_targets_of(rows)), other_work()
        (chunks,), other = rows.map_beside([(_targets_of, slice(0, rows.shape[0]))], other_work)
        y, weights = zip(*chunks, strict=True)
        joined = None if weights[0] is None else np.concatenate(weights)
        return Targets(np.concatenate(y), joined), other


def in_place(rows: LocalData) -> RowSubset:
    return RowSubset(
        rows.X, np.arange(len(rows.y)) if rows.chosen_rows is None else rows.chosen_rows
    )


def _copy_of(rows: LocalData) -> Any:
    return rows.X.to_scipy() if isinstance(rows.X, Compressed) else rows.X[in_place(rows).rows]


def _sums_by_row(scoring: str, models: list[Any], is_weighted: bool, rows: LocalData) -> Array:
    """The sum of each model's scores, and then that of the weights."""
    X, codes = in_place(rows), rows.y
    weights = np.ones(len(codes)) if rows.weights is None or not is_weighted else rows.weights

    def by_row(model: Any) -> Array:
        if scoring == "accuracy":
            return model.predict(X) == model.classes_[codes]
        right = model.predict_log_proba(X)[np.arange(len(codes)), codes]
        return right.clip(np.log(np.finfo(float).eps))

    return np.array([*((by_row(model) * weights).sum() for model in models), np.sum(weights)])


def _knowing_all_classes(scorer: Any, classes: Array) -> Any:
    """A metric such as the log loss has to be told of classes that a fold lacks."""
    parameters = inspect.signature(scorer._score_func).parameters
    facts = {"labels": classes} | ({"pos_label": classes[1]} if len(classes) == 2 else {})
    if not (known := {name: value for name, value in facts.items() if name in parameters}):
        return scorer
    return make_scorer(
        scorer._score_func,
        greater_is_better=scorer._sign > 0,
        response_method=scorer._response_method,
        **{**known, **scorer._kwargs},
    )


def _linear_scores(models: list[Any], rows: LocalData) -> list[Array]:
    return [
        scores(in_place(rows), np.atleast_2d(model.coef_), np.ravel(model.intercept_))
        for model in models
    ]


def on_its_scores(model: Any) -> Any:
    """The same model, for an X that holds its linear scores."""
    identity, lines = copy.copy(model), len(np.atleast_2d(model.coef_))
    identity.coef_ = np.eye(lines) if model.coef_.ndim == 2 else np.ones(1)
    identity.intercept_, identity.n_features_in_ = np.zeros(lines), lines
    return identity


def taken_by(scoring: Any, parameters: dict[str, Any]) -> dict[str, Any]:
    """Without routing, a scorer that takes no weights gets none, as in GridSearchCV."""
    if not parameters or get_config()["enable_metadata_routing"]:
        return parameters
    scorer = get_scorer(scoring)
    arguments = inspect.signature(getattr(scorer, "_score_func", scorer)).parameters.values()
    if any(each.name == "sample_weight" or each.kind is each.VAR_KEYWORD for each in arguments):
        return parameters
    warnings.warn(
        f"scoring={scoring!r} takes no sample_weight, so it counts all rows alike", stacklevel=3
    )
    return {}


def fold_scores(
    scoring: Any,
    folds: list[tuple[list[Any], Array]],
    rows: Data,
    targets: Targets,
    parameters: dict[str, Any],
) -> list[Array]:
    """For each fold, the score of its models on its test rows. `parameters` are for all rows."""
    first = folds[0][0][0]
    # scikit-learn's checks of the labels take longer than a fit, so the two usual scores are here.
    if (
        is_classifier(first)
        and scoring in ("accuracy", "neg_log_loss")
        and set(parameters) <= {"sample_weight"}
    ):
        by_chunk = rows.map_parts(
            [(partial(_sums_by_row, scoring, own, bool(parameters)), test) for own, test in folds]
        )
        return [sums[:-1] / sums[-1] for sums in (np.sum(each, axis=0) for each in by_chunk)]
    scorer = get_scorer(scoring)
    is_named = hasattr(scorer, "_score_func")
    if is_classifier(first) and is_named:
        scorer = _knowing_all_classes(scorer, first.classes_)

    def scored(models: list[Any], test: Array, tables: list[Any]) -> Array:
        y = first.classes_[targets.y[test]] if is_classifier(first) else targets.y[test]
        own = _check_method_params(targets.y, parameters, test)
        return np.array([scorer(*each, y, **own) for each in zip(models, tables, strict=True)])

    if is_named and not rows.is_local:
        fetched = rows.map_parts([(partial(_linear_scores, own), test) for own, test in folds])
        return [
            scored(
                list(map(on_its_scores, own)), test, list(map(np.vstack, zip(*parts, strict=True)))
            )
            for (own, test), parts in zip(folds, fetched, strict=True)
        ]
    found = []
    for models, test in folds:
        # The user's own function may look at the rows, which are fetched a fold at a time.
        parts: list[Any] = rows.subset(test).map(in_place if is_named else _copy_of)
        stack = sparse.vstack if sparse.issparse(parts[0]) else np.vstack
        found.append(scored(models, test, [stack(parts) if parts[1:] else parts[0]] * len(models)))
    return found
