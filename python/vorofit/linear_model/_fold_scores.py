"""Scoring a model on the test rows of a fold, without copying them."""

import inspect
from collections.abc import Callable
from typing import Any

import numpy as np
from sklearn.metrics import get_scorer, make_scorer
from sklearn.utils import _safe_indexing

from .._data.values import Array
from ..prediction import RowSubset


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


def fold_scorer(
    scoring: Any, X: Any, test: RowSubset, codes: Array, classes: Array, parameters: dict[str, Any]
) -> Callable[[Any], float]:
    """score(model) on the rows `test`. `codes` and `parameters` are for those rows already."""
    labels = classes[codes]
    # scikit-learn's checks of the labels take longer than a fit, so the two usual scores are here.
    if scoring in ("accuracy", "neg_log_loss") and set(parameters) <= {"sample_weight"}:

        def by_row(model: Any) -> Array:
            if scoring == "accuracy":
                return model.predict(test) == labels
            right = model.predict_log_proba(test)[np.arange(len(codes)), codes]
            return right.clip(np.log(np.finfo(float).eps))

        return lambda model: float(
            np.average(by_row(model), weights=parameters.get("sample_weight"))
        )
    scorer = get_scorer(scoring)
    if hasattr(scorer, "_score_func"):
        scorer, rows = _knowing_all_classes(scorer, classes), test
    else:
        rows = _safe_indexing(X, test.rows)  # the user's own function may look at them
    return lambda model: scorer(model, rows, labels, **parameters)
