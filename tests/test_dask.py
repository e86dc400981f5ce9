"""Dask arrays, on the local schedulers and on a cluster of two worker processes."""

import os

import child
import cloudpickle
import dask
import dask.array as da
import dask.dataframe as dd
import eigenpca
import numpy as np
import pandas as pd
import pytest
import scipy.sparse
import xarray as xr
from dask.sizeof import sizeof
from distributed import Client, LocalCluster
from reference import assert_contract

X = np.random.default_rng(0).standard_normal((5000, 12)) * np.arange(1, 13) + 1e6
X[np.random.default_rng(1).random(X.shape) < 0.5 * (np.arange(12) > 5)] = 0
FRAME = pd.DataFrame(X, np.arange(len(X)) * 2, list("abcdefghijkl"))
WEIGHTS = np.random.default_rng(2).integers(3, size=len(X))


def of_unknown_length(rows):
    """Filtering leaves the first chunk empty."""
    padded = da.from_array(np.vstack([np.full((1500, 12), -1), rows]), (1100, 7))
    return padded[padded[:, 0] != -1]


def of_unknown_width(rows):
    return da.from_array(rows, (2000, 7))[:, da.ones(12, chunks=7) > 0]


def partly_sparse(rows):
    def convert(chunk, block_id=None):
        return scipy.sparse.coo_array(chunk) if sum(block_id) % 2 else chunk

    return da.from_array(rows, (2000, 5)).map_blocks(convert, meta=rows[:0])


CHUNKINGS = {
    "one chunk": lambda rows: da.from_array(rows, -1),
    "by row": lambda rows: da.from_array(rows, (1200, -1)),
    "many": lambda rows: da.from_array(rows, (70, -1)),
    "by column": lambda rows: da.from_array(rows, (2000, 5)),
    "empty": lambda rows: da.from_array(rows, ((0, 1, 0, 4999, 0), (5, 0, 7))),
    "sparse": lambda rows: da.from_array(rows, (2000, -1)).map_blocks(scipy.sparse.csr_array),
    "sparse by column": lambda rows: da.from_array(rows, (2000, 5)).map_blocks(
        scipy.sparse.csc_matrix
    ),
    "partly sparse": partly_sparse,
    "unknown length": of_unknown_length,
    "unknown width": of_unknown_width,
}


def never_computed(shape=X.shape):
    def fail(chunk):
        raise AssertionError("a chunk was computed")

    return da.zeros(shape, chunks=1000).map_blocks(fail, meta=X[:0])


@pytest.mark.parametrize("chunking", CHUNKINGS)
def test_fit(chunking):
    lazy = CHUNKINGS[chunking](X)
    chunks = str(lazy.chunks)
    assert_contract(eigenpca.fit(lazy), X)
    options = {"scale": True, "weights": WEIGHTS}
    assert_contract(eigenpca.fit(lazy, 3, **options), X, 3, **options)
    assert str(lazy.chunks) == chunks


@pytest.mark.parametrize("chunking", CHUNKINGS)
def test_project_and_recover(chunking):
    model = eigenpca.fit(X, 4, scale=True, whiten=True)
    scores = model.project(CHUNKINGS[chunking](X))
    found, restored = dask.compute(scores, model.recover(scores))
    np.testing.assert_allclose(found, model.project(X), atol=1e-8)
    np.testing.assert_allclose(restored, model.recover(found), 1e-12)


@pytest.mark.parametrize(("given", "result"), [("f4", "f4"), ("f2", "f4"), ("i4", "f8")])
def test_maps_are_lazy_and_know_their_shape_and_type(given, result):
    model = eigenpca.fit(X, 4)
    scores = model.project(never_computed().astype(given))
    assert (scores.chunks, scores.dtype) == (((1000,) * 5, (4,)), result)
    assert (model.recover(scores).shape, model.recover(scores).dtype) == (X.shape, result)
    assert model.project(da.ones((5, 12), dtype=given)).compute().dtype == result


def test_maps_by_different_models_do_not_share_tasks():
    lazy, models = da.from_array(X, 2000), [eigenpca.fit(X), eigenpca.fit(X, scale=True)]
    maps = [function for model in models for function in (model.project, model.recover)]
    for function, found in zip(maps, dask.compute(*(f(lazy) for f in maps)), strict=True):
        np.testing.assert_allclose(found, function(X), 1e-12, 1e-7)


def test_the_graph_holds_the_model_once():
    scores = eigenpca.fit(X).project(da.ones((5000, 12), chunks=100))
    (graph,) = (dict(part.dask) for part in dask.optimize(scores))
    assert sum(b"EIGENPCA" in cloudpickle.dumps(task) for task in graph.values()) == 1


def test_a_slice_of_the_scores_is_right():
    model = eigenpca.fit(X, 4)
    scores = model.project(da.from_array(X, (700, 5)))
    np.testing.assert_allclose(scores[3000:3010, 1:].compute(), model.project(X)[3000:3010, 1:])
    np.testing.assert_allclose(model.project(da.from_array(X)[7]).compute(), model.project(X[7]))


@pytest.mark.parametrize(
    "options", [{"variance": 0.9}, {"center": False, "ddof": 0}, {"solver": "svd", "threads": 2}]
)
def test_options(options):
    assert_contract(eigenpca.fit(da.from_array(X, 1200), **options), X, **options)


@pytest.mark.parametrize(
    "rows",
    [
        X[:600].reshape(30, -1),
        np.eye(6)[np.arange(5000) % 6],
        np.float32(X),
        np.uint8(WEIGHTS[:, None]),
    ],
    ids=["wide", "one-hot", "float32", "bytes"],
)
def test_kinds_of_rows(rows):
    lazy = da.from_array(rows, (len(rows) // 4, -1))
    assert_contract(eigenpca.fit(lazy), rows)
    assert_contract(eigenpca.fit(lazy, 1), rows, 1)


@pytest.mark.parametrize("chunks", [(1500, -1), (1500, 20), ((0, 5999, 1), -1)])
def test_float32_chunks_in_memory_are_fitted_by_passes_and_lazy_ones_are_read_once(chunks):
    rows = np.random.default_rng(2).standard_normal((6000, 64), np.float32) + np.float32(3)
    at_hand, weights = da.from_array(rows, chunks), np.arange(len(rows)) % 3
    for given, passes in (at_hand, 2), (at_hand * np.float32(1), 1):
        model = eigenpca.fit(given, 5, weights=da.from_array(weights, 700))
        assert model.report.passes == passes
        assert_contract(model, rows, 5, weights=weights)
    rows[4000, 30] = np.nan
    with pytest.raises(ValueError, match=r"row 4000.*column 30|\[4000, 30\]"):
        eigenpca.fit(da.from_array(rows, chunks))


def test_the_array_is_read_again_if_a_limited_stream_is_not_enough():
    rows = np.eye(8)[np.arange(3000) % 8] + 1e6 * (np.arange(8) > 0)
    options = {"scale": True, "center": False}
    assert_contract(eigenpca.fit(da.from_array(rows, 1500), 3, **options), rows, 3, **options)


def test_lazy_weights_in_other_chunks_or_of_unknown_length():
    lazy, weights = da.from_array(X, 1200), da.from_array(WEIGHTS, 900)
    assert_contract(eigenpca.fit(lazy, weights=weights), X, weights=WEIGHTS)
    kept = WEIGHTS > 0
    model = eigenpca.fit(lazy[da.from_array(kept, 1200)], weights=weights[weights > 0])
    assert_contract(model, X[kept], weights=WEIGHTS[kept])


def test_each_chunk_is_computed_once():
    seen = []

    def record(chunk, block_id=None):
        seen.append(block_id)
        return chunk

    lazy = da.from_array(X, (100, 6)).map_blocks(record, meta=X[:0])
    eigenpca.fit(lazy, progress=lambda *_: None)
    assert sorted(seen) == list(np.ndindex(50, 2))


def test_bad_arguments_are_refused_before_anything_is_computed():
    model, lazy = eigenpca.fit(X, 4), never_computed()
    for use, complaint in [
        (lambda: eigenpca.fit(lazy, 13), "n_components=13"),
        (lambda: eigenpca.fit(lazy[:3], 4), "n_components=4"),
        (lambda: eigenpca.fit(lazy, variance=2), "variance"),
        (lambda: eigenpca.fit(lazy, weights=WEIGHTS[1:]), "weights"),
        (lambda: eigenpca.fit(lazy[0]), "2 dimensions"),
        (lambda: eigenpca.fit(lazy.astype(complex)), "complex"),
        (lambda: model.project(lazy[:, :5]), "5 columns"),
        (lambda: model.recover(lazy), "12 columns"),
        (lambda: model.project(lazy, out=np.empty((5000, 4))), "no out"),
    ]:
        with pytest.raises((TypeError, ValueError), match=complaint):
            use()


def test_no_rows():
    with pytest.raises(ValueError, match="no rows"):
        eigenpca.fit(da.zeros((0, 3)))


@pytest.mark.parametrize(
    ("chunking", "where"),
    [("many", r"^X\[4321, 7\]"), ("unknown length", r"^in row chunk 5: X\[321, 7\]")],
)
def test_a_bad_cell_is_named(chunking, where):
    rows = X.copy()
    rows[4321, 7] = np.nan
    lazy = CHUNKINGS[chunking](rows)
    for use in (eigenpca.fit, lambda lazy: eigenpca.fit(X).project(lazy).compute()):
        with pytest.raises(ValueError, match=where + " is NaN"):
            use(lazy)


def test_a_bad_weight_is_named():
    with pytest.raises(ValueError, match=r"weights\[4321\]"):
        eigenpca.fit(CHUNKINGS["many"](X), weights=np.where(np.arange(len(X)) == 4321, -1, 1))


def assert_reports_progress():
    for chunking, total in [("many", len(X)), ("unknown length", None)]:
        calls = []
        lazy = CHUNKINGS[chunking](X)
        assert_contract(eigenpca.fit(lazy, progress=lambda *call, to=calls: to.append(call)), X)
        assert len(calls) > 3
        assert calls == sorted(calls, key=lambda call: call[0])
        assert calls[-1] == (len(X), total)
    with pytest.raises(ZeroDivisionError):
        eigenpca.fit(lazy, progress=lambda *_: 1 / 0)


@pytest.mark.parametrize("scheduler", ["synchronous", "threads"])
def test_progress_on_a_local_scheduler(scheduler):
    with dask.config.set(scheduler=scheduler):
        assert_reports_progress()


@pytest.mark.parametrize(("threads", "expected"), [(None, 1), (2, 2)])
def test_each_task_uses_one_thread_unless_told_otherwise(threads, expected, monkeypatch):
    asked = []

    def spy_on(kind, name, threads_of):
        original = getattr(kind, name)

        def method(self, *arguments, **options):
            asked.append(threads_of(self, options))
            return original(self, *arguments, **options)

        monkeypatch.setattr(kind, name, method)

    spy_on(eigenpca.Accumulator, "_add", lambda total, _: total.__getstate__()[1])
    spy_on(eigenpca._mapping.RowMap, "apply", lambda _, options: options.get("threads"))
    lazy = da.from_array(X, 1000)
    model = eigenpca.fit(lazy, threads=threads)
    lazy = model.recover(lazy, threads=threads)
    del asked[5:]
    lazy.compute()
    assert asked == [expected] * 10


class TestCluster:
    @pytest.fixture(scope="class")
    @staticmethod
    def client(tmp_path_factory):
        # Without a dashboard, the scheduler still serves health checks, by default on a fixed port.
        with (
            LocalCluster(
                n_workers=2,
                threads_per_worker=1,
                processes=True,
                host="127.0.0.1",
                dashboard_address=None,
                scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
                local_directory=str(tmp_path_factory.mktemp("workers")),
            ) as cluster,
            Client(cluster) as client,
        ):
            yield client

    @pytest.mark.parametrize("chunking", ["many", "empty", "sparse by column", "unknown length"])
    def test_fit_and_project(self, client, chunking):
        lazy = CHUNKINGS[chunking](X)
        model = eigenpca.fit(lazy, 5, weights=WEIGHTS)
        assert_contract(model, X, 5, weights=WEIGHTS)
        np.testing.assert_allclose(model.project(lazy).compute(), model.project(X), atol=1e-3)

    def test_frames_and_diagnostics(self, client):
        lazy = dd.from_pandas(FRAME, npartitions=3)
        model = eigenpca.fit(lazy, 5)
        pd.testing.assert_frame_equal(model.project(lazy).compute(), model.project(FRAME))
        np.testing.assert_allclose(model.q_residual(lazy), model.q_residual(X))

    def test_rows_stay_on_the_workers(self, client):
        here = os.getpid()

        def elsewhere(chunk):
            assert os.getpid() != here
            return chunk

        lazy = da.from_array(X, 500).map_blocks(elsewhere, meta=X[:0]).persist()
        assert_contract(eigenpca.fit(lazy), X)

    def test_workers_know_the_size_of_an_accumulator(self, client):
        eigenpca.fit(da.from_array(X, 500))
        total = client.submit(eigenpca.Accumulator().update, X)
        assert client.submit(sizeof, total).result() >= 8 * 12 * 12

    def test_progress(self, client):
        assert_reports_progress()

    def test_a_bad_cell_is_named(self, client):
        rows = X.copy()
        rows[4321, 7] = np.nan
        for progress in (False, lambda *_: None):
            with pytest.raises(ValueError, match=r"X\[4321, 7\] is NaN"):
                eigenpca.fit(da.from_array(rows, 1000), progress=progress)

    def test_the_answer_is_the_same_when_a_worker_is_killed(self, client, tmp_path):
        def die_once(chunk):
            """On a late chunk, so that finished accumulators are lost with the worker."""
            with (tmp_path / "chunks").open("a") as log:
                log.write(".")
                if log.tell() < 12:
                    return chunk
            try:
                (tmp_path / "killed").touch(exist_ok=False)
            except FileExistsError:
                return chunk
            return os._exit(1)

        lazy = da.from_array(X, 250)
        expected = eigenpca.fit(lazy)
        model = eigenpca.fit(lazy.map_blocks(die_once, meta=X[:0]))
        assert (tmp_path / "killed").exists()
        assert_contract(model, X)
        np.testing.assert_allclose(model.components, expected.components, atol=1e-9)
        client.wait_for_workers(2)


def test_a_frame_keeps_its_names_and_is_matched_by_them():
    lazy = dd.from_pandas(FRAME, npartitions=4)
    model = eigenpca.fit(lazy, 3, weights=WEIGHTS)
    assert_contract(model, X, 3, weights=WEIGHTS)
    assert model.feature_names == tuple(FRAME.columns)
    scores = model.project(lazy[list("lkjihgfedcba")].assign(who="x"))
    assert isinstance(scores, dd.DataFrame)
    expected = model.project(FRAME)
    pd.testing.assert_frame_equal(scores.compute(), expected)
    pd.testing.assert_series_equal(scores["PC2"].compute(), expected["PC2"])
    pd.testing.assert_frame_equal(model.recover(scores).compute(), model.recover(expected))
    with pytest.raises(ValueError, match='lacks the column "a"'):
        model.project(lazy.drop(columns="a"))


def test_a_frame_with_empty_partitions_weights_of_its_own_and_a_bad_cell():
    whole = FRAME.astype(np.float32).assign(w=WEIGHTS, late=np.arange(5000) >= 2500)
    lazy = dd.from_pandas(whole, npartitions=4).query("late")
    model = eigenpca.fit(lazy[list(FRAME.columns)], 2, weights=lazy.w)
    assert_contract(model, np.float32(X[2500:]), 2, weights=WEIGHTS[2500:])
    scores = model.project(lazy)
    assert set(scores.dtypes) == set(scores.compute().dtypes) == {np.dtype(np.float32)}
    with pytest.raises(ValueError, match=r'in partition [23]: X\[0, 0\] \(column "a"\) is NaN'):
        model.project(lazy.assign(a=np.nan)).compute()


@pytest.mark.parametrize(
    "wrap",
    [
        lambda lazy: xr.DataArray(lazy, {"band": list(FRAME.columns)}, ("time", "band")),
        lambda lazy: dd.from_dask_array(lazy, list(FRAME.columns)),
    ],
    ids=["xarray", "frame"],
)
def test_each_chunk_under_labels_is_computed_once(wrap):
    seen = []

    def record(chunk, block_id=None):
        seen.append(block_id)
        return chunk

    rows = np.tile(X, (40, 1))
    lazy = wrap(da.from_array(rows, (100_000, -1), name=False).map_blocks(record, meta=X[:0]))
    model = eigenpca.fit(lazy, 2)
    assert model.feature_names == tuple(FRAME.columns)
    np.testing.assert_allclose(np.asarray(model.project(lazy)), model.project(rows), atol=1e-6)
    np.testing.assert_allclose(model.q_residual(lazy), model.q_residual(rows))
    assert sorted(seen) == [(0, 0)] * 3 + [(1, 0)] * 3


def test_query_planning():
    child.run("""
        import dask; dask.config.set({"array.query-planning": True})
        import dask.array as da, eigenpca, numpy as np
        from numpy.testing import assert_allclose
        X, weights = np.random.default_rng(0).random((100, 6)), np.arange(100) % 3
        lazy = (da.from_array(X, (30, 4)) + 1).rechunk((40, 3))
        expected = eigenpca.fit(X + 1, 2, weights=weights)
        for given in weights, da.from_array(weights, 7):
            model = eigenpca.fit(lazy, 2, weights=given, progress=lambda *_: None)
            assert_allclose(model.components, expected.components)
        scores = model.project(lazy)
        assert_allclose(model.recover(scores).compute(), model.recover(model.project(X + 1)))
        assert_allclose(model.q_residual(lazy), model.q_residual(X + 1))
    """)
