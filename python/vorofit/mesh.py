"""The labels of a whole mesh."""

import sys
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from ._core import core
from ._data.arrays import as_numbers, require_finite
from ._data.limits import require_within_limit
from ._data.values import Array, is_sparse
from .prediction import as_intercepts, with_plain_classes

_POINTS_AT_ONCE = 1 << 15

# Having coef_ does not make a classifier predict its largest score: a linear SVC votes by pairs.
# Having the methods of these classes, and no others, does.
_ARGMAX_CLASSES = {
    ("vorofit", "LinearClassifier"),
    ("sklearn", "LinearClassifierMixin"),
    ("sklearn", "LinearDiscriminantAnalysis"),
    ("sklearn", "_RidgeClassifierMixin"),
}


def _defined_by(instance: Any, method: str) -> tuple[str, str] | None:
    """The package and name of the class whose method this is."""
    if method not in getattr(instance, "__dict__", ()):
        for kind in type(instance).__mro__:
            if method in kind.__dict__:
                return kind.__module__.partition(".")[0], kind.__name__
    return None


def linear_scores(classifier: Any) -> tuple[Array, Array, Array] | None:
    """(coef, intercept, classes) of a fitted classifier known to predict its largest score."""
    owners = {_defined_by(classifier, method) for method in ("predict", "decision_function")}
    if (
        not owners <= _ARGMAX_CLASSES
        or not hasattr(classifier, "coef_")
        or hasattr(classifier, "_coding")
    ):
        return None
    if getattr(getattr(classifier, "_label_binarizer", None), "y_type_", "").startswith("multil"):
        return None
    coef = classifier.coef_.toarray() if is_sparse(classifier.coef_) else classifier.coef_
    coef = np.atleast_2d(as_numbers(coef, "coef"))
    return coef, as_intercepts(classifier.intercept_, coef), np.asarray(classifier.classes_)


def _through_known_map(classifier: Any) -> tuple[Any, Array | None]:
    """The last step of a pipeline whose features the core can make, and their centres."""
    if _defined_by(classifier, "predict") != ("sklearn", "Pipeline"):
        return classifier, None
    *maps, last = (step for _, step in classifier.steps if step not in (None, "passthrough"))
    if not maps:
        return last, None
    if len(maps) == 1 and getattr(maps[0], "n_features_in_", None) == 2:
        from .features import BarycenterDistances, SquaredFeatures

        if type(maps[0]) in (SquaredFeatures, BarycenterDistances):
            return last, maps[0]._centers()
    return classifier, None


def _as_axis(values: Any, name: str) -> Array:
    axis = as_numbers(values, name)
    if axis.ndim != 1:
        raise ValueError(f"{name} must have one dimension, got shape {axis.shape}")
    return axis


def _require_finite_axes(xs: Array, ys: Array) -> None:
    require_finite(xs, "xs")
    require_finite(ys, "ys")


def as_function(classifier: Any) -> Callable[[Array], Any]:
    predict = getattr(classifier, "predict", classifier)
    if not callable(predict):
        raise TypeError(f"classifier must have predict or be a function, got {classifier!r}")
    names = getattr(classifier, "feature_names_in_", None)
    # A classifier fitted on a frame may choose its columns by name.
    if names is not None and "pandas" in sys.modules:
        return lambda points: predict(sys.modules["pandas"].DataFrame(points, columns=names))
    if names is not None and "polars" in sys.modules:
        return lambda points: predict(
            sys.modules["polars"].from_numpy(points, list(names), orient="row")
        )
    return predict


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

    `classifier` is anything with `predict`, or a function of an (m, 2) array of points.
    """
    xs, ys = _as_axis(xs, "xs"), _as_axis(ys, "ys")
    require_within_limit("mesh points", len(xs) * len(ys), "the mesh of xs by ys")
    if (features := getattr(classifier, "n_features_in_", 2)) != 2:
        raise ValueError(f"classifier was fitted on {features} features, and a mesh has 2")
    last, centres = _through_known_map(classifier)
    if (linear := linear_scores(last)) is None:
        _require_finite_axes(xs, ys)
        return _predict_in_batches(as_function(classifier), xs, ys)
    coef, intercept, classes = linear
    _require_room(len(xs) * len(ys), classes)
    try:
        return with_plain_classes(
            classes, partial(core.mesh_labels, xs, ys, centres, coef, intercept)
        )
    except core.NotFinite:
        _require_finite_axes(xs, ys)
        raise ValueError("the classifier's scores are not finite on this mesh") from None
