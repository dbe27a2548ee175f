"""The clusters of the rows, as numbers."""

import copy
from functools import partial
from typing import Any

import numpy as np

from .._core import core
from .arrays import require_finite, require_same_rows
from .data import Data, LocalData
from .labels import as_labels, require_no_missing
from .values import Array, is_distributed


def as_groups(groups: Any, X: Any) -> Any:
    """Ready to go beside X."""
    if groups is None or (is_distributed(groups) and is_distributed(X)):
        return groups
    return as_labels(groups, "groups")


def _grouped(rows: LocalData) -> tuple[Array, Array]:
    """The distinct labels, and each row's position among them."""
    labels = as_labels(rows.groups, "groups")
    require_same_rows(rows.shape[0], labels, "groups")
    if labels.dtype.kind == "f":
        require_finite(labels := labels.astype(np.float64) + 0.0, "groups")  # and -0 becomes 0
    try:
        first_rows, numbers = core.group_labels(labels, len(labels))
    except TypeError as error:
        raise ValueError(f"groups must hold labels, such as numbers or text: {error}") from None
    if labels.dtype.kind in "OMm":
        require_no_missing(labels[first_rows], first_rows, "groups")
    return labels[first_rows], numbers


def _labels_of(rows: LocalData) -> Array:
    return _grouped(rows)[0]


def _with_groups(rows: LocalData, numbers: Array) -> LocalData:
    numbered = copy.copy(rows)
    numbered.groups = numbers
    return numbered


def _numbered(labels: Array, rows: LocalData) -> LocalData:
    own, numbers = _grouped(rows)
    return _with_groups(rows, labels.searchsorted(own)[numbers])


def number_groups(rows: Data) -> tuple[Data, int]:
    """With their groups numbered from 0, and how many there are."""
    if isinstance(rows, LocalData):
        labels, numbers = _grouped(rows)
        return _with_groups(rows, numbers), len(labels)
    try:
        labels = np.unique(np.concatenate(rows.map(_labels_of)))
    except TypeError:
        raise ValueError("groups mixes labels of types that cannot be ordered") from None
    return rows.changed(partial(_numbered, labels)), len(labels)
