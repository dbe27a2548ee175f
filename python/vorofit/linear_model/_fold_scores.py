"""Scoring models on the test rows of a fold, without copying or moving those where possible."""

import copy
import inspect
import warnings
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
        if isinstance(rows, LocalData):
            return Targets(*_targets_of(rows))
        y, weights = zip(*rows.map(_targets_of), strict=True)
        return Targets(np.concatenate(y), None if weights[0] is None else np.concatenate(weights))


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
    models: list[Any],
    rows: Data,
    test: Array,
    targets: Targets,
    parameters: dict[str, Any],
) -> Array:
    """The score of each model on the rows `test`. `parameters` are for all rows."""
    part = rows.subset(test)
    # scikit-learn's checks of the labels take longer than a fit, so the two usual scores are here.
    if (
        is_classifier(models[0])
        and scoring in ("accuracy", "neg_log_loss")
        and set(parameters) <= {"sample_weight"}
    ):
        *sums, weight = np.sum(
            part.map(partial(_sums_by_row, scoring, models, bool(parameters))), axis=0
        )
        return np.divide(sums, weight)
    scorer, y = get_scorer(scoring), targets.y[test]
    is_named = hasattr(scorer, "_score_func")
    if is_classifier(models[0]):
        y = models[0].classes_[y]
        scorer = _knowing_all_classes(scorer, models[0].classes_) if is_named else scorer
    if not is_named:  # the user's own function may look at the rows
        copies = part.map(_copy_of)
        tables = [(sparse.vstack if sparse.issparse(copies[0]) else np.vstack)(copies)] * len(
            models
        )
    elif isinstance(part, LocalData):
        tables = [in_place(part)] * len(models)
    else:
        tables = list(map(np.vstack, zip(*part.map(partial(_linear_scores, models)), strict=True)))
        models = list(map(on_its_scores, models))
    own = _check_method_params(targets.y, parameters, test)
    return np.array([scorer(model, X, y, **own) for model, X in zip(models, tables, strict=True)])
