"""Dask frames, whose rows a shuffle may order anew at each evaluation."""

import pickle

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
import xarray
from distributed import Client
from numpy.testing import assert_allclose
from sklearn.metrics import r2_score

import vorofit as vf

_RNG = np.random.default_rng(0)
TABLE = pd.DataFrame({"key": _RNG.integers(50, size=4000), "a": _RNG.normal(size=4000)})
TABLE = TABLE.assign(b=_RNG.normal(size=4000)).eval("y = 2 * a - 3 * b").eval("w = a * a")
SHUFFLES = {
    "merge": lambda d: d.merge(dd.from_pandas(pd.DataFrame({"key": range(50)}), 7), on="key"),
    "set_index": lambda d: d.set_index("key"),
    "sort_values": lambda d: d.sort_values("key"),
    "shuffle": lambda d: d.shuffle("key"),
}
each_shuffle = pytest.mark.parametrize("shuffle", SHUFFLES.values(), ids=SHUFFLES)


@each_shuffle
def test_x_y_and_weights_come_from_one_evaluation(shuffle):
    d = shuffle(dd.from_pandas(TABLE, 8))
    X = d[["a", "b"]]
    model = vf.LinearRegression().fit(X, d.y.repartition(npartitions=3), d.w)
    assert_allclose(model.coef_, [2, -3])
    assert model.score(X, d.y, d.w) == pytest.approx(1)
    assert vf.J(X, d.y, [2, -3]) < 1e-28
    assert vf.LogisticRegression(C=100).fit(X, d.y > 0).score(X, d.y > 0) > 0.99
    d = d[d.a > 0]
    assert_allclose(vf.LinearRegression().fit(d[["a", "b"]], d.y + d.a).coef_, [3, -3])


def test_rows_that_were_shuffled_apart_are_refused():
    d = dd.from_pandas(TABLE, 4)
    X, y = d[["a", "b"]].persist(), d.y.map_partitions(lambda part: part[::-1]).persist()
    with pytest.raises(ValueError, match="X and y are misaligned"):
        vf.LinearRegression().fit(X, y)
    d = SHUFFLES["merge"](d)
    X, y = d[["a", "b"]], d.y > 0
    for parts in [(X.to_dask_array(), y), (X.compute(), y), (X, y.compute()), (X.persist(), y)]:
        for estimator in (vf.LinearRegression(), vf.LogisticRegression()):
            with pytest.raises(ValueError, match="one at a time"):
                estimator.fit(*parts)
    with pytest.raises(ValueError, match="one at a time"):
        vf.features.BarycenterDistances().fit(X, y)


@each_shuffle
@pytest.mark.parametrize(
    "then", [lambda d: d, lambda d: d.reset_index().repartition(npartitions=3)]
)
def test_parts_persisted_apart_are_refused_unless_they_are_aligned(shuffle, then):
    d = then(shuffle(dd.from_pandas(TABLE, 8)))
    whole = d.persist()
    for X, y in [
        dask.persist(d[["a", "b"]], d.y),
        (whole[["a", "b"]].persist(), whole.y.persist()),
    ]:
        assert_allclose(vf.LinearRegression().fit(X, y).coef_, [2, -3])
    # Two evaluations may happen to agree.
    try:
        model = vf.LinearRegression().fit(d[["a", "b"]].persist(), d.y.persist())
    except ValueError as error:
        assert "misaligned" in str(error)  # noqa: PT017
    else:
        assert_allclose(model.coef_, [2, -3])


def test_parts_of_a_file_or_of_a_labelled_frame_may_be_persisted_apart(tmp_path):
    labelled = dd.from_pandas(TABLE, 4)
    labelled.to_csv(tmp_path / "*.csv", index=False)
    for d in (dd.read_csv(tmp_path / "*.csv"), labelled, labelled.repartition(npartitions=2)):
        model = vf.LinearRegression().fit(d[["a", "b"]].persist(), d.y.persist())
        assert_allclose(model.coef_, [2, -3])


def test_columns_in_another_order_are_refused():
    d = dd.from_pandas(TABLE, 4)
    model = vf.LinearRegression().fit(d[["a", "b"]], d.y)
    assert_allclose(model.predict(d[["a", "b"]]).compute(), TABLE.y, atol=1e-12)
    with pytest.raises(ValueError, match="same order"):
        model.predict(d[["b", "a"]])


def test_scores_of_unknown_chunks():
    X, y = TABLE[["a", "key"]].to_numpy(), TABLE[["y", "w"]].to_numpy()
    kept, model = TABLE.b.to_numpy() > 0, vf.LinearRegression().fit(X, y)
    lazy = [da.from_array(each, 900)[da.from_array(kept, 900)] for each in (X, y, y[:, 1])]
    assert model.score(*lazy) == pytest.approx(
        r2_score(y[kept], model.predict(X[kept]), sample_weight=y[kept, 1])
    )
    assert model.score(xarray.DataArray(lazy[0].compute_chunk_sizes()), y[kept]) == pytest.approx(
        r2_score(y[kept], model.predict(X[kept]))
    )


def test_a_bad_value_has_its_name_and_its_row_in_the_whole_table():
    spoilt = TABLE.astype({"key": "Int64"}).assign(label=np.where(TABLE.y > 0, "up", "down"))
    spoilt.loc[3210, ["b", "key", "label"]] = None
    d = dd.from_pandas(spoilt, 4)
    for X, y, words in [
        (d[["a", "b"]], d.y > 0, r"row 3210, column 1 \('b'\)"),
        (d[["a", "key"]], d.y > 0, "'key'.* row 3210|row 3210.*'key'"),
        (d[["a"]], d.label, "missing label at row 3210"),
        (d[["a"]], spoilt.label.tolist(), "missing label at row 3210"),
    ]:
        with pytest.raises(ValueError, match=words):
            vf.LogisticRegression().fit(X, y)
    with pytest.raises(ValueError, match="row 210 of chunk 3"):
        vf.model(d[["a", "b"]], [1, 1]).compute()


def test_a_y_in_memory_is_sent_to_a_cluster_once(monkeypatch):
    sizes, get = [], Client.get

    def measured(self, graph, *arguments, **options):
        sizes.append(len(pickle.dumps(graph)))
        return get(self, graph, *arguments, **options)

    monkeypatch.setattr(Client, "get", measured)
    with Client(processes=False, n_workers=1, dashboard_address=None, silence_logs=50):
        X = da.random.default_rng(0).normal(size=(200_000, 2), chunks=(50_000, 2)).persist()
        y = X.compute() @ [2.0, -3.0]
        sizes.clear()
        assert_allclose(vf.LinearRegression().fit(X, y).coef_, [2, -3])
    assert 0 < max(sizes) < y.nbytes / 20
