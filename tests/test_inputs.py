"""In every call, any form of the same numbers gives the same result, and bad ones an error."""

import copy
import subprocess
import sys

import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import xarray
from numpy.testing import assert_allclose, assert_array_equal
from oracles import LAYOUTS, with_intercept
from scipy import sparse

import vorofit as vf

_RNG = np.random.default_rng(1)
X = _RNG.integers(0, 9, (70, 3)).astype(float)
X[:, 2] %= 2
Y = _RNG.integers(0, 2, 70)
THETA = np.array([0.1, -0.2, 0.3])

# These ignore column names, which other tests cover.
pytestmark = pytest.mark.filterwarnings("ignore:X has feature names")

FITS = {
    "LogisticRegression": lambda X, y, **weights: with_intercept(
        vf.LogisticRegression().fit(X, y, **weights)
    ),
    "LogisticRegressionCV": lambda X, y, **weights: with_intercept(
        vf.LogisticRegressionCV(Cs=2, cv=2).fit(X, y, **weights)
    ),
    "LinearRegression": lambda X, y, **weights: with_intercept(
        vf.LinearRegression().fit(X, y, **weights)
    ),
    "PolynomialRegression": lambda X, y, **weights: with_intercept(
        vf.PolynomialRegression().fit(X, y, **weights)
    ),
}
WITH_Y = {
    **FITS,
    "J": lambda X, y: vf.J(X, y, THETA),
    "grad": lambda X, y: vf.grad(X, y, THETA, loss="logistic"),
    "gradient_descent": lambda X, y: vf.gradient_descent(X, y, THETA, None, 50)[1],
    "logistic summary": lambda rows, y: (
        vf.LogisticRegression(C=np.inf).fit(X, Y).summary(rows, y).standard_errors
    ),
    "linear summary": lambda rows, y: (
        vf.LinearRegression().fit(X, Y).summary(rows, y).standard_errors
    ),
}
CALLS = {
    **WITH_Y,
    "model": lambda X, y: vf.model(X, THETA),
    "decision_function": lambda X, y: vf.decision_function(X, [THETA], [1]),
    "predict": lambda rows, y: vf.LogisticRegression().fit(X, Y).predict(rows),
    "predict_proba": lambda rows, y: vf.LogisticRegression().fit(X, Y).predict_proba(rows),
    "linear predict": lambda rows, y: vf.LinearRegression().fit(X, Y).predict(rows),
    "polynomial predict": lambda rows, y: vf.PolynomialRegression().fit(X, Y).predict(rows),
}
each_call = pytest.mark.parametrize("call", CALLS.values(), ids=CALLS)


def untidy(X):
    """Every entry as two halves, in falling order of column, with 64-bit indices."""
    indices = np.tile(np.arange(X.shape[1])[::-1].repeat(2), len(X))
    matrix = sparse.csr_array(
        (X[:, ::-1].repeat(2) / 2, indices, np.arange(len(X) + 1) * 2 * X.shape[1])
    )
    matrix.indices, matrix.indptr = matrix.indices.astype(np.int64), matrix.indptr.astype(np.int64)
    return matrix


def mapped_sparse(X):
    """As joblib hands it to another process."""
    matrix = sparse.csr_array(X)
    for name in ("data", "indices", "indptr"):
        setattr(matrix, name, getattr(matrix, name).view(np.memmap))
        getattr(matrix, name).flags.writeable = False
    return matrix


def true_as_255(values):
    return (np.uint8(255) * (values > 0)).view(bool)


FORMS = {
    **LAYOUTS,
    **{
        dtype: lambda X, dtype=dtype: X.astype(dtype)
        for dtype in ("f2", "f4", "g", "i1", "u8", "O")
    },
    **{
        name: lambda X, name=name: sparse.coo_array(X).asformat(name)
        for name in ("csr", "csc", "coo", "lil", "dok", "bsr")
    },
    "untidy sparse": untidy,
    "sparse float32 matrix": lambda X: sparse.csr_matrix(X, dtype=np.float32),
    "list": np.ndarray.tolist,
    "nothing masked": np.ma.array,
    "pandas": pd.DataFrame,
    "pandas mixed": lambda X: pd.DataFrame(X).astype({0: "int16", 2: bool}),
    "pandas nullable": lambda X: pd.DataFrame(X).astype({0: "Int64", 1: "Float32", 2: "boolean"}),
    "pandas all nullable": lambda X: pd.DataFrame(X).astype("Int64"),
    "pandas sparse": lambda X: pd.DataFrame(X).astype(pd.SparseDtype(float, 0)),
    "pandas partly sparse": lambda X: pd.DataFrame(X).astype(
        {1: pd.SparseDtype(int, 0), 2: pd.SparseDtype(float, 1)}
    ),
    "pandas with one name twice": lambda X: pd.DataFrame(X, columns=[0, 1, 0]),
    "pandas on Arrow": lambda X: pd.DataFrame(X).astype("float64[pyarrow]"),
    "Arrow": lambda X: pa.table({"a": X[:, 0].astype(int), "b": X[:, 1], "c": X[:, 2] > 0}),
    "xarray": xarray.DataArray,
    "mapped sparse": mapped_sparse,
    "polars mixed": lambda X: pl.DataFrame(
        {"a": X[:, 0].astype(int), "b": X[:, 1], "c": X[:, 2] > 0}
    ),
}


@each_call
def test_forms_of_x(call, tmp_path):
    np.save(tmp_path / "X.npy", X)
    expected = call(X, Y)
    for name, form in {
        **FORMS,
        "memory map": lambda _: np.load(tmp_path / "X.npy", mmap_mode="r"),
    }.items():
        assert_allclose(call(form(X), Y), expected, rtol=1e-9, atol=1e-12, err_msg=name)


@pytest.mark.parametrize("name", [name for name in CALLS if "summary" not in name])
def test_a_true_byte_of_255_is_1(name):
    flags = X > [3, 4, 0]
    assert_allclose(CALLS[name](true_as_255(flags), Y), CALLS[name](flags * 1.0, Y), atol=1e-9)


@each_call
def test_inputs_are_not_changed(call):
    matrix, y = untidy(X), Y.astype(np.uint8)
    before = copy.deepcopy(matrix)
    call(matrix, y)
    assert_array_equal(matrix.indices, before.indices, strict=True)
    assert_array_equal(matrix.data, before.data)
    assert_array_equal(y, Y)


@pytest.mark.parametrize("call", WITH_Y.values(), ids=WITH_Y)
def test_forms_of_y(call):
    nullable = pd.Series(Y, dtype="Int64")
    for y in (
        Y.tolist(),
        Y > 0,
        Y * 1.0,
        Y.astype(">i2"),
        Y.repeat(2)[::2],
        pd.Series(Y),
        pl.Series(Y),
        pa.chunked_array([Y]),
        xarray.DataArray(Y),
        da.from_array(Y, 30),
        dd.from_array(Y, 30),
        true_as_255(Y),
        nullable,
    ):
        assert_allclose(call(X, y), call(X, Y), rtol=1e-12)


@pytest.mark.parametrize(
    "form",
    [
        lambda y: np.array(["no", "yes, certainly"])[y],
        lambda y: np.array([b"a", b"bcd"])[y],
        lambda y: np.array(["no", "yes"], np.dtypes.StringDType())[y],
        lambda y: [f"class {label}" for label in y],
        lambda y: pd.Series(y).map({0: "no", 1: "yes"}),
        lambda y: pd.Categorical.from_codes(1 - y, ["yes", "no", "unused"]),
        lambda y: pl.Series(np.array(["no", "yes"])[y]).cast(pl.Categorical),
        lambda y: np.array([-(2**62), 2**62])[y],
        lambda y: np.where(y, 3.0, np.where(np.arange(70) % 2, 0.0, -0.0)),
        lambda y: y.astype(object),
        lambda y: [2**63 + int(label) for label in y],
        lambda y: [2**63 + 1 if label else -1 for label in y],
        lambda y: np.array(["2026-01-01", "2027-01-01"], "M8[D]")[y].astype(object),
        lambda y: pd.cut(y, 2),
    ],
)
def test_forms_of_labels(form):
    labels = form(Y)
    model = vf.LogisticRegression().fit(X, labels)
    expected = vf.LogisticRegression().fit(X, Y)
    assert_array_equal(model.coef_, expected.coef_)
    assert model.classes_[Y].tolist() == list(labels)
    assert_array_equal(model.predict(X), model.classes_[expected.predict(X)])
    assert model.score(X, labels) == pytest.approx((expected.predict(X) == Y).mean())


def test_huge_labels_are_kept_apart():
    labels = [[-1, 2**63, 2**63 + 1][at % 3] for at in range(70)]
    for y in (labels, np.array(labels, object)):
        assert vf.LogisticRegression().fit(X, y).classes_.tolist() == labels[:3]


def test_more_classes_than_a_byte_holds(rng):
    y = rng.permutation(300).repeat(3) * 7
    model = vf.LogisticRegression(C=100, multi_class="ovr").fit(
        sparse.csr_array(np.eye(2100)[y][:, ::7]), y
    )
    assert_array_equal(model.coef_.argmax(axis=1), range(300))


@each_call
@pytest.mark.parametrize(
    ("value", "word"), [(np.nan, "NaN"), (np.inf, "infinity"), (-np.inf, "infinity")]
)
def test_nan_and_infinity_are_located(call, value, word):
    spoilt = X.copy()
    spoilt[69, 1] = value
    for form in (np.asarray, np.asfortranarray, np.float32, sparse.csr_array, pd.DataFrame):
        with pytest.raises(ValueError, match=f"X contains {word} at row 69, column 1"):
            call(form(spoilt), Y)


@pytest.mark.parametrize("fit", FITS.values(), ids=FITS)
@pytest.mark.parametrize("shape", [(60_000, 20), (30, 90)])
def test_nan_is_found_in_a_row_that_samples_skip_or_weights_drop(rng, fit, shape):
    spoilt, weights = rng.normal(size=shape), np.ones(shape[0])
    spoilt[-1, 3], weights[-1] = np.nan, 0
    with pytest.raises(ValueError, match=f"row {shape[0] - 1}, column 3"):
        fit(spoilt, np.arange(shape[0]) % 2, sample_weight=weights)


def out_of_range(kind, index):
    matrix = sparse.csr_array(X).asformat(kind)
    (matrix.coords[1] if kind == "coo" else matrix.indices)[5] = index
    return matrix


@each_call
def test_other_bad_x(call):
    with_missing = pd.DataFrame(X).astype({1: "Int64"})
    with_missing.iloc[4, 1] = pd.NA
    for bad, words in [
        (np.ma.masked_equal(X, X[0, 0]), "X has a masked value at row 0"),
        (with_missing, "X.*(NaN|missing).*row 4"),
        ([np.ma.masked_equal(row, 7) for row in X], "X has a masked value"),
        (
            np.array([[1, 2, np.datetime64("NaT", "s")]] * 70, object),
            "missing value at row 0, column 2",
        ),
        (pd.DataFrame(X, columns=list("abc")).assign(c=np.nan), r"row 0, column 2 \('c'\)"),
        (X + 1j, "X holds complex"),
        (X.astype(str), "X holds text"),
        (pd.DataFrame(X, columns=list("abc")).assign(b="word"), "X's column 'b' holds text"),
        (pl.DataFrame(X).with_columns(column_1=pl.lit("7")), "X's column 'column_1' holds text"),
        (X[:0], "X has no rows"),
        (X[:, 0], "X must be a 2D array"),
        ([[1, 2, 3], [4]], "X is not a rectangular"),
        (out_of_range("csr", 3), "X .* indices out of range"),
        (out_of_range("csc", -1), "X .* indices out of range"),
        (out_of_range("coo", 10**6), "X .* indices out of range"),
    ]:
        with pytest.raises(ValueError, match=words):
            call(bad, Y)


@pytest.mark.parametrize("call", WITH_Y.values(), ids=WITH_Y)
def test_bad_y(call):
    with pytest.raises(ValueError, match="inconsistent numbers of samples"):
        call(X, Y[1:])
    with pytest.raises(ValueError, match="y contains NaN at row 8"):
        call(X, np.where(np.arange(70) == 8, np.nan, Y))


@pytest.mark.parametrize(
    ("y", "words"),
    [
        (np.ones(70), "one class"),
        (Y + 0.5, "continuous"),
        (["a", "b"] * 34 + [None, "a"], "missing label at row 68"),
        (["a", "b"] * 34 + [np.nan, "a"], "missing label at row 68"),
        (pd.Series(["a", "b"] * 34 + [None, "a"], dtype="string"), "missing label at row 68"),
        (["a", 1] * 35, "cannot be ordered"),
    ],
)
def test_bad_labels(y, words):
    with pytest.raises(ValueError, match=words):
        vf.LogisticRegression().fit(X, y)


@pytest.mark.parametrize("fit", FITS.values(), ids=FITS)
@pytest.mark.parametrize(
    ("weights", "words"),
    [
        (Y - 0.5, "sample_weight is negative at row"),
        (Y * np.nan, "sample_weight contains NaN"),
        (0 * Y, "zero"),
        (Y[1:], "sample_weight has 69"),
    ],
)
def test_bad_weights(fit, weights, words):
    with pytest.raises(ValueError, match=words):
        fit(X, Y, sample_weight=weights)


@pytest.mark.caps_memory
@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces the cap")
def test_requests_that_cannot_fit_are_refused_under_a_memory_cap():
    program = """
import resource, numpy as np, pytest, scipy.sparse, vorofit as vf
X, axis = np.random.default_rng(0).normal(size=(200_000, 2)), np.arange(10**6)
model = vf.LogisticRegression().fit(X, X[:, 0] > 0)
wide = scipy.sparse.eye_array(600, 10**9, format="csr")
of_words = vf.LogisticRegression().fit(X, np.where(X[:, 0] > 0, "approved", "declined"))
vf.PolynomialRegression().fit(X, X), vf.plot, vf.voronoi
in_use = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (in_use + 2**28,) * 2)
for call in [
    lambda: vf.predict_mesh(model, axis, axis),
    lambda: vf.gradient_descent(X, X[:, 0], [0, 0], 0.1, 10**12),
    lambda: vf.LinearRegression(solver="gd", max_iter=10**12).fit(X, X),
    lambda: vf.PolynomialRegression(10**30).fit(X, X),
    lambda: vf.PolynomialRegression(9).fit(X.reshape(-1, 100), X[:4000]),
    lambda: vf.LogisticRegression().fit(X, np.arange(len(X))),
    lambda: vf.LogisticRegression().fit(X[:10_001], np.arange(10_001)),
    lambda: vf.LogisticRegression().fit(wide, np.arange(600) % 2),
    lambda: vf.LinearRegression().fit(wide, np.arange(600)),
    lambda: vf.LogisticRegression().fit(wide[:, : 10**6], np.arange(600) % 50),
    lambda: vf.LogisticRegressionCV().fit(wide[:, : 10**6], np.arange(600) % 20),
    lambda: vf.predict_mesh(of_words, axis[:15_000], axis[:15_000]),
    lambda: vf.predict_mesh(lambda points: of_words.predict(points), *[axis[:15_000]] * 2),
    lambda: vf.plot.decision_regions(lambda points: points[:, 0] > 0, X, resolution=10**9),
    lambda: vf.voronoi.linear_system(X[:3200].reshape(100, 64), np.zeros(100)),
]:
    pytest.raises(ValueError, call).match("limit")
pytest.raises(MemoryError, vf.gradient_descent, X, X[:, 0], [0, 0], 0.1, 10**8)
print(model.score(X, X[:, 0] > 0) > 0.99)
"""
    result = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert result.stdout == "True\n", result.stderr
