"""Files and Dask arrays that are fitted pass by pass, on every route and however they are cut."""

import os
import tracemalloc

import anndata
import dask.array as da
import eigenpca
import h5py
import netCDF4
import numpy as np
import psutil
import pytest
import scipy.sparse
import xarray as xr
import zarr
from distributed import Client, LocalCluster
from eigenpca._passes import dask as dask_passes
from eigenpca._passes import files
from numpy.testing import assert_allclose, assert_array_equal
from reference import assert_contract, with_spectrum

SOLVERS = ["auto", "covariance", "gram", "krylov", "svd"]


def counts(n, d, density=0.02, dtype="f4"):
    random = np.random.default_rng(0)
    rates = density * 2 * random.beta(0.5, 0.5, (6, d))[np.arange(n) % 6] ** 2
    return scipy.sparse.csr_matrix(random.poisson(rates).astype(dtype))


@pytest.fixture(autouse=True)
def small_chunks(monkeypatch):
    monkeypatch.setattr(files, "CHUNK_BYTES", 2**12)
    monkeypatch.setattr(files, "_LEAST_RUN_BYTES", 1)


class Recording:
    def __init__(self, array, chunks):
        self.array, self.shape, self.dtype, self.chunks = array, array.shape, array.dtype, chunks
        self.times_read = np.zeros(array.shape, int)

    def __getitem__(self, place):
        spans = place if isinstance(place, tuple) else (place,)
        assert all(
            (span.start or 0) % size == 0 for span, size in zip(spans, self.chunks, strict=False)
        )
        self.times_read[place] += 1
        return self.array[place]


@pytest.fixture(params=["h5py", "gzip by row", "gzip by column", "zarr", "netCDF", "xarray"])
def stored(request, tmp_path):
    opened = []

    def store(X):
        if request.param == "zarr":
            return zarr.array(X, store=str(tmp_path / "X"), chunks=(64, 50))
        if request.param in ("netCDF", "xarray"):
            xr.DataArray(X, name="X").to_netcdf(tmp_path / "X.nc")
            opened.append(
                {"netCDF": netCDF4.Dataset, "xarray": xr.open_dataset}[request.param](
                    tmp_path / "X.nc"
                )
            )
            return opened[0]["X"]
        opened.append(h5py.File(tmp_path / "X.h5", "w"))
        chunks = {"h5py": None, "gzip by row": (1, X.shape[1]), "gzip by column": (len(X), 1)}[
            request.param
        ]
        return opened[0].create_dataset("X", data=X, chunks=chunks, compression=chunks and "gzip")

    yield store
    for file in opened:
        file.close()


@pytest.mark.parametrize("shape", [(700, 20), (20, 700)], ids=str)
def test_every_route_from_a_file(stored, shape):
    X = with_spectrum(*shape, np.geomspace(1, 1e-9, 12)) + 3
    source, weights = stored(X), np.arange(len(X)) // (len(X) // 3)
    for solver in SOLVERS:
        assert_contract(eigenpca.fit(source, 11, solver=solver), X, 11)
    options = {"scale": True, "weights": weights}
    assert_contract(eigenpca.fit(source, variance=0.99, **options), X, variance=0.99, **options)


@pytest.mark.parametrize("shape", [(700, 20), (60, 80)], ids=str)
def test_land_in_a_file_is_left_out_and_another_gap_is_named(stored, shape):
    X = np.random.default_rng(0).normal(size=shape).astype("f4")
    land = np.arange(shape[1]) % 3 == 0
    field = np.where(land, np.nan, X)
    source = stored(field)
    model, right = eigenpca.fit(source, 4), eigenpca.fit(X[:, ~land], 4)
    assert_allclose(model.singular_values, right.singular_values, rtol=2e-5)
    assert_allclose(model.q_limit(), right.q_limit(), rtol=1e-3)
    assert model.report.passes <= 8
    assert_allclose(model.project(source), right.project(X[:, ~land]), atol=1e-2)


@pytest.mark.parametrize("shape", [(700, 20), (20, 700)], ids=str)
def test_a_gap_is_named_by_its_place_in_the_file(stored, shape):
    X = np.random.default_rng(0).normal(size=shape)
    X[-2, -3] = np.nan
    with pytest.raises(ValueError, match=rf"X\[{shape[0] - 2}, {shape[1] - 3}\] is (NaN|masked)"):
        eigenpca.fit(stored(X), 2)


@pytest.mark.parametrize(
    ("shape", "chunks"), [((3000, 30), (3000, 1)), ((30, 3000), (1, 3000)), ((3000, 30), (50, 7))]
)
def test_no_chunk_of_a_file_is_cut_or_read_twice_in_one_pass(shape, chunks):
    X = np.random.default_rng(0).normal(size=shape)
    source = Recording(X, chunks)
    assert_contract(eigenpca.fit(source, 3), X, 3)
    assert (source.times_read == 1).all()


def test_a_pass_begins_with_the_chunks_that_the_last_one_ended_on():
    X = with_spectrum(700, 600, np.geomspace(1, 1e-2, 30))
    source = Recording(X, (5, 600))
    model = eigenpca.fit(source, 2, solver="krylov")
    assert_contract(model, X, 2)
    assert source.times_read.max() == model.report.passes
    assert source.times_read[-15:].max() == (model.report.passes + 1) // 2


def test_one_well_filled_chunk_does_not_make_its_columns_far_in_all():
    full = scipy.sparse.csr_matrix(1 + np.random.default_rng(0).random((300, 1100), "f4"))
    X = scipy.sparse.vstack([full, counts(3000, 1100, 0.002)], format="csr")
    passes = set()
    for rows in X, X[::-1]:
        source = da.from_array(rows, (300, -1), asarray=False)
        model = eigenpca.fit(source, 1, solver="covariance")
        assert_contract(model, X.toarray(), 1)
        passes.add(model.report.passes)
    assert len(passes) == 1


@pytest.mark.parametrize("layout", ["csr", "csc"])
@pytest.mark.parametrize("shape", [(1500, 600), (600, 1500), (100, 2000)], ids=str)
def test_backed_sparse_cells(tmp_path, monkeypatch, shape, layout):
    monkeypatch.setattr(files, "CHUNK_BYTES", 2**14)
    X = counts(*shape)
    anndata.AnnData(X.asformat(layout)).write_h5ad(tmp_path / "X.h5ad")
    cells = anndata.read_h5ad(tmp_path / "X.h5ad", backed="r")
    assert_contract(eigenpca.fit(cells, 5), X, 5)
    assert_contract(eigenpca.fit(cells[::2, 3:], 5, scale=True), X[::2, 3:], 5, scale=True)
    cells.file.close()


def test_a_file_is_never_held_whole(tmp_path, monkeypatch):
    monkeypatch.setattr(files, "CHUNK_BYTES", 2**19)
    X = with_spectrum(3000, 1500, np.geomspace(1, 1e-3, 20)).astype("f4")
    with h5py.File(tmp_path / "X.h5", "w") as file:
        source, seen = file.create_dataset("X", data=X), []
        tracemalloc.start()
        model = eigenpca.fit(source, 3, progress=lambda *pair: seen.append(pair))
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert_array_equal(eigenpca.fit(source, 3).components, model.components)
    assert peak < X.nbytes / 4
    assert model.report.attempts[0].method == "Lanczos on the rows"
    assert seen == sorted(seen)
    assert seen[-1] == (model.report.passes * len(X),) * 2
    assert_allclose(model.singular_values, eigenpca.fit(X, 3).singular_values, rtol=2e-5)


@pytest.mark.parametrize("is_sparse", [False, True])
@pytest.mark.parametrize("chunks", [(25, -1), (-1, 300), ((0, 59, 1), (1, 0, 1099))], ids=str)
def test_every_route_as_dask_tasks(chunks, is_sparse):
    X = counts(60, 1100, 0.2, "f8").toarray()
    source = da.from_array(X, chunks)
    if is_sparse:
        source = source.map_blocks(scipy.sparse.csr_array, meta=X[:0])
    for solver in SOLVERS:
        assert_contract(eigenpca.fit(source, 4, solver=solver), X, 4)
    weights = da.arange(60) % 3
    assert_contract(eigenpca.fit(source, weights=weights), X, weights=weights.compute())


@pytest.mark.parametrize("chunks", [(300, -1), (-1, 400)], ids=str)
def test_long_sparse_chunks_with_columns_that_are_mostly_stored(chunks):
    rng = np.random.default_rng(0)
    X = counts(1200 if chunks[0] > 0 else 300, 1100, 0.01, "f8").toarray()
    X[:, 3], X[:, 4], X[:, 5] = rng.random(len(X)) < 0.7, rng.normal(size=len(X)), 9 + X[:, 5]
    X[0, 3] = 1
    source = da.from_array(X, chunks).map_blocks(scipy.sparse.csr_array)
    for given in source, scipy.sparse.csr_array(X):
        assert_contract(eigenpca.fit(given, 3), X, 3)


def test_a_worker_is_killed_between_passes(monkeypatch):
    monkeypatch.setattr(dask_passes, "needs_normal_matrix", lambda *_: False)
    X = counts(600, 1500)
    source = da.from_array(X.toarray(), (100, -1)).map_blocks(scipy.sparse.csr_array)
    cluster = LocalCluster(
        n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
    )
    with cluster, Client(cluster) as client:
        workers, killed = sorted(client.run(os.getpid).values()), []

        def kill(done, total):
            if done == total == 2 * X.shape[0] and not killed:
                killed.append(psutil.Process(workers[0]).kill())

        model = eigenpca.fit(source, 3, progress=kill)
    assert killed
    assert model.report.solver == "krylov"
    assert_contract(model, X, 3)
