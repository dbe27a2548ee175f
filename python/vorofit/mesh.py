"""The labels of a whole mesh."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from ._core import core
from ._data.arrays import as_numbers, require_finite
from ._data.limits import require_within_limit
from ._data.values import Array
from ._foreign import Scores, on_points, own_scores, plane_scores, predictor, steps_of
from .prediction import with_plain_classes

_POINTS_AT_ONCE = 1 << 15


def _known_scores(classifier: Any) -> tuple[Scores | None, Array | None]:
    """The linear scores of the points, or of features that the core can make from these centres."""
    *maps, last = steps_of(classifier)
    if not maps and (own := own_scores(last)):
        return own, None
    if len(maps) == 1 and getattr(maps[0], "n_features_in_", None) == 2:
        from .features import BarycenterDistances, SquaredFeatures

        if type(maps[0]) in (SquaredFeatures, BarycenterDistances):
            return own_scores(last), maps[0]._centers()
    decide = on_points(classifier, lambda points: classifier.decision_function(points))
    return plane_scores(classifier, [0, 1], decide), None


def _as_axis(values: Any, name: str) -> Array:
    axis = as_numbers(values, name)
    if axis.ndim != 1:
        raise ValueError(f"{name} must have one dimension, got shape {axis.shape}")
    return axis


def _require_finite_axes(xs: Array, ys: Array) -> None:
    require_finite(xs, "xs")
    require_finite(ys, "ys")


def _require_room(points: int, labels: Array) -> None:
    name = f"the mesh of xs by ys, with labels of type {labels.dtype},"
    require_within_limit("bytes of a mesh", points * labels.itemsize, name)


def _predict_in_batches(predict: Callable[[Array], Any], xs: Array, ys: Array) -> Array:
    size = len(xs) * len(ys)
    mesh = np.empty(0)
    for start in range(0, size, _POINTS_AT_ONCE):
        rows, columns = np.divmod(np.arange(start, min(start + _POINTS_AT_ONCE, size)), len(xs))
        batch = np.asarray(
            predict(np.column_stack([xs[columns], ys[rows]]).astype(float, copy=False))
        )
        if batch.size != len(rows):
            raise ValueError(f"classifier gave shape {batch.shape} for {len(rows)} points")
        _require_room(size, batch)
        # A later batch may hold longer strings.
        mesh = (
            mesh.astype(np.result_type(mesh, batch), copy=False)
            if start
            else np.empty(size, batch.dtype)
        )
        mesh[start : start + len(rows)] = batch.ravel()
    return mesh.reshape(len(ys), len(xs))


def predict_mesh(classifier: Any, xs: Any, ys: Any) -> Array:
    """The label at each point (xs[j], ys[i]), shaped (len(ys), len(xs)).

    Parameters
    ----------
    classifier : anything with `predict`, or a function of an (m, 2) array of points
    xs, ys : arrays
        The axes, in any order.
    """
    xs, ys = _as_axis(xs, "xs"), _as_axis(ys, "ys")
    require_within_limit("mesh points", len(xs) * len(ys), "the mesh of xs by ys")
    if (features := getattr(classifier, "n_features_in_", 2)) != 2:
        raise ValueError(f"classifier was fitted on {features} features, and a mesh has 2")
    linear, centres = _known_scores(classifier)
    if linear is None:
        _require_finite_axes(xs, ys)
        return _predict_in_batches(
            on_points(classifier, predictor(classifier, "classifier")), xs, ys
        )
    coef, intercept, classes = linear
    _require_room(len(xs) * len(ys), classes)
    try:
        return with_plain_classes(
            classes, partial(core.mesh_labels, xs, ys, centres, coef, intercept)
        )
    except core.NotFinite:
        _require_finite_axes(xs, ys)
        raise ValueError("the classifier's scores are not finite on this mesh") from None
