"""Labels of any type as class numbers."""

import warnings
from typing import Any

import numpy as np

from .._core import core
from .arrays import Array, as_array, is_missing, require_finite


def _as_labels(y: Any, name: str) -> Array:
    labels = as_array(y, name)
    if labels.ndim == 2 and labels.shape[1] == 1:
        from sklearn.exceptions import DataConversionWarning

        warnings.warn(
            f"A column-vector {name} was passed when a 1d array was expected; it is read as one",
            DataConversionWarning,
            stacklevel=5,
        )
        labels = labels[:, 0]
    if labels.ndim != 1:
        raise ValueError(f"{name} should be a 1d array of labels, got shape {labels.shape}")
    if labels.dtype.kind in "SU" and isinstance(y, list | tuple) and len(set(map(type, y))) > 1:
        return np.array(y, dtype=object).ravel()  # numpy would turn a NaN among strings into "nan"
    return labels.astype(object) if labels.dtype.kind == "T" else labels


def encode_labels(y: Any, name: str = "y", first_row: int = 0) -> tuple[Array, Array]:
    """The sorted classes, and each row's position among them."""
    labels = _as_labels(y, name)
    first_rows, codes = core.group_labels(labels)
    seen = labels[first_rows]
    if seen.dtype.kind in "OMm":
        for row, label in zip(first_rows, seen, strict=True):
            if is_missing(label):
                raise ValueError(f"{name} has a missing label at row {first_row + row}")
        if seen.dtype.kind == "O" and not any(isinstance(label, str | bytes) for label in seen):
            seen = np.array(seen.tolist())
    if seen.dtype.kind == "f" and not (np.isfinite(seen) & (seen == np.floor(seen))).all():
        require_finite(labels.astype(np.float64, copy=False), name, first_row)
        raise ValueError(
            f"Unknown label type: {name} is continuous, and a classifier needs classes"
        )
    if len(seen) > core.MOST_CLASSES:
        raise ValueError(f"{name} has more than {core.MOST_CLASSES:,} classes, which is the limit")
    try:
        classes = np.unique(seen) if seen.dtype.kind == "f" else np.sort(seen)
    except TypeError:
        raise ValueError(f"{name} mixes labels of types that cannot be ordered") from None
    core.renumber(codes, classes.searchsorted(seen))
    return classes, codes
