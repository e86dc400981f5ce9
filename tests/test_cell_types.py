"""Cells of types that the core does not read are converted exactly, or refused."""

from collections import deque

import dask.array as da
import eigenpca
import ml_dtypes
import narwhals as nw
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import scipy.sparse
from eigenpca import _inputs
from eigenpca.sklearn import PCA, IncrementalPCA, TruncatedSVD
from numpy.testing import assert_allclose, assert_array_equal

X = np.random.default_rng(0).uniform(0.5, 6, (60, 4))
MODEL = eigenpca.fit(X)
SHORT_TYPES = [
    name for name in dir(ml_dtypes) if name.startswith(("bfloat", "float", "int", "uint"))
]
TICKS = np.arange(60)
TIMES = [1_700_000_000_000_000_001 + tick for tick in range(60)]

USES = {
    "fit": lambda A: eigenpca.fit(A).singular_values,
    "batches": lambda A: eigenpca.fit(iter([A[:9], A[9:]])).singular_values,
    "dask": lambda A: eigenpca.fit(da.from_array(A, (20, 3))).singular_values,
    "rows in a list": lambda A: MODEL.hotelling_t2(list(A)),
    "weights": lambda A: eigenpca.fit(X, weights=A[:, 0]).mean,
    "covariance": eigenpca.covariance,
    "mean": lambda A: eigenpca.fit_covariance(np.eye(4), mean=A[0]).mean,
    "impute": lambda A: eigenpca.impute(np.ma.masked_array(A, np.eye(60, 4)), 1),
    "project": lambda A: MODEL.project(A, threads=1),
    "project lazily": lambda A: MODEL.project(da.from_array(A, (20, 3))).compute(),
    "recover": lambda A: MODEL.recover(A, threads=1),
    "estimator": lambda A: PCA().fit(A).singular_values_,
}


@pytest.mark.parametrize("name", ["bfloat16", "float8_e5m2", "float8_e4m3fn", "uint4"])
@pytest.mark.parametrize("use", USES.values(), ids=USES)
def test_short_types_on_every_route(use, name):
    short = X.astype(getattr(ml_dtypes, name))
    exact = short.astype(np.int16 if name == "uint4" else np.float32)
    assert_allclose(use(short), use(exact), rtol=1e-5)


@pytest.mark.parametrize("name", SHORT_TYPES)
def test_every_value_of_a_short_type_is_kept(name):
    dtype = np.dtype(getattr(ml_dtypes, name))
    bits = (ml_dtypes.finfo if "float" in name else ml_dtypes.iinfo)(dtype).bits
    every = np.arange(2**bits, dtype=f"u{dtype.itemsize}").view(dtype).reshape(-1, 1)
    with np.errstate(invalid="ignore"):  # signalling NaN
        rows = _inputs.table("X", every).rows
        assert_array_equal(rows, every.astype(np.float64))
    assert rows.dtype in (np.float32, np.int16)


@pytest.mark.parametrize("method", [MODEL.project, MODEL.recover])
def test_one_byte_floats_without_options(method):
    short = X.astype(ml_dtypes.float8_e5m2)
    assert_array_equal(method(short), method(short.astype(np.float32)))


def test_one_byte_floats_in_frames_and_sparse_matrices():
    short = X.astype(ml_dtypes.float8_e5m2)
    matrix = scipy.sparse.csr_array(X)
    matrix.data = short.ravel()
    for given in (matrix, pd.DataFrame(short)):
        assert_allclose(eigenpca.fit(given).mean, short.astype(float).mean(axis=0), rtol=1e-6)


@pytest.mark.parametrize("dtype", [ml_dtypes.float8_e5m2, ml_dtypes.bfloat16])
def test_out_of_a_short_type_is_refused(dtype):
    with pytest.raises(ValueError, match="float32 or float64"):
        MODEL.project(X, out=np.zeros(X.shape, dtype))


def with_128_bits(values):
    return pl.DataFrame({"t": pl.Series(values, dtype=pl.Int128), "x": 0.5})


ROWS = list(zip(TIMES, X[:, 0].tolist(), strict=True))
TIMED = {
    "list": ROWS,
    "deque": deque(ROWS),
    "numpy scalars": [(np.int64(time), x) for time, x in ROWS],
    "objects": np.array(ROWS, dtype=object),
    "pandas objects": pd.DataFrame(ROWS, dtype=object),
    "pandas nullable": pd.DataFrame(ROWS).convert_dtypes(),
    "Int128": with_128_bits(TIMES),
    "Int64 alone": pd.DataFrame({"t": TIMES}, dtype="Int64"),
    "past int64": with_128_bits([2**63 + time for time in TIMES]),
}


@pytest.mark.parametrize("given", TIMED.values(), ids=TIMED)
@pytest.mark.parametrize(
    "fit",
    [
        eigenpca.fit,
        lambda given: eigenpca.fit(iter([given])),
        lambda given: PCA().fit(given).model_,
        lambda given: PCA().partial_fit(given).model_,
    ],
    ids=["fit", "batches", "estimator", "partial_fit"],
)
def test_whole_numbers_keep_every_digit(fit, given):
    assert fit(given).feature_variance[0] == pytest.approx(TICKS.var(ddof=1), rel=1e-9)


def test_the_estimator_looks_past_the_first_row_for_long_numbers():
    frame = pd.DataFrame([(0, 0.0), *ROWS])
    model = PCA().fit(frame, sample_weight=[0] + [1] * 60).model_
    assert model.feature_variance[0] == pytest.approx(TICKS.var(ddof=1), rel=1e-9)


@pytest.mark.parametrize("fit", [eigenpca.fit, PCA().fit], ids=["fit", "estimator"])
@pytest.mark.parametrize(
    "make",
    [lambda t: [[x, 0.5] for x in t], with_128_bits],
)
def test_whole_numbers_that_no_float_holds_are_refused(make, fit):
    with pytest.raises(ValueError, match=f"holds {2**120 + 1}.*subtract an offset"):
        fit(make([2**120, 2**120 + 1, 0]))
    assert_array_equal(_inputs.table("X", make([2**120, 0])).rows, [[2.0**120, 0.5], [0, 0.5]])


@pytest.mark.parametrize("kind", ["list", "objects", "pandas nullable", "Int128"])
def test_long_whole_numbers_in_every_call(kind):
    """Moving a column by a float64 changes nothing but its mean, which is one here too."""
    start = 1_700_000_000_000_000_000
    small = np.c_[2 * TICKS - 59, X[:, 0]]
    rows = [(start + int(tick), x) for tick, x in small.tolist()]
    given = {
        "list": rows,
        "objects": np.array(rows, dtype=object),
        "pandas nullable": pd.DataFrame(rows).convert_dtypes(),
        "Int128": pl.DataFrame(rows, {"t": pl.Int128, "x": pl.Float64}, orient="row"),
    }[kind]
    for call in [
        eigenpca.covariance,
        lambda A: eigenpca.fit(A).project(A),
        lambda A: eigenpca.fit(A).project(A, out=np.empty((60, 2))),
        lambda A: eigenpca.fit(A, 1).q_residual(A),
        lambda A: eigenpca.Accumulator().update(A[:1]).update(A[1:]).fit().singular_values,
        lambda A: PCA().fit_transform(A),
        lambda A: PCA().fit(A).transform(A[:3]),
        lambda A: IncrementalPCA().fit(A).var_,
    ]:
        assert_allclose(np.asarray(call(given)), call(small), rtol=1e-7, atol=1e-9)
    uncentred = TruncatedSVD(1).fit(given)
    assert uncentred.singular_values_ == pytest.approx(start * 60**0.5)
    assert uncentred.explained_variance_ == pytest.approx(small[:, 0].var())


@pytest.mark.parametrize("shape", [(60, 3), (3, 60)])
def test_long_whole_numbers_beside_a_masked_column(shape):
    small = np.random.default_rng(1).integers(100, size=shape)
    mask = np.zeros(shape, bool)
    mask[:, 1] = True
    given = np.ma.masked_array(small + TIMES[0], mask)
    expected = eigenpca.fit(np.delete(small, 1, axis=1), 2).singular_values
    for rows in (given, da.from_array(given, (2, 2)), iter([given[:2], given[2:]])):
        assert_allclose(eigenpca.fit(rows, 2).singular_values, expected, rtol=1e-9)


SHORTEST = "f2" if hasattr(nw, "Float16") and hasattr(pl, "Float16") else "f4"
MIXED = {"a": X[:, 0].astype("f4"), "b": TICKS, "c": X[:, 1].astype(SHORTEST), "d": X[:, 2] > 3}
MIXED_TYPES = tuple(column.dtype for column in MIXED.values())
each_library = pytest.mark.parametrize(
    "make", [pd.DataFrame, pl.DataFrame, pa.table, pa.RecordBatch.from_pydict]
)


@each_library
def test_a_table_knows_its_columns_own_types(make):
    assert _inputs.table("X", make(MIXED)).dtypes == MIXED_TYPES
    assert _inputs.table("X", make(MIXED), names=lambda: "dcba").dtypes == MIXED_TYPES[::-1]
    assert _inputs.table("X", make({"a": MIXED["a"], "b": MIXED["a"]})).dtypes is None
    assert _inputs.table("X", X).dtypes is None


def test_nullable_sparse_and_object_columns_have_numpy_types():
    types = {
        "a": "Float32",
        "b": "Int16",
        "c": "Sparse[float32]",
        "d": object,
        "e": "int8[pyarrow]",
    }
    frame = pd.DataFrame(dict.fromkeys(types, TICKS)).astype(types)
    assert _inputs.table("X", frame).dtypes == ("f4", "i2", "f4", "f8", "i1")


@pytest.mark.parametrize(
    ("given", "dtypes"),
    [
        (pd.DataFrame(MIXED), MIXED_TYPES),
        (pl.DataFrame(MIXED), MIXED_TYPES),
        (pa.table(MIXED), MIXED_TYPES),
        (X.astype("f2"), ("f2",) * 4),
        (pd.DataFrame(X), None),
        (X, None),
    ],
)
def test_the_estimator_passes_on_the_columns_own_types(given, dtypes, monkeypatch):
    seen = []

    def fit(table, **options):
        seen.append(table.dtypes)
        return eigenpca.fit(table, **options)

    monkeypatch.setattr("eigenpca.sklearn.fit", fit)
    PCA().fit(given)
    assert seen == [dtypes]
