"""The rows of a classification: labels as class numbers, with sample and class weights."""

from functools import partial
from typing import Any, NamedTuple

import numpy as np

from .._core import core
from .arrays import (
    Array,
    Compressed,
    as_design,
    as_vector,
    as_weights,
    is_distributed,
    require_same_rows,
)
from .data import Data, LocalData
from .labels import encode_labels
from .limits import require_within_limit

_ROWS_COUNTED_AT_ONCE = 1 << 18


class Labelled(NamedTuple):
    rows: Data
    classes: Array


def _class_totals(rows: LocalData, classes: int) -> Array:
    # In parts, since bincount copies its arguments to 8 bytes an entry.
    codes, weights = rows.y, rows.weights
    totals = np.zeros(classes)
    for start in range(0, len(codes), _ROWS_COUNTED_AT_ONCE):
        part = slice(start, start + _ROWS_COUNTED_AT_ONCE)
        totals += np.bincount(codes[part], None if weights is None else weights[part], classes)
    return totals


def _encoded(X: Any, y: Any, sample_weight: Any, first_row: int = 0) -> tuple[LocalData, Array]:
    X = as_design(X)
    classes, codes = encode_labels(y, "y", first_row)
    require_same_rows(X.shape[0], codes, "y")
    return LocalData(X, codes, as_weights(sample_weight, len(codes), first_row)), classes


def _with_classes(rows: LocalData, own: Array, classes: Array) -> LocalData:
    """Renumber from `own` to `classes`. A class that those lack has only rows of weight 0."""
    codes = rows.y.astype(np.int32) if len(classes) > 256 else rows.y
    core.renumber(codes, classes.searchsorted(own).clip(max=len(classes) - 1))
    return LocalData(rows.X, codes, rows.weights)


def _convert_chunk(*chunk: Any, classes: Array, class_weights: Array | None) -> LocalData:
    rows = _with_classes(*_encoded(*chunk), classes)
    rows.class_weights = class_weights
    return rows


def _inspect_chunk(encoded: Any, first_row: int) -> tuple[Array, Array, int]:
    rows, classes = encoded
    stored = rows.X.offsets[-1] if isinstance(rows.X, Compressed) else -1
    return classes, _class_totals(rows, len(classes)), stored


def _weights_by_class(class_weight: Any, classes: Array, totals: Array | None) -> Array | None:
    if class_weight is None:
        return None
    if isinstance(class_weight, str):
        assert totals is not None
        return totals.sum() / (len(classes) * totals)
    labels = classes.tolist()
    unknown = [key for key in class_weight if key not in labels]
    if unknown and any(label not in class_weight for label in labels):
        raise ValueError(f"class_weight has keys {unknown} that are not among the classes {labels}")
    weights = as_vector([class_weight.get(label, 1) for label in labels], "class_weight")
    if not (np.isfinite(weights).all() and (weights >= 0).all()):
        raise ValueError(f"class_weight must be finite and not negative, got {class_weight}")
    if np.count_nonzero(weights) < 2:
        raise ValueError(f"class_weight leaves fewer than 2 classes with weight: {class_weight}")
    return weights


def _require_enough_classes(classes: Array, shape: tuple[int, ...]) -> None:
    if len(classes) == 0:
        raise ValueError(
            "sample_weight is zero for every row; at least one weight must be non-zero"
        )
    if len(classes) == 1:
        raise ValueError(
            f"y has only one class, {classes[0]!r}, in rows of positive weight; a classifier needs "
            "at least 2 classes"
        )
    require_within_limit("classes", len(classes), "y")
    lines = len(classes) if len(classes) > 2 else 1
    require_within_limit("coefficients", lines * shape[1], "the classes of y by the columns of X")


def _labelled_chunks(X: Any, y: Any, sample_weight: Any, class_weight: Any) -> Labelled:
    from .chunks import Chunks

    chunks = Chunks(X, y, sample_weight, _encoded)
    own_classes, own_totals, stored = zip(*chunks.map(_inspect_chunk), strict=True)
    classes, positions = np.unique(np.concatenate(own_classes), return_inverse=True)
    totals = np.bincount(positions, np.concatenate(own_totals))
    classes, totals = classes[totals > 0], totals[totals > 0]
    _require_enough_classes(classes, chunks.shape)
    class_weights = _weights_by_class(class_weight, classes, totals)
    chunks.convert = partial(_convert_chunk, classes=classes, class_weights=class_weights)
    if min(stored) >= 0:
        chunks.is_sparse, chunks.entries_per_row = True, sum(stored) / chunks.shape[0]
    return Labelled(chunks, classes)


def labelled_data(X: Any, y: Any, sample_weight: Any, class_weight: Any) -> Labelled:
    """A class whose rows all have sample weight 0 is left out, as if they had been removed."""
    if is_distributed(X):
        return _labelled_chunks(X, y, sample_weight, class_weight)
    rows, classes = _encoded(X, y, sample_weight)
    totals = None
    if isinstance(class_weight, str) or (rows.weights is not None and rows.weights.min() == 0):
        totals = _class_totals(rows, len(classes))
        if not totals.all():
            own, classes, totals = classes, classes[totals > 0], totals[totals > 0]
            _require_enough_classes(classes, rows.X.shape)
            rows = _with_classes(rows, own, classes)
    _require_enough_classes(classes, rows.X.shape)
    rows.class_weights = _weights_by_class(class_weight, classes, totals)
    return Labelled(rows, classes)
