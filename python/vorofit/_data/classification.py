"""The rows of a classification: labels as class numbers, with sample and class weights."""

from functools import partial
from typing import Any, NamedTuple

import numpy as np

from .._core import core
from .arrays import as_vector, as_weights, require_same_rows
from .compressed import Compressed
from .data import Converter, Data, LocalData
from .labels import as_labels, encode_labels
from .limits import require_within_limit
from .values import Array, is_distributed

_ROWS_COUNTED_AT_ONCE = 1 << 18


class Labelled(NamedTuple):
    rows: Data
    classes: Array
    weight: float  # the sum of the sample weights


def class_totals(rows: LocalData, classes: int) -> Array:
    # In parts, since bincount copies its arguments to 8 bytes an entry.
    codes, weights = rows.y, rows.weights
    totals = np.zeros(classes)
    for start in range(0, len(codes), _ROWS_COUNTED_AT_ONCE):
        part = slice(start, start + _ROWS_COUNTED_AT_ONCE)
        totals += np.bincount(codes[part], None if weights is None else weights[part], classes)
    return totals


def _encoded(
    as_X: Converter, X: Any, y: Any, sample_weight: Any, groups: Any = None
) -> tuple[LocalData, Array]:
    design = as_X(X, "X")
    classes, codes = encode_labels(y)
    require_same_rows(design.shape[0], codes, "y")
    rows = LocalData(design, codes, as_weights(sample_weight, len(codes)))
    rows.given, rows.groups = X, groups
    return rows, classes


def _renumbered(rows: LocalData, own: Array, classes: Array) -> LocalData:
    """From `own` to `classes`. The rows of a class that those lack get the weight 0."""
    if not (is_kept := np.isin(own, classes)).all():
        rows.weights = is_kept[rows.y] * (1.0 if rows.weights is None else rows.weights)
    rows.y = rows.y.astype(np.int32) if len(classes) > 256 else rows.y
    core.renumber(rows.y, classes.searchsorted(own).clip(max=len(classes) - 1))
    return rows


def _convert_chunk(*chunk: Any, classes: Array, class_weights: Array | None) -> LocalData:
    rows = _renumbered(*_encoded(*chunk), classes)
    rows.class_weights = class_weights
    return rows


def _inspect_chunk(encoded: Any) -> tuple[Array, Array, int, int]:
    rows, classes = encoded
    stored = rows.X.offsets[-1] if isinstance(rows.X, Compressed) else -1
    return classes, class_totals(rows, len(classes)), stored, rows.shape[1]


def _weights_by_class(class_weight: Any, classes: Array, totals: Array | None) -> Array | None:
    if class_weight is None:
        return None
    if isinstance(class_weight, str):
        assert totals is not None
        return totals.sum() / (np.count_nonzero(totals) * np.where(totals > 0, totals, np.inf))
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


def _require_enough_classes(classes: Array, totals: Array | None, columns: int) -> None:
    if totals is not None and not totals.any():
        raise ValueError(
            "sample_weight is zero for every row; at least one weight must be non-zero"
        )
    if len(classes) == 1:
        raise ValueError(
            f"y has only one class, {classes[0]!r}; a classifier needs at least 2 classes"
        )
    require_within_limit("classes", len(classes), "y")
    lines = len(classes) if len(classes) > 2 else 1
    require_within_limit("coefficients", lines * columns, "the classes of y by the columns of X")


def labelled_data(
    X: Any,
    y: Any,
    sample_weight: Any,
    class_weight: Any,
    as_X: Converter,
    keeps_all: bool = True,
    groups: Any = None,
) -> Labelled:
    """Unless it `keeps_all`, a class of no weight is left out."""
    totals = None
    if is_distributed(X):
        from .chunks import Chunks

        y = y if is_distributed(y) else as_labels(y, "y")
        chunks = Chunks(X, y, sample_weight, partial(_encoded, as_X), groups=groups)
        parts: list[Any] = chunks.map(_inspect_chunk)
        own_classes, own_totals, stored, widths = zip(*parts, strict=True)
        try:
            own, positions = np.unique(np.concatenate(own_classes), return_inverse=True)
        except TypeError:
            raise ValueError("y mixes labels of types that cannot be ordered") from None
        totals = np.bincount(positions, np.concatenate(own_totals))
        chunks.shape = chunks.shape[0], widths[0]
        chunks.entries_per_row = sum(stored) / chunks.shape[0] if min(stored) >= 0 else widths[0]
        chunks.is_sparse, columns = min(stored) >= 0, widths[0]
    else:
        rows, own = _encoded(as_X, X, y, sample_weight, groups)
        has_zeros = rows.weights is not None and rows.weights.min() == 0
        if isinstance(class_weight, str) or has_zeros or not keeps_all:
            totals = class_totals(rows, len(own))
        columns = rows.shape[1]
    _require_enough_classes(own, totals, columns)
    classes, class_weights = own, _weights_by_class(class_weight, own, totals)
    if not keeps_all and totals is not None:
        has_weight = totals * (1 if class_weights is None else class_weights) > 0
        classes = own[has_weight]
        class_weights = None if class_weights is None else class_weights[has_weight]
        _require_enough_classes(classes, totals, columns)
    if is_distributed(X):
        chunks.convert = partial(_convert_chunk, as_X, classes=classes, class_weights=class_weights)
        return Labelled(chunks, classes, float(np.concatenate(own_totals).sum()))
    rows.class_weights = class_weights
    weight = float(len(rows.y) if rows.weights is None else rows.weights.sum(dtype=np.float64))
    rows = rows if len(classes) == len(own) else _renumbered(rows, own, classes)
    return Labelled(rows, classes, weight)
