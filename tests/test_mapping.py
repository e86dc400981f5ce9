"""`project`, `recover` and the diagnostics take the same input: leading axes, batches, files."""

import itertools

import dask.array as da
import dask.dataframe as dd
import eigenpca
import numpy as np
import pandas as pd
import polars as pl
import pytest
import scipy.sparse
import xarray as xr
import zarr
from eigenpca import _diagnostics
from numpy.testing import assert_allclose

X = np.random.default_rng(0).standard_normal((60, 4)) * [5, 3, 2, 1]
FRAME = pd.DataFrame(X, columns=list("abcd"))
MODEL = eigenpca.fit(FRAME, 2)
MAPS = ["project", "cos2", "q_residual", "hotelling_t2", "q_contributions", "t2_contributions"]
BLOCKS = {
    "array": np.asarray,
    "transposed": np.asfortranarray,
    "lists": np.ndarray.tolist,
    "zarr": lambda block: zarr.array(block, chunks=(2,) * block.ndim),
    "dask": lambda block: da.from_array(block, 3),
    "xarray": xr.DataArray,
    "xarray on dask": lambda block: xr.DataArray(block).chunk(3),
}
MATRICES = {
    **{kind: lambda make=make: make(X) for kind, make in BLOCKS.items()},
    "sparse chunks": lambda: da.from_array(X, 3).map_blocks(scipy.sparse.csr_array),
    "dask frame": lambda: dd.from_pandas(FRAME.iloc[:, ::-1].assign(e="x"), npartitions=3),
    "lazy frame": lambda: pl.LazyFrame(FRAME.iloc[:, ::-1].assign(e=1)),
    "wider xarray": lambda: xr.DataArray(FRAME.iloc[:, ::-1].assign(e=np.nan)).chunk(7),
}


@pytest.mark.parametrize("make", BLOCKS.values(), ids=BLOCKS)
@pytest.mark.parametrize("axes", [(6, 10), (5, 1, 12)])
def test_leading_axes_are_kept(make, axes):
    block = make(X.reshape(*axes, 4))
    for name in MAPS:
        flat = getattr(MODEL, name)(X)
        found = np.asarray(getattr(MODEL, name)(block))
        assert found.shape == (*axes, *flat.shape[1:])
        assert_allclose(found.reshape(flat.shape), flat, atol=1e-12)
    rows = np.asarray(MODEL.recover(make(MODEL.project(X).reshape(*axes, 2))))
    assert_allclose(rows, MODEL.recover(MODEL.project(X)).reshape(*axes, 4))


@pytest.mark.parametrize("given", ["array", "zarr", "xarray on dask"])
@pytest.mark.parametrize("kind", ["array", "transposed", "zarr"])
def test_leading_axes_into_out(given, kind):
    out = BLOCKS[kind](np.zeros((6, 10, 2)))
    assert MODEL.project(BLOCKS[given](X.reshape(6, 10, 4)), out=out) is out
    assert_allclose(out[:].reshape(60, 2), MODEL.project(X), atol=1e-12)


@pytest.mark.parametrize("make", [np.asarray, zarr.array, np.ma.masked_invalid])
def test_a_bad_cell_is_named_by_every_axis(make):
    block = X.reshape(6, 10, 4).copy()
    block[4, 7, 1] = np.nan
    with pytest.raises(ValueError, match=r"X\[4, 7, 1\]"):
        MODEL.project(make(block))
    with pytest.raises(ValueError, match=r"X\[10, 7, 1\]"):
        list(MODEL.project(iter([X.reshape(6, 10, 4), make(block)])))


def test_a_mask_deep_in_lists_is_seen():
    with pytest.raises(ValueError, match=r"X\[0, 1, 2\] is masked"):
        MODEL.project([[X[0], [1, 2, np.ma.masked, 4]]])


@pytest.mark.parametrize("make", MATRICES.values(), ids=MATRICES)
def test_diagnostics_give_arrays_for_whatever_project_takes(make):
    for name in MAPS[1:]:
        found = getattr(MODEL, name)(make())
        assert type(found) is np.ndarray
        assert_allclose(found, getattr(MODEL, name)(X), atol=1e-12)


@pytest.mark.parametrize("make", [*MATRICES.values(), lambda: iter([X[:9], FRAME[9:]])])
def test_the_pieces_of_any_input_make_up_its_rows(make):
    found = []
    for piece in _diagnostics._pieces(MODEL._core, make()):
        assert piece.first == len(found)
        found.extend(MODEL.project(piece.table._replace(frame=None)))
    assert_allclose(found, MODEL.project(X), atol=1e-12)


@pytest.mark.parametrize("name", [*MAPS, "recover"])
def test_an_iterator_is_mapped_as_it_is_asked(name):
    function, rows = getattr(MODEL, name), X[:, :2] if name == "recover" else X
    taken = itertools.count()
    results = function(rows + next(taken) for _ in itertools.count())
    assert_allclose(next(results), function(rows))
    assert_allclose(next(results), function(rows + 1))
    assert next(taken) == 2


def test_each_batch_comes_back_as_its_own_kind():
    calls = []
    batches = iter([FRAME[:10], X[10:], X[0]])
    frame, array, row = MODEL.project(batches, progress=lambda *call: calls.append(call))
    pd.testing.assert_frame_equal(frame, MODEL.project(FRAME[:10]))
    assert (array.shape, row.shape) == ((50, 2), (2,))
    assert calls == [(10, None), (60, None), (61, None)]
    with pytest.raises(TypeError, match="no out"):
        MODEL.project(iter([X]), out=np.empty((60, 2)))


def wide_model(dtype, **options):
    """Enough components, of like enough variances, for Winograd's product where there is one."""
    rng = np.random.default_rng(0)
    X = (rng.normal(size=(1500, 200)) / np.sqrt(np.arange(1, 201)) + 3).astype(dtype)
    X[:, 7] = 5
    return X, eigenpca.fit(X, 100, **options)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("options", [{}, {"whiten": True}, {"scale": True}, {"center": False}])
def test_each_of_many_rows_is_mapped_as_finely_as_its_own_length_allows(dtype, options):
    X, model = wide_model(dtype, **options)
    sizes = np.resize([1, 1e-3, 0, 50, 1e4, 1e4, 1e8], (len(X), 1))
    X = (model.mean + sizes * (X - model.mean)).astype(dtype)
    A = (X - model.mean) / model.scale
    deviations = np.sqrt(model.explained_variance) if "whiten" in options else 1
    room = 16 * np.finfo(dtype).eps * np.linalg.norm(A, axis=1, keepdims=True)
    Z = model.project(X)
    assert np.all(np.abs(Z * deviations - A @ model.components.T) <= room)
    expected = (Z * deviations) @ model.components * model.scale + model.mean
    assert np.all(
        np.abs(model.recover(Z) - expected) <= room * model.scale + 8 * np.finfo(dtype).eps
    )


def test_a_huge_cell_that_no_component_weighs_leaves_the_scores_alone():
    X, model = wide_model(np.float32)
    changed = X.copy()
    changed[[0, 1, 700, -1], 7] = 1e9
    assert_allclose(model.project(changed), model.project(X), atol=1e-5)
    assert np.array_equal(model.project(changed, threads=1), model.project(changed, threads=2))


def test_many_rows_keep_the_digits_of_a_tiny_component():
    X = (np.random.default_rng(0).normal(size=(1500, 100)) * np.geomspace(1e4, 1e-3, 100)).astype(
        np.float32
    )
    model = eigenpca.fit(X, 100)
    expected = (X - model.mean) @ model.components.T
    assert np.all(np.abs(model.project(X) - expected) <= 1e-5 * expected.std(axis=0))


def test_tiny_rows_and_columns_are_not_taken_for_zeros():
    X = np.random.default_rng(0).normal(size=(1500, 200))
    model = eigenpca.fit(X, 100, center=False)
    assert_allclose(model.project(X * 1e-165) * 1e165, X @ model.components.T, atol=1e-12)
    X[:, 3] *= 1e-170
    model = eigenpca.fit(X, 200, scale=True)
    assert_allclose(model.recover(model.project(X))[:, 3], X[:, 3], atol=1e-180)


def test_a_tiny_row_changes_no_bit_of_its_neighbours():
    X = np.random.default_rng(0).normal(size=(1500, 200))
    model = eigenpca.fit(X - X.mean(axis=0), 100)
    rows = X[:400].astype(np.float32)
    before = model.project(rows)
    rows[0] = 0
    assert np.array_equal(model.project(rows)[1:], before[1:])
