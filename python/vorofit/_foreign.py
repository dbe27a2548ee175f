"""What can be known of any fitted model: whether its scores are linear, and the frames it takes."""

import sys
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ._data.arrays import as_numbers
from ._data.frames import native_frame
from ._data.values import Array, is_sparse
from .prediction import as_intercepts

type Scores = tuple[Array, Array, Array]  # coef, intercept and classes

# So long a step along a column drowns every offset, and gives its slope to the last digit.
_PROBE_STEP = 2.0**200

# The classes of scikit-learn that define an affine `transform`, at least for rows with no NaN.
_AFFINE = {
    "StandardScaler",
    "MinMaxScaler",
    "MaxAbsScaler",
    "RobustScaler",
    "_BasePCA",
    "IncrementalPCA",
    "TruncatedSVD",
    "FactorAnalysis",
    "FastICA",
    "LinearDiscriminantAnalysis",
    "GaussianRandomProjection",
    "SparseRandomProjection",
    "SelectorMixin",
    "SimpleImputer",
}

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


def _predicts_largest_score(classifier: Any) -> bool:
    owners = {_defined_by(classifier, method) for method in ("predict", "decision_function")}
    kind = getattr(getattr(classifier, "_label_binarizer", None), "y_type_", "")
    return owners <= _ARGMAX_CLASSES and hasattr(classifier, "coef_") and kind[:6] != "multil"


def _is_linear(classifier: Any) -> bool:
    """That, or two others of scikit-learn's whose scores have no `coef_` of the usual kind."""
    owner = _defined_by(classifier, "predict")
    if owner == ("sklearn", "OneVsRestClassifier") and hasattr(classifier, "estimators_"):
        return not classifier.multilabel_ and all(map(_is_linear, classifier.estimators_))
    if owner == ("sklearn", "BaseSVC"):  # more classes vote by pairs
        return classifier.kernel == "linear" and len(getattr(classifier, "classes_", ())) == 2
    return _predicts_largest_score(classifier)


def steps_of(model: Any) -> list[Any]:
    """Those of a pipeline, or of the best one of a search; any other model is one step."""
    if _defined_by(model, "predict") == ("sklearn", "BaseSearchCV"):
        return steps_of(model.best_estimator_) if hasattr(model, "best_estimator_") else [model]
    if _defined_by(model, "predict") != ("sklearn", "Pipeline"):
        return [model]
    used = [step for _, step in model.steps if step not in (None, "passthrough")]
    return [inner for step in used for inner in steps_of(step)]


def _are_affine(steps: list[Any], varying: Sequence[int] | None) -> bool:
    """In these columns of the first step's input; None is all of them."""
    for step in steps:
        if not _is_affine(step, varying):
            return False
        varying = varying if _keeps_columns(step) else None
    return True


def _keeps_columns(step: Any) -> bool:
    """Whether each column of an affine step's output comes from that of its input alone."""
    if type(step).__name__ == "SimpleImputer":  # it drops those that were empty
        return not step.add_indicator and len(step.get_feature_names_out()) == step.n_features_in_
    return type(step).__name__.endswith("Scaler")


def _is_affine(step: Any, varying: Sequence[int] | None) -> bool:
    if isinstance(step, str):  # "drop" or "passthrough"
        return True
    # Not by `_defined_by`: scikit-learn wraps `transform` anew in each subclass.
    package, name = type(step).__module__.partition(".")[0], type(step).__name__
    if package != "sklearn":
        return False
    if name == "Pipeline":
        return _are_affine(steps_of(step), varying)
    if name == "FrozenEstimator":
        return _is_affine(step.estimator, varying)
    if name == "FeatureAgglomeration":
        return step.pooling_func is np.mean
    if name == "FeatureUnion":
        return all(_is_affine(part, varying) for _, part in step.transformer_list)
    if name == "ColumnTransformer":
        return all(
            _is_affine(part, None)
            for key, part, _ in step.transformers_
            if varying is None or {*varying} & {*step._transformer_to_input_indices[key]}
        )
    if name == "FunctionTransformer":
        return step.func is None
    if name == "PolynomialFeatures":
        return step.degree == 1
    missing = getattr(step, "missing_values", None)
    fills_numbers = isinstance(missing, int | float) and not np.isnan(missing)
    is_known = any(kind.__name__ in _AFFINE for kind in type(step).__mro__)
    return is_known and not getattr(step, "clip", False) and not fills_numbers


def own_scores(classifier: Any) -> Scores | None:
    """Of a classifier that is known to predict its largest score, with a coefficient a column."""
    if not _predicts_largest_score(classifier) or hasattr(classifier, "_coding"):
        return None
    coef = classifier.coef_.toarray() if is_sparse(classifier.coef_) else classifier.coef_
    coef = np.atleast_2d(as_numbers(coef, "coef"))
    return coef, as_intercepts(classifier.intercept_, coef), np.asarray(classifier.classes_)


def plane_scores(
    classifier: Any, shown: Sequence[int], decide: Callable[[Array], Any]
) -> Scores | None:
    """As functions of two columns, if affine steps lead to a classifier that is known to be linear.

    decide(points) gives the scores at points of that plane.
    """
    *maps, last = steps_of(classifier)
    if not (_is_linear(last) and _are_affine(maps, shown)):
        return None
    if maps and hasattr(last, "_coding"):  # a step might feed a level
        return None
    scores = np.reshape(decide(_PROBE_STEP * np.eye(3, 2)), (3, -1)).astype(np.float64)
    return (scores[:2] - scores[2]).T / _PROBE_STEP, scores[2], np.asarray(last.classes_)


def on_columns(model: Any, method: Callable[[Any], Any]) -> Callable[[Sequence[Array]], Any]:
    """method(a table of the columns), in the kind of table that the model was fitted on.

    scikit-learn keeps the names of a frame but not its library, so those in use are tried in turn.
    """
    names = getattr(model, "feature_names_in_", None)
    libraries = [name for name in ("pandas", "polars", "pyarrow") if name in sys.modules]
    steps = steps_of(model)
    hints = {getattr(step, "_sklearn_output_config", {}).get("transform") for step in steps}
    libraries.sort(key=lambda name: name not in {*hints, getattr(steps[-1], "_library", None)})

    def call(columns: Sequence[Array]) -> Any:
        if names is None or not libraries:
            return method(np.column_stack(columns))
        errors = []
        for library in libraries:
            try:
                return method(native_frame(dict(zip(names, columns, strict=True)), library))
            except Exception as error:
                errors.append(error)
        raise errors[0]

    return call


def predictor(model: Any, name: str) -> Callable[[Any], Any]:
    predict = getattr(model, "predict", model)
    if not callable(predict):
        raise TypeError(f"{name} must have predict or be a function, got {model!r}")
    return predict


def on_points(model: Any, method: Callable[[Any], Any]) -> Callable[[Array], Any]:
    """As `on_columns`, for the rows of an array."""
    if not hasattr(model, "feature_names_in_"):
        return method
    call = on_columns(model, method)
    return lambda points: call(list(points.T))
