"""Labels of any type as class numbers."""

import warnings
from typing import Any

import numpy as np

from .._core import core
from .arrays import in_memory, require_finite
from .frames import Frame, framed
from .values import Array, BadValue, as_array, is_missing


def as_labels(y: Any, name: str) -> Array:
    y = framed(in_memory(y, name))
    labels = as_array(y.array() if type(y) is Frame else y, name)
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
    # numpy would turn a NaN among strings into "nan", and round huge integers to floats.
    if labels.dtype.kind in "SUf" and isinstance(y, list | tuple):
        types = set(map(type, y))
        if len(types) > 1 if labels.dtype.kind != "f" else int in types:
            return np.array(y, dtype=object).ravel()
    return labels.astype(object) if labels.dtype.kind == "T" else labels


def readable(labels: Any) -> list[Any]:
    """As Python's own values, with dates as text. numpy would make integers of nanoseconds."""
    labels = np.asarray(labels)
    if labels.dtype.kind == "M":
        return np.datetime_as_string(labels, unit="auto").tolist()
    return (labels.astype("m8[us]") if labels.dtype == "m8[ns]" else labels).tolist()


def _tightest(objects: Array) -> Array:
    """In one of numpy's own types, if that holds them exactly."""
    plain = np.array(objects.tolist())
    return objects if plain.dtype.kind == "f" and plain.tolist() != objects.tolist() else plain


def require_no_missing(seen: Array, first_rows: Array, name: str) -> None:
    """Of the distinct labels, which first occur in those rows."""
    for row, label in zip(first_rows, seen, strict=True):
        if is_missing(label):
            raise BadValue(f"{name} has a missing label", [row])


def encode_labels(y: Any, name: str = "y") -> tuple[Array, Array]:
    """The sorted classes, and each row's position among them."""
    labels = as_labels(y, name)
    first_rows, codes = core.group_labels(labels, core.MOST_CLASSES)
    seen = labels[first_rows]
    if seen.dtype.kind in "OMm":
        require_no_missing(seen, first_rows, name)
        if seen.dtype.kind == "O" and not any(isinstance(label, str | bytes) for label in seen):
            seen = _tightest(seen)
    if seen.dtype.kind == "f" and not (np.isfinite(seen) & (seen == np.floor(seen))).all():
        require_finite(labels.astype(np.float64, copy=False), name)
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
