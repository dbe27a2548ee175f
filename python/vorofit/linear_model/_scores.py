"""Accuracy and R^2 as sums over chunks, so that X, y and weights come from one evaluation."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from .._data.arrays import as_numbers, as_weights, require_finite, require_same_rows
from .._data.labels import as_labels, encode_labels
from .._data.values import Array, is_distributed


def _by_chunk(sums: Callable[..., Array], X: Any, y: Any, sample_weight: Any) -> Array:
    if not is_distributed(X):
        return np.array([sums(X, y, sample_weight)])
    from .._data.chunks import Chunks

    return np.array(Chunks(X, y, sample_weight, sums).map(np.asarray))


def _weights(sample_weight: Any, rows: int) -> Array:
    weights = as_weights(sample_weight, rows)
    return np.ones(rows) if weights is None else weights.astype(np.float64, copy=False)


def _require_weight(total: float) -> None:
    if total == 0:
        raise ValueError("sample_weight is zero for every row, so there is no score")


def _hits(model: Any, X: Any, y: Any, sample_weight: Any) -> Array:
    predicted, (classes, codes) = model.predict(X), encode_labels(y)
    require_same_rows(len(predicted), codes, "y")
    if isinstance(classes[0], str) != isinstance(model.classes_[0], str):
        raise ValueError(
            f"Mix of label input types (string and number): y has labels like {classes[0]!r}, and "
            f"the fit had labels like {model.classes_[0]!r}"
        )
    weights = _weights(sample_weight, len(codes))
    return np.array([weights[predicted == classes[codes]].sum(), weights.sum()])


def accuracy(model: Any, X: Any, y: Any, sample_weight: Any) -> float:
    y = y if is_distributed(y) else as_labels(y, "y")
    hits, total = _by_chunk(partial(_hits, model), X, y, sample_weight).sum(axis=0)
    _require_weight(total)
    return float(hits / total)


def _squares(model: Any, X: Any, y: Any, sample_weight: Any) -> Array:
    """For each target: the weight, its mean, and the squares about that and about the fit."""
    predicted, targets = model.predict(X), as_numbers(y, "y")
    require_same_rows(len(predicted), targets, "y")
    require_finite(targets, "y")
    if targets.size != predicted.size:
        raise ValueError(f"y has shape {targets.shape}, but the predictions {predicted.shape}")
    predicted, targets = (each.reshape(len(each), -1) for each in (predicted, targets))
    weights = _weights(sample_weight, len(targets))[:, None]
    total = np.full(targets.shape[1], weights.sum())
    means = (weights * targets).sum(axis=0) / np.where(total > 0, total, 1)
    squares = [(weights * (targets - fit) ** 2).sum(axis=0) for fit in (means, predicted)]
    return np.array([total, means, *squares])


def explained_shares(errors: Array, spreads: Array) -> Array:
    """A constant target scores 1 if it is predicted exactly, else 0."""
    return np.where(spreads > 0, 1 - errors / np.where(spreads > 0, spreads, 1), errors == 0)


def r_squared(model: Any, X: Any, y: Any, sample_weight: Any) -> float:
    """The mean over the targets."""
    parts = _by_chunk(partial(_squares, model), X, y, sample_weight)
    weights, means, spreads, errors = parts.swapaxes(0, 1)
    _require_weight(weights.sum())
    between = weights * (means - np.average(means, 0, weights)) ** 2 if len(parts) > 1 else 0
    spread, error = (spreads + between).sum(axis=0), errors.sum(axis=0)
    return float(explained_shares(error, spread).mean())
