"""Fitted models made of scikit-learn's classes alone. Their attributes are set, not fitted."""

from itertools import cycle, islice
from typing import Any

import narwhals as nw
import numpy as np
from sklearn import linear_model
from sklearn.base import clone
from sklearn.compose import ColumnTransformer
from sklearn.decomposition import TruncatedSVD
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import LabelBinarizer, OneHotEncoder, PolynomialFeatures, StandardScaler

from .._data.categories import Coding
from .._data.values import Array


def _with(estimator: Any, **attributes: Any) -> Any:
    vars(estimator).update(attributes)
    return estimator


def regressor(coef: Array, intercept: Any, name: str, parameters: dict[str, Any]) -> Any:
    model = getattr(linear_model, name)(**parameters)
    return _with(model, coef_=coef, intercept_=intercept, n_features_in_=coef.shape[-1])


def _logistic(C: float, l1_ratio: float, fit_intercept: bool) -> Any:
    """With the penalty spelt as the installed release spells it."""
    model = linear_model.LogisticRegression(fit_intercept=fit_intercept)
    defaults = model.get_params()
    model.set_params(**{"alpha": 1 / C} if "alpha" in defaults else {"C": C})
    if l1_ratio:
        model.set_params(l1_ratio=l1_ratio, solver="saga")
    if l1_ratio and defaults.get("penalty") == "l2":
        model.set_params(penalty="elasticnet")
    return model


def classifier(
    coef: Array, intercept: Array, classes: Array, is_one_vs_rest: bool, *arguments: Any
) -> Any:
    blank, columns = _logistic(*arguments), coef.shape[1]

    def fitted(lines: Any, labels: Array) -> Any:
        weights = {"coef_": coef[lines], "intercept_": intercept[lines]}
        return _with(clone(blank), **weights, classes_=labels, n_features_in_=columns)

    if not is_one_vs_rest or len(classes) == 2:
        return fitted(np.arange(len(coef)), classes.copy())
    binarizer = _with(
        LabelBinarizer(sparse_output=True),
        classes_=classes.copy(),
        y_type_="multiclass",
        sparse_input_=False,
    )
    return _with(
        OneVsRestClassifier(blank),
        estimators_=[fitted([line], np.arange(2)) for line in range(len(classes))],
        classes_=classes.copy(),
        label_binarizer_=binarizer,
        n_features_in_=columns,
    )


def monomials(origin: Array, scale: Array, shear: Array | None, degree: int) -> Pipeline:
    """Of (x - origin) / scale, and after the basis's shear, since those of x itself can cancel."""
    steps = make_pipeline(StandardScaler(), PolynomialFeatures(degree, include_bias=False))
    steps.set_output(transform="default").fit(np.zeros((1, len(origin))))
    _with(steps[0], mean_=origin, scale_=scale, var_=scale**2)
    if shear is not None:
        matrix = np.eye(len(origin)) - shear * scale / scale[:, None]
        step = _with(TruncatedSVD(len(origin)), components_=matrix, n_features_in_=len(origin))
        steps.steps.insert(1, ("shear", step.set_output(transform="default")))
    return steps


def encoder(coding: Coding, names: Array | None, numbers: Pipeline | None) -> ColumnTransformer:
    """Gives the numeric columns, after `numbers`, and then a dummy for every level."""
    labels = [f"x{at}" for at in range(coding.columns)] if names is None else list(names)
    keys = range(coding.columns) if names is None else labels
    numeric = [key for at, key in enumerate(keys) if at not in coding.levels]
    steps = [(f"levels_{at}", OneHotEncoder(), [keys[at]]) for at in coding.levels]
    # The first and last steps are enough to give the sample its width.
    outer = numbers and make_pipeline(numbers[0], numbers[-1])
    transformer = ColumnTransformer(
        [("numbers", outer or StandardScaler(with_mean=False, with_std=False), numeric)]
        * bool(numeric)
        + steps
    ).set_output(transform="default")
    rows = max(map(len, coding.levels.values()))
    columns = {
        label: list(islice(cycle(coding.levels.get(at, [0.0])), rows))
        for at, label in enumerate(labels)
    }
    # Its encoders sort the levels; a frame of pandas or polars gives it the names.
    library: Any = "polars" if coding.library == "polars" else "pandas"
    sample = nw.from_dict(columns, backend=library).to_native()
    transformer.fit(sample.set_axis(keys, axis=1) if names is None else sample)
    if numbers and numeric:
        scaler, own = numbers[0], transformer.named_transformers_["numbers"]
        _with(own[0], mean_=scaler.mean_, scale_=scaler.scale_, var_=scaler.var_)
        own.steps[1:1] = numbers.steps[1:-1]
    return transformer


def in_encoded_order(coef: Array, coding: Coding, transformer: ColumnTransformer) -> Array:
    """The coefficients for that encoder's columns. A reference level gets 0."""
    places = coding.places()
    order = np.setdiff1d(np.arange(coef.shape[-1]), coding.dummy_columns()).tolist()
    for at in coding.levels:
        columns = {level: places[at] + rank for rank, level in enumerate(coding.dummy_levels(at))}
        (levels,) = transformer.named_transformers_[f"levels_{at}"].categories_
        order += [columns.get(level, -1) for level in levels]
    return np.concatenate([coef, np.zeros((*coef.shape[:-1], 1))], axis=-1)[..., order]


def exported(
    make_model: Any,
    coef: Array,
    names: Array | None,
    coding: Coding | None,
    numbers: Pipeline | None = None,
) -> Any:
    """make_model(coefficients), after whatever turns the user's columns into those of `coef`."""
    if coding is not None:
        transformer = encoder(coding, names, numbers)
        return make_pipeline(transformer, make_model(in_encoded_order(coef, coding, transformer)))
    model = make_model(coef.copy())
    if names is not None:
        (numbers[0] if numbers else model).feature_names_in_ = names.copy()
        for binary in getattr(model, "estimators_", ()):
            binary.feature_names_in_ = names.copy()
    return Pipeline([*numbers.steps, ("model", model)]) if numbers else model
