"""The code that a refusal suggests is run as it stands, and must then be accepted."""

import re

import anndata
import dask.array as da
import dask.dataframe as dd
import eigenpca
import h5py
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.dataset
import pytest
import scipy.sparse
import xarray as xr
import zarr
from reference import assert_contract

X = np.random.default_rng(0).standard_normal((24, 4))
NAMES = {"np": np, "pandas": pd, "pyarrow": pyarrow, "anndata": anndata, "h5py": h5py, "zarr": zarr}


def advice(function, given, pattern):
    with pytest.raises((TypeError, ValueError)) as refusal:
        function(given)
    assert len(str(refusal.value)) < 300
    codes = re.search(pattern, str(refusal.value)).groups()
    return [eval(code, {**NAMES, "X": given, "path": given}) for code in codes]


@pytest.mark.parametrize(
    "make",
    [
        np.array,
        list,
        pd.Series,
        pl.Series,
        pa.array,
        xr.DataArray,
        lambda cells: dd.from_array(cells, 12),
    ],
)
def test_one_dimension(make):
    (mended,) = advice(eigenpca.fit, make(X[:, 0]), "pass (.*)")
    assert_contract(eigenpca.fit(mended), X[:, :1])


@pytest.mark.parametrize(
    "make",
    [
        np.array,
        list,
        np.ndarray.tolist,
        xr.DataArray,
        da.from_array,
        zarr.array,
        lambda block: pd.Series(list(block)),
    ],
)
def test_three_dimensions(make):
    images, tokens = advice(eigenpca.fit, make(X.reshape(6, 4, 4)), "pass (.*), or if.*pass (.*)")
    assert_contract(eigenpca.fit(images), X.reshape(6, 16))
    assert_contract(eigenpca.fit(tokens), X)


@pytest.mark.parametrize("make", [np.array, pd.DataFrame, scipy.sparse.csr_array, anndata.AnnData])
@pytest.mark.parametrize("cut", [10, 12])
def test_a_list_of_batches(make, cut):
    (mended,) = advice(eigenpca.fit, [make(X[:cut]), make(X[cut:])], r"pass (iter.*)")
    assert_contract(eigenpca.fit(mended), X)


def test_pairs():
    with pytest.raises(TypeError, match=re.escape("(batch[0] for batch in batches)")):
        eigenpca.fit(iter([(X, X[:, 0])]))


def test_a_dictionary_of_columns():
    (mended,) = advice(eigenpca.fit, dict(zip("abcd", X.T, strict=True)), r"or (\S*) if")
    assert_contract(eigenpca.fit(mended), X)


def test_batches_where_all_rows_are_needed():
    (mended,) = advice(eigenpca.covariance, iter([X[:9], X[9:]]), "as with (.*)")
    np.testing.assert_array_equal(mended, X)


@pytest.mark.parametrize(
    ("name", "write"),
    [
        ("x.npy", lambda path: np.save(path, X)),
        ("x.csv", lambda path: pd.DataFrame(X).to_csv(path, index=False)),
        ("x.parquet", lambda path: pl.DataFrame(X).write_parquet(path)),
        ("x.h5ad", lambda path: anndata.AnnData(X).write_h5ad(path)),
        ("x.zarr", lambda path: zarr.save_array(path, X)),
    ],
)
def test_a_path(name, write, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write(name)
    (opened,) = advice(eigenpca.fit, name, "as with (.*)")
    assert_contract(eigenpca.fit(opened), X)


def test_a_long_cell_is_not_printed_whole():
    cells = np.ones((2, 2), object)
    for cell in np.zeros(768), [0.0] * 768, "word " * 768:
        cells[1, 1] = cell
        with pytest.raises(TypeError, match=r"^X\[1, 1\] is .{,40}, but PCA needs real numbers$"):
            eigenpca.fit(cells)


@pytest.mark.parametrize("dtype", ["V2", [("a", "u2")], [("a", "u1"), ("b", "u1")]])
def test_two_bytes_that_are_not_bfloat16_are_refused(dtype):
    for function in eigenpca.fit, eigenpca.fit(X).project, eigenpca.Accumulator().update:
        with pytest.raises(TypeError, match="PCA needs real numbers"):
            function(np.zeros((5, 4), dtype))
