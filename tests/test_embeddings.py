"""A column of vectors is a matrix, and tables that are not in memory are streamed."""

import dask.dataframe as dd
import duckdb
import eigenpca
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.dataset as ds
import pyarrow.parquet as pq
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from reference import assert_contract

# DuckDB would rather be asked through a relation than through a cursor.
pytestmark = pytest.mark.filterwarnings("ignore:Arrow output on a DB-API result")

X = (np.random.default_rng(0).standard_normal((50, 4)) * [5, 3, 2, 1]).astype(np.float32)
FLOATS = pa.list_(pa.float32())


def arrow(rows, kind=FLOATS):
    return pa.array([None if row is None else list(row) for row in rows], kind)


RAGGABLE = {
    "arrow": arrow,
    "arrow, large": lambda rows: arrow(rows, pa.large_list(pa.float32())),
    "arrow, chunked": lambda rows: pa.chunked_array([arrow(rows)[:9], arrow(rows)[9:]]),
    "arrow table": lambda rows: pa.table({"v": arrow(rows)}),
    "arrow batch": lambda rows: pa.record_batch({"v": arrow(rows)}),
    "polars": lambda rows: pl.Series(arrow(rows)),
    "polars frame": lambda rows: pl.DataFrame({"v": arrow(rows)}),
    "pandas": lambda rows: pd.Series(list(rows)),
    "pandas frame": lambda rows: pd.Series(list(rows)).to_frame("v"),
    "pandas on arrow": lambda rows: pd.Series(arrow(rows), dtype=pd.ArrowDtype(FLOATS)),
    "objects": lambda rows: pd.Series(list(rows)).to_numpy(),
    "list": list,
}
FIXED = {
    "arrow, fixed": lambda rows: arrow(rows, pa.list_(pa.float32(), 4)),
    "arrow, sliced": lambda rows: arrow([X[0], *rows], pa.list_(pa.float32(), 4))[1:],
    "arrow tensors": lambda rows: pa.ExtensionArray.from_storage(
        pa.fixed_shape_tensor(pa.float32(), [4]), arrow(rows, pa.list_(pa.float32(), 4))
    ),
    "polars, fixed": lambda rows: pl.Series(arrow(rows, pa.list_(pa.float32(), 4))),
}
COLUMNS = RAGGABLE | FIXED


def values(result):
    if isinstance(result, pl.LazyFrame):
        result = result.collect()
    return np.asarray(result.read_all() if isinstance(result, pa.RecordBatchReader) else result)


@pytest.mark.parametrize("make", COLUMNS.values(), ids=COLUMNS)
def test_a_column_of_vectors_is_the_matrix(make):
    model = eigenpca.fit(make(X), 2)
    assert_contract(model, X, 2)
    assert model.feature_names is None
    scores = values(model.project(make(X)))
    assert scores.dtype == np.float32
    assert_allclose(scores, model.project(X), atol=1e-5)
    assert_allclose(model.q_residual(make(X)), model.q_residual(X))
    weights = np.arange(50) % 3
    batches = iter([make(X[:20]), make(X[:0]), make(X[20:])])
    assert_contract(eigenpca.fit(batches, 2, weights=weights), X, 2, weights=weights)


@pytest.mark.parametrize("row", [0, 17])
@pytest.mark.parametrize("make", COLUMNS.values(), ids=COLUMNS)
def test_a_null_vector_is_named(make, row):
    with pytest.raises(ValueError, match=f"row {row} of X.* is null"):
        eigenpca.fit(make([*X[:row], None, *X[row:]]))


@pytest.mark.parametrize("row", [0, 17])
@pytest.mark.parametrize("make", RAGGABLE.values(), ids=RAGGABLE)
def test_a_short_vector_is_named(make, row):
    ragged = make([*X[:row], X[0, :3], *X[row:]])
    with pytest.raises(ValueError, match=f"row {row} has length 3, where others have 4"):
        eigenpca.fit(ragged)
    with pytest.raises(ValueError, match=f"row {50 + row} has length 3"):
        eigenpca.fit(iter([make(X), ragged]))


def test_a_null_inside_a_vector_is_named_and_can_be_filled():
    holed = pa.table({"v": arrow([*X.tolist(), [1, 2, None, 4]])})
    with pytest.raises(ValueError, match=r"X\[50, 2\] is NaN"):
        eigenpca.fit(holed)
    assert_array_equal(eigenpca.impute(holed, 1)[:50], X)


def test_vectors_that_lie_end_to_end_are_read_in_place():
    column = pa.FixedSizeListArray.from_arrays(pa.array(X.ravel()), 4)
    for given in column, pa.table({"v": column}), pl.Series(column):
        assert np.shares_memory(eigenpca._inputs.table("X", given).rows, X)


@pytest.mark.parametrize("make", [pa.table, pl.DataFrame, pd.DataFrame])
def test_vectors_beside_other_columns(make):
    table = make({"id": np.arange(50), "v": [row.tolist() for row in X], "text": ["x"] * 50})
    with pytest.raises(TypeError, match=r"""column "v" holds vectors.*as X\['v'\]"""):
        eigenpca.fit(table)
    model = eigenpca.fit(table["v"], 2)
    scores = model.project(table)
    assert type(scores) is type(table)
    assert_allclose(values(scores), model.project(X), atol=1e-5)


def test_a_dask_series_of_vectors():
    lazy = dd.from_pandas(RAGGABLE["pandas on arrow"](X), npartitions=3)
    model = eigenpca.fit(lazy, 2)
    assert_contract(model, X, 2)
    assert_allclose(model.project(lazy).compute(), model.project(X), atol=1e-5)


def test_a_stream_of_one_bare_column():
    class Column:
        def __arrow_c_stream__(self, requested_schema=None):
            return pa.chunked_array([arrow(X)]).__arrow_c_stream__(requested_schema)

    assert_contract(eigenpca.fit(Column()), X)


class Stream:
    def __init__(self, path):
        self.path = path

    def __arrow_c_stream__(self, requested_schema=None):
        return ds.dataset(self.path).scanner().to_reader().__arrow_c_stream__(requested_schema)


QUERIES = {
    "dataset": ds.dataset,
    "filtered": lambda path: ds.dataset(path).filter(ds.scalar(True)),
    "scanner": lambda path: ds.dataset(path).scanner(),
    "reader": lambda path: ds.dataset(path).scanner().to_reader(),
    "file": pq.ParquetFile,
    "polars": pl.scan_parquet,
    "duckdb": duckdb.read_parquet,
    "duckdb cursor": lambda path: duckdb.connect().execute("from read_parquet(?)", [path]),
    "protocol": Stream,
}
LONG = np.tile(X, (400, 1))
TABLES = {
    "columns": lambda rows: pa.table(list(rows.T), names=list("abcd")),
    "vectors": lambda rows: pa.table({"v": pa.FixedSizeListArray.from_arrays(rows.ravel(), 4)}),
}


@pytest.fixture(params=TABLES.values(), ids=TABLES)
def stored(request, tmp_path):
    def write(rows):
        path = str(tmp_path / f"{len(rows)}.parquet")
        pq.write_table(request.param(rows), path, row_group_size=6000)
        return path

    return write


@pytest.mark.parametrize("query", QUERIES.values(), ids=QUERIES)
def test_a_query_is_streamed(query, stored):
    path, calls = stored(LONG), []
    model = eigenpca.fit(query(path), 2, progress=lambda done, _: calls.append(done))
    assert_contract(model, LONG, 2)
    assert len(calls) >= 3
    scores = model.project(query(path))
    assert isinstance(scores, (pl.LazyFrame, pa.RecordBatchReader))
    assert_allclose(values(scores), model.project(LONG), atol=1e-5)
    assert_allclose(model.hotelling_t2(query(path)), model.hotelling_t2(LONG))
    assert_allclose(eigenpca.covariance(query(path)), eigenpca.covariance(LONG), atol=1e-4)


@pytest.mark.parametrize("query", QUERIES.values(), ids=QUERIES)
def test_a_query_without_rows(query, stored):
    model, path = eigenpca.fit(X, 2), stored(X[:0])
    assert model.q_residual(query(path)).shape == (0,)
    assert values(model.project(query(path))).shape == (0, 2)
    with pytest.raises(ValueError, match="no rows"):
        eigenpca.fit(query(path))


@pytest.mark.parametrize("query", [ds.dataset, duckdb.read_parquet])
def test_a_bad_cell_of_a_query_is_named_by_its_row_in_the_whole(query, stored):
    rows = LONG.copy()
    rows[15_000, 1] = np.inf
    model, path = eigenpca.fit(X), stored(rows)
    for use in eigenpca.fit, model.q_residual, lambda given: model.project(given).read_all():
        with pytest.raises(ValueError, match=r"X\[15000, 1\]"):
            use(query(path))


@pytest.mark.parametrize("call", ["fit", "q_residual", "error_ratio", "project"])
@pytest.mark.parametrize("fault", ["a cell", "the columns"])
def test_an_error_leaves_duckdbs_connection_free(call, fault, stored):
    rows = np.tile(LONG, (5, 1))
    rows[100, 1] = np.inf
    model = eigenpca.fit(X if fault == "a cell" else X[:, :3])
    use = getattr(eigenpca if call == "fit" else model, call)
    with duckdb.connect() as connection:
        # The traceback is kept, as at a prompt.
        with pytest.raises(ValueError, match=r"X\[100, 1\]|columns") as kept:
            list(use(connection.read_parquet(stored(rows))))
        assert connection.sql("select 1").fetchall() == [(1,)], kept


def test_a_lazy_frames_scores_can_be_queried():
    frame = pl.DataFrame(X, list("abcd"))
    model = eigenpca.fit(frame, 2)
    found = model.project(frame.lazy()).filter(pl.col("PC1") > 0).select("PC2").head(3).collect()
    scores = model.project(X)
    assert_allclose(found["PC2"], scores[scores[:, 0] > 0, 1][:3], atol=1e-5)


@pytest.mark.parametrize("make", COLUMNS.values(), ids=COLUMNS)
def test_the_estimator_takes_a_column_of_vectors(make):
    found, right = eigenpca.sklearn.PCA(2).fit(make(X)), eigenpca.sklearn.PCA(2).fit(X)
    assert_allclose(found.transform(make(X)), right.transform(X), atol=1e-4)
