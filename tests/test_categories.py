"""A categorical column gets a coefficient a level. The oracle is a fit of pandas' own dummies."""

import tracemalloc

import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from optimum import logistic_gap
from oracles import mixed_frame
from sklearn import feature_selection, linear_model
from sklearn.preprocessing import PolynomialFeatures

import vorofit as vf

FRAME, Y, TARGET = mixed_frame(np.random.default_rng(0))
NAMES = ["age", "rank[1]", "rank[2]", "rank[3]", "pay", "town[ash]", "town[elm]", "town[oak]"]


def dummies(names, frame=FRAME):
    def column(name):
        label, _, level = name.rstrip("]").partition("[")
        return frame[label].astype(str) == level if level else frame[label]

    return np.column_stack([column(name) for name in names]).astype(float)


def as_polars(frame, kind=pl.Categorical):
    return pl.from_pandas(frame.astype({"rank": str, "town": str})).cast(
        {"rank": pl.Categorical, "town": kind}
    )


def in_two_dictionaries(frame):
    parts = [
        frame[:70],
        frame[70:].assign(town=frame.town.cat.reorder_categories(frame.town.cat.categories[::-1])),
    ]
    return pa.concat_tables(pa.Table.from_pandas(part, preserve_index=False) for part in parts)


FORMS = {
    "pandas": lambda frame: frame,
    "pandas on Arrow": lambda frame: pa.Table.from_pandas(frame).to_pandas(
        types_mapper=pd.ArrowDtype
    ),
    "polars": as_polars,
    "polars enum": lambda frame: as_polars(frame, pl.Enum(["ash", "unused", "elm", "oak"])),
    "Arrow": in_two_dictionaries,
    "Arrow batch": pa.RecordBatch.from_pandas,
    "Dask": lambda frame: dd.from_pandas(frame, 3),
    "Dask, unknown levels": lambda frame: dd.from_pandas(
        frame.astype({"rank": int, "town": str}), 40
    ).astype({"rank": "category", "town": "category"}),
}
each_form = pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)


@each_form
def test_a_penalised_fit_keeps_every_level(form):
    model = vf.LogisticRegression().fit(form(FRAME), Y)
    assert model.get_feature_names_out().tolist() == NAMES
    assert model.n_features_in_ == 4
    assert logistic_gap(model, dummies(NAMES), Y) <= model.gap_ <= 1e-8
    scores = dummies(NAMES) @ model.coef_.T + model.intercept_
    assert_allclose(np.asarray(model.decision_function(form(FRAME))), scores, atol=1e-12)
    assert model.score(form(FRAME), Y) == pytest.approx((scores.argmax(axis=1) == Y).mean())


@each_form
@pytest.mark.parametrize(
    ("arguments", "references"),
    [({}, ["rank[1]", "town[ash]"]), ({"fit_intercept": False}, ["town[ash]"]), ({"ridge": 2}, [])],
)
def test_least_squares_has_references_only_without_a_penalty(form, arguments, references):
    model = vf.LinearRegression(**arguments).fit(form(FRAME), TARGET)
    names = [name for name in NAMES if name not in references]
    expected = linear_model.Ridge(model.ridge, fit_intercept=model.fit_intercept, solver="svd")
    assert model.get_feature_names_out().tolist() == names
    assert_allclose(model.coef_, expected.fit(dummies(names), TARGET).coef_, rtol=1e-8)
    assert_allclose(np.asarray(model.predict(form(FRAME))), expected.predict(dummies(names)))


@pytest.mark.parametrize("form", [FORMS["pandas"], FORMS["Dask"]])
@pytest.mark.parametrize("ridge", [0, 3])
def test_a_polynomial_takes_no_products_of_levels(form, ridge):
    model = vf.PolynomialRegression(2, ridge=ridge).fit(form(FRAME), TARGET)
    linear = NAMES if ridge else [name for name in NAMES if name not in ("rank[1]", "town[ash]")]
    squares = PolynomialFeatures((2, 2), include_bias=False).fit_transform(FRAME[["age", "pay"]])
    design = np.hstack([dummies(linear), squares])
    expected = linear_model.Ridge(ridge, solver="svd").fit(design, TARGET)
    assert model.get_feature_names_out().tolist() == [*linear, "age^2", "age pay", "pay^2"]
    assert_allclose(model.coef_, expected.coef_, rtol=1e-6)
    assert_allclose(np.asarray(model.predict(form(FRAME))), expected.predict(design))


def test_a_search_for_C():
    model = vf.LogisticRegressionCV(Cs=[0.1, 10], cv=3, scoring=lambda fit, X, y: fit.score(X, y))
    model.fit(FRAME, Y)
    assert logistic_gap(model, dummies(NAMES), Y, C=model.C_[0]) <= 1e-8


def test_the_published_table(reference_data):
    table = pd.read_csv(reference_data / "tables" / "binary.csv", index_col=0)
    X, y = table[["gre", "gpa", "rank"]].astype({"rank": "category"}), table.admit
    summary = vf.LogisticRegression(C=np.inf).fit(X, y).summary(X, y)
    assert summary.names == ["intercept", "gre", "gpa", "rank[2]", "rank[3]", "rank[4]"]
    published = [-3.989979, 0.002264, 0.804038, -0.675443, -1.340204, -1.551464]
    assert_allclose(summary.estimates, published, atol=1e-6)
    errors = [1.139951, 0.001094, 0.331819, 0.316490, 0.345306, 0.417832]
    assert_allclose(summary.standard_errors, errors, atol=1e-6)


@pytest.mark.filterwarnings("ignore:X does not have valid feature names")
def test_levels_are_matched_by_value():
    model = vf.LinearRegression().fit(FRAME, TARGET)
    expected = dummies(model.get_feature_names_out()) @ model.coef_ + model.intercept_
    reordered = FRAME.assign(town=FRAME.town.cat.set_categories(["oak", "new", "ash", "elm"]))
    plain = FRAME.astype({"rank": float, "town": str})
    for X in (reordered, plain, pl.from_pandas(plain), plain.to_numpy(), plain.to_numpy().tolist()):
        assert_allclose(model.predict(X), expected)
    assert_allclose(model.predict(plain[5:6]), expected[5:6])


@pytest.mark.parametrize(
    ("column", "value", "words"),
    [
        ("town", "unused", r"level 'unused' at row 150, column 3 \('town'\)"),
        ("town", None, r"missing value at row 150, column 3 \('town'\)"),
        ("pay", np.nan, r"NaN at row 150, column 2 \('pay'\)"),
    ],
)
def test_a_bad_value_is_refused_by_name(column, value, words):
    spoilt, model = FRAME.copy(), vf.LogisticRegression().fit(FRAME, Y)
    spoilt.loc[150, column] = value
    with pytest.raises(ValueError, match=words):
        model.predict(spoilt)
    for X in (spoilt, dd.from_pandas(spoilt, 3)) if value != "unused" else ():
        with pytest.raises(ValueError, match=words):
            model.fit(X, Y, np.arange(len(Y)) != 150)


@pytest.mark.parametrize("row", [16_383, 16_384])
def test_a_level_that_first_appears_late_is_found(row):
    is_rare = np.arange(20_000) == row
    model = vf.LinearRegression().fit(pd.DataFrame({"g": pd.Categorical(is_rare)}), 5.0 * is_rare)
    assert_allclose(model.coef_, [5])


def test_a_level_of_no_weight_is_left_out():
    weights = (FRAME["rank"] != 1).to_numpy()
    model = vf.LinearRegression().fit(FRAME, TARGET, weights)
    names = ["age", "rank[3]", "pay", "town[elm]", "town[oak]"]
    expected = linear_model.LinearRegression().fit(dummies(names)[weights], TARGET[weights])
    assert model.summary(FRAME, TARGET, weights).names[1:] == names
    assert_allclose(model.coef_, expected.coef_)


def test_a_lazy_frame_and_a_categorical_axis_are_refused():
    with pytest.raises(TypeError, match="collect it first"):
        vf.LinearRegression().fit(pl.from_pandas(FRAME[["age"]]).lazy(), Y)
    X = FRAME[["age", "rank"]]
    with pytest.raises(ValueError, match="'rank', which is categorical"):
        vf.plot.decision_regions(vf.LogisticRegression().fit(X, Y), X)


def test_text_and_functions_are_refused_with_a_remedy():
    with pytest.raises(ValueError, match=r"column 'town' holds text.*astype\('category'\)"):
        vf.LogisticRegression().fit(FRAME.astype({"town": str}), Y)
    X = FRAME[["age", "rank"]]
    for call in (
        lambda: vf.model(X, [0, 0]),
        lambda: vf.grad(X, Y, [0, 0]),
        lambda: vf.features.SquaredFeatures().fit(X),
    ):
        with pytest.raises(ValueError, match="column 'rank' is categorical"):
            call()


@pytest.mark.parametrize("estimator", [vf.LogisticRegression(), vf.LinearRegression()], ids=repr)
@pytest.mark.parametrize("form", [lambda X: X, lambda X: pd.get_dummies(X, sparse=True)])
def test_dummies_are_never_dense(rng, estimator, form):
    levels = rng.integers(500, size=30_000)
    X, y = form(pd.DataFrame({"x": levels * 0.0, "g": pd.Categorical(levels)})), levels % 2
    tracemalloc.start()
    estimator.fit(X, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 30_000 * 500 / 2
    assert_array_equal(np.round(estimator.predict(X)), y)


def test_a_selector_never_takes_levels_for_columns(rng):
    selector = feature_selection.SelectFromModel
    frame, _, y = mixed_frame(rng)
    frame = frame.drop(columns="town")
    with pytest.raises(IndexError):
        selector(vf.LinearRegression()).fit_transform(frame, y)
    dummies = pd.get_dummies(frame, dtype=float)
    assert "rank_2" in selector(vf.LinearRegression()).fit(dummies, y).get_feature_names_out()
