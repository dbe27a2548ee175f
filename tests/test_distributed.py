"""Dask arrays on a real cluster of worker processes give the in-memory answer."""

import os
import subprocess
import sys
from types import SimpleNamespace

import dask
import dask.array as da
import hard_fits
import numpy as np
import pytest
from distributed import Client, LocalCluster
from numpy.testing import assert_allclose, assert_array_equal
from optimum import logistic_gap
from oracles import classification, embeddings, with_intercept
from scipy import sparse
from sklearn.base import clone

import vorofit as vf
from vorofit._data.chunks import Chunks

_RNG = np.random.default_rng(3)
X, Y = classification(_RNG, 900, 4, 3, strength=1.5)
# Sorted, so that most chunks lack a class; and in raw units.
X, Y = (X * [1, 100, 1, 1e5] + [0, 0, 3, 1.7e9])[np.argsort(Y)], np.sort(Y)
LABELS = np.array(["ant", "bee", "cicada"])[Y]
WEIGHTS = _RNG.integers(0, 3, 900) / 2


@pytest.fixture(scope="module", autouse=True)
def client():
    with (
        LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            host="127.0.0.1",
            dashboard_address=None,
            scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},  # its health pages stay on
            silence_logs=50,
        ) as cluster,
        Client(cluster) as client,
    ):
        yield client


def uneven(values):
    return da.from_array(values, chunks=((7, 0, 500, 1, 392), 3)[: values.ndim])


@pytest.mark.parametrize(
    ("estimator", "y"),
    [
        (vf.LogisticRegression(), LABELS),
        (vf.LogisticRegression(C=np.inf), Y == 1),
        (vf.LogisticRegression(multi_class="ovr", class_weight="balanced"), Y),
        (vf.LogisticRegression(l1_ratio=1, C=0.02), Y > 0),
        (vf.LogisticRegression(l1_ratio=0.5, C=0.1), Y),
        (vf.LinearRegression(ridge=2), np.eye(3)[Y]),
        (vf.LinearRegression(solver="gd"), Y),
        (vf.PolynomialRegression(3), Y),
    ],
    ids=lambda value: repr(value) if hasattr(value, "fit") else "",
)
def test_uneven_and_empty_chunks_with_y_and_weights_chunked_otherwise(estimator, y):
    expected = clone(estimator).fit(X, y, WEIGHTS)
    estimator.fit(uneven(X), da.from_array(y, chunks=400), da.from_array(WEIGHTS, chunks=333))
    assert_allclose(estimator.coef_, expected.coef_, rtol=1e-6)
    for method in ("predict", "predict_proba", "predict_log_proba", "decision_function"):
        if hasattr(estimator, method):
            lazy, in_memory = getattr(estimator, method)(uneven(X)), getattr(estimator, method)(X)
            assert (type(lazy), lazy.shape, lazy.dtype) == (
                da.Array,
                in_memory.shape,
                in_memory.dtype,
            )
            assert lazy.compute().ravel().tolist() == pytest.approx(in_memory.ravel().tolist())


@pytest.mark.parametrize(
    "estimator",
    [vf.LogisticRegression(), vf.LogisticRegression(l1_ratio=1), vf.LinearRegression()],
    ids=repr,
)
def test_sparse_chunks_of_unknown_size(estimator):
    thinned = X * (np.arange(X.size).reshape(X.shape) % 3 > 0)
    kept = np.arange(900) % 5 > 0
    mask = da.from_array(kept, chunks=300)
    rows, y = (
        da.from_array(thinned, chunks=300)[mask].map_blocks(sparse.csr_matrix),
        da.from_array(Y, chunks=300)[mask],
    )
    expected = clone(estimator).fit(thinned[kept], Y[kept])
    assert_allclose(with_intercept(estimator.fit(rows, y)), with_intercept(expected), rtol=1e-6)
    assert_allclose(estimator.predict(rows).compute(), expected.predict(thinned[kept]))
    assert np.isnan(rows.shape[0])


@pytest.mark.parametrize(
    ("loss", "y", "theta"),
    [
        ("squared", Y, np.ones(4)),
        ("logistic", Y > 0, np.ones((4, 1))),
        ("softmax", Y, np.eye(4, 3)),
    ],
)
def test_descent(loss, y, theta):
    small = (X - X.mean(axis=0)) / X.std(axis=0)
    assert vf.J(uneven(small), y, theta, loss=loss) == pytest.approx(
        vf.J(small, y, theta, loss=loss)
    )
    assert_allclose(
        vf.grad(uneven(small), y, theta, loss=loss), vf.grad(small, y, theta, loss=loss)
    )
    assert_allclose(vf.model(uneven(small), theta).compute(), small @ theta, atol=1e-12)
    found = vf.gradient_descent(uneven(small), uneven(y), theta, None, 5, loss=loss)
    for part, expected in zip(
        found, vf.reference.gradient_descent(small, y, theta, None, 5, loss=loss), strict=True
    ):
        assert_allclose(part, expected)


def test_least_squares_descent_takes_two_rounds_on_any_scheduler():
    rounds = []

    def counting(graph, keys, **options):
        rounds.append(keys)
        return dask.threaded.get(graph, keys, **options)

    with dask.config.set(scheduler=counting):
        _, costs = vf.gradient_descent(
            da.from_array(X[:, :3], chunks=20), Y, np.zeros(3), None, 5000
        )
    assert len(rounds) == 2
    assert_allclose(costs, vf.reference.gradient_descent(X[:, :3], Y, np.zeros(3), None, 5000)[1])


def test_persisted_chunks_take_few_rounds_of_the_documented_size(rng, monkeypatch):
    table, y = classification(rng, 20_000, 6, 3)
    rows = da.from_array(table, chunks=(1000, -1)).persist()
    sizes, answer = [], Chunks.sum

    def measured(self, name, message):
        sums = answer(self, name, message)
        sizes.append(sums.nbytes)
        return sums

    monkeypatch.setattr(Chunks, "sum", measured)
    model = vf.LogisticRegression().fit(rows, da.from_array(y, chunks=1000).persist())
    assert logistic_gap(model, table, y) <= model.gap_ <= 1e-8
    assert model.n_passes_ <= 8
    assert max(sizes) == 8 * (7 * 3 + 3 + 3 * 7**2 + 13)


@pytest.mark.parametrize(
    ("shape", "C", "form", "most_rounds"),
    [
        ((2000, 64, 40), 1, np.asarray, 15),
        ((2000, 64, 40), 100, np.asarray, 22),
        ((1500, 300, 25), 10, sparse.csr_array, 36),
    ],
)
def test_many_classes_take_few_rounds(rng, shape, C, form, most_rounds):
    table, y = embeddings(rng, *shape)
    table, y = form(table[np.argsort(y)]), np.sort(y)
    with dask.config.set(scheduler="synchronous"):
        model = vf.LogisticRegression(C=C).fit(da.from_array(table, (400, -1), asarray=False), y)
    assert logistic_gap(model, table, y, C=C) <= model.gap_ <= 1e-8
    assert model.n_passes_ <= most_rounds


@pytest.mark.parametrize(
    ("class_rows", "columns", "has_pilot"), [(49, 80, False), (50, 80, True), (49, 70, True)]
)
def test_a_chunk_is_fitted_first_only_with_rows_enough(
    rng, monkeypatch, class_rows, columns, has_pilot
):
    table, y = embeddings(rng, 9 * class_rows, columns, 3)[0], np.arange(9 * class_rows) % 3
    starts, on_largest = [], Chunks.on_largest

    def noted(*arguments):
        starts.append(on_largest(*arguments))
        return starts[-1]

    monkeypatch.setattr(Chunks, "on_largest", noted)
    with dask.config.set(scheduler="synchronous"):
        model = vf.LogisticRegression().fit(da.from_array(table, (3 * class_rows, -1)), y)
    assert [start is not None for start in starts] == [has_pilot]
    assert logistic_gap(model, table, y) <= model.gap_ <= 1e-8


@pytest.mark.parametrize("seed", range(40))
def test_hard_tables_are_proved(seed):
    case = hard_fits.draw(seed)
    chunked = SimpleNamespace(**vars(case))
    chunked.X = da.from_array(case.X, chunks=(len(case.y) // 2 + 1, -1), asarray=False)
    with dask.config.set(scheduler="synchronous"):
        assert "FAULT" not in hard_fits.judge(case, *hard_fits.fit(chunked))


def test_summary():
    for model in (vf.LogisticRegression(C=np.inf).fit(X, Y), vf.LinearRegression().fit(X, Y)):
        assert_allclose(
            model.summary(uneven(X), Y).standard_errors, model.summary(X, Y).standard_errors
        )


def test_nan_in_one_chunk():
    spoilt = X.copy()
    spoilt[650, 2] = np.nan
    for call in (
        lambda rows: vf.LogisticRegression().fit(rows, Y),
        lambda rows: vf.PolynomialRegression().fit(rows, Y),
        lambda rows: vf.gradient_descent(rows, Y, np.zeros(4), 0.1, 9),
        lambda rows: vf.LogisticRegression().fit(X, Y).predict(rows).compute(),
    ):
        with pytest.raises(ValueError, match="X contains NaN at row 650, column 2"):
            call(uneven(spoilt))
    with pytest.raises(ValueError, match="X has 900 rows and y has 899"):
        vf.LinearRegression().fit(uneven(X), Y[1:])


def test_a_worker_dies_during_the_fit(client, tmp_path):
    def read(chunk, block_id):
        if block_id[0] == 1:
            count = len(list(tmp_path.iterdir()))
            (tmp_path / str(count)).write_text(str(os.getpid()))
            if count == 4:
                os._exit(1)
        return chunk

    rows = da.from_array(X, chunks=300)
    expected = vf.LogisticRegression().fit(rows, Y)
    found = vf.LogisticRegression().fit(rows.map_blocks(read, meta=X[:0]), Y)
    client.wait_for_workers(2, timeout=60)
    assert (tmp_path / "4").read_text() != (tmp_path / "5").read_text()
    assert_array_equal(found.coef_, expected.coef_)


def test_the_missing_extra_is_named():
    program = """
import sys, vorofit as vf
sys.modules["dask.array"] = None
class Lazy:
    def __dask_graph__(self): ...
vf.J(Lazy(), [0], [0])
"""
    assert (
        "vorofit[dask]"
        in subprocess.run([sys.executable, "-c", program], capture_output=True, text=True).stderr
    )
