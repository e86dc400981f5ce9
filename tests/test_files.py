"""Memory maps, iterators, and arrays that are read by slicing."""

import weakref

import child
import eigenpca
import h5py
import numpy as np
import pandas as pd
import pytest
import scipy.sparse
import zarr
from eigenpca._inputs import sliced
from eigenpca._passes import files
from reference import assert_contract

X = np.random.default_rng(0).standard_normal((5000, 12)) * np.arange(1, 13) + 1000
WEIGHTS = np.random.default_rng(1).integers(3, size=len(X))


@pytest.fixture(params=["memory map", "h5py", "h5py in chunks", "zarr"])
def stored(request, tmp_path):
    """A function that puts an array in a file of each kind."""
    with h5py.File(tmp_path / "arrays.h5", "w") as file:

        def store(array, name="X"):
            chunks = (min(700, len(array)), *(min(5, size) for size in array.shape[1:]))
            if request.param == "memory map":
                np.save(tmp_path / name, array)
                return np.load(tmp_path / f"{name}.npy", mmap_mode="r+")
            if request.param == "zarr":
                chunks = (700, 200)[: array.ndim]
                return zarr.array(array, store=str(tmp_path / name), chunks=chunks)
            chunked = request.param == "h5py in chunks"
            return file.create_dataset(name, data=array, chunks=chunks if chunked else None)

        yield store


@pytest.fixture(autouse=True)
def small_slices(monkeypatch):
    """So that small arrays take several."""
    monkeypatch.setattr(sliced, "_SLICE_CELLS", 2**14)
    monkeypatch.setattr(sliced, "_EFFICIENT_ROWS", 8)
    monkeypatch.setattr(files, "CHUNK_BYTES", 2**14)


class Sliced:
    """The least that an array read by slicing offers. It records the rows asked for."""

    def __init__(self, array, chunks=None):
        self.array, self.shape, self.chunks, self.reads = array, array.shape, chunks, []

    def __getitem__(self, rows):
        self.reads.append((rows.start, rows.stop))
        return self.array[rows]


@pytest.mark.parametrize("dtype", ["f8", "f4", "f2", ">i4", "u2"])
def test_fit_from_a_file(stored, dtype):
    rows = X.astype(dtype)
    assert_contract(eigenpca.fit(stored(rows)), rows)


def test_a_dataset_that_changes_its_slices_is_fitted_as_it_gives_them(tmp_path):
    class Logarithms(h5py.Dataset):
        def __getitem__(self, rows):
            return np.log(super().__getitem__(rows))

    with h5py.File(tmp_path / "rows.h5", "w") as file:
        assert_contract(eigenpca.fit(Logarithms(file.create_dataset("X", data=X).id)), np.log(X))


@pytest.mark.parametrize("chunks", [None, (100, 12)])
def test_cells_that_were_never_written_are_zeros(chunks, tmp_path):
    with h5py.File(tmp_path / "blank.h5", "w") as file:
        blank = file.create_dataset("X", X.shape, X.dtype, chunks=chunks, fill_time="never")
        eigenpca.fit(file.create_dataset("other", data=X))  # leaves its cells in the freed memory
        assert eigenpca.fit(blank, 2).total_variance == 0


@pytest.mark.parametrize("wide", [False, True], ids=["tall", "wide"])
def test_options(stored, wide):
    rows = X[:3000].reshape(30, -1) if wide else X
    source, weights = stored(rows), WEIGHTS[: len(rows)]
    for options in ({"n_components": 3, "center": False}, {"variance": 0.8, "scale": True}):
        model = eigenpca.fit(source, weights=weights, **options)
        assert_contract(model, rows, weights=weights, **options)
    assert_contract(eigenpca.fit(source, weights=stored(weights, "w")), rows, weights=weights)


def test_a_file_is_read_again_if_a_limited_stream_is_not_enough(stored):
    rows = np.eye(8)[np.arange(3000) % 8] + 1e6 * (np.arange(8) > 0)
    options = {"scale": True, "center": False}
    assert_contract(eigenpca.fit(stored(rows), 3, **options), rows, 3, **options)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_project_and_recover_between_files(stored, dtype):
    model, rows = eigenpca.fit(X, 4), X.astype(dtype)
    expected = model.project(rows)
    source, scores = stored(rows), stored(np.zeros_like(expected), "Z")
    restored = stored(np.zeros_like(rows), "restored")
    assert model.project(source, out=scores) is scores
    assert model.recover(scores, out=restored) is restored
    np.testing.assert_array_equal(scores[:], expected)
    np.testing.assert_array_equal(restored[:], model.recover(expected))
    np.testing.assert_array_equal(model.project(source), expected, strict=True)


@pytest.mark.parametrize(
    "kind", [np.asarray, np.ndarray.tolist, pd.DataFrame, scipy.sparse.coo_matrix]
)
def test_project_from_memory_to_a_file(stored, kind):
    model, scores = eigenpca.fit(X, 4), stored(np.zeros((2000, 4)))
    model.project(kind(X[:2000]), out=scores)
    np.testing.assert_allclose(scores[:], model.project(X[:2000]), atol=1e-9)


def test_a_bad_out_is_refused_before_it_is_written(stored):
    model, source = eigenpca.fit(X, 4), stored(X)
    for name, zeros in {"short": np.zeros((4999, 4)), "whole": np.zeros((5000, 4), int)}.items():
        out = stored(zeros, name)
        with pytest.raises(ValueError, match=r"\bout\b"):
            model.project(source, out=out)
        assert not out[:].any()


def test_scores_beyond_float32_are_refused(stored):
    with pytest.raises(ValueError, match="beyond the range of float32"):
        eigenpca.fit(X, 4).project(stored(1e60 * X), out=stored(np.zeros((5000, 4), "f4"), "Z"))


def test_a_read_only_map_is_no_out(tmp_path):
    np.save(tmp_path / "Z.npy", np.zeros((5000, 4)))
    with pytest.raises(ValueError, match="read-only"):
        eigenpca.fit(X, 4).project(X, out=np.load(tmp_path / "Z.npy", mmap_mode="r"))


def test_a_bad_cell_is_named_by_its_row_in_the_file(stored):
    rows = X.copy()
    rows[4321, 7] = np.nan
    source = stored(rows)
    for use in (eigenpca.fit, eigenpca.fit(X).project):
        with pytest.raises(ValueError, match=r"^X\[4321, 7\] is NaN"):
            use(source)


@pytest.mark.parametrize("chunks", [None, (300, 5)])
def test_each_row_is_read_once_and_in_whole_chunks(chunks):
    source = Sliced(X, chunks)
    assert_contract(eigenpca.fit(source, 3), X, 3)
    starts, ends = zip(*source.reads, strict=True)
    assert [0, *ends] == [*starts, len(X)]
    assert all(start % (chunks or [1])[0] == 0 for start in starts)
    assert len(starts) > 1


def test_files_that_cannot_be_fitted(tmp_path):
    with h5py.File(tmp_path / "arrays.h5", "w") as file:
        for name, shape, dtype, complaint in [
            ("no rows", (0, 3), "f8", "no rows"),
            ("no columns", (3, 0), "f8", "no columns"),
            ("text", (4, 3), "S2", "text"),
            ("wide text", (3, 4), "S2", "text"),
            # Reading either of these whole would be a MemoryError.
            ("images", (10**9, 100, 100), "u1", "2 dimensions"),
            ("vector", (10**13,), "u1", "2 dimensions"),
        ]:
            with pytest.raises((TypeError, ValueError), match=complaint):
                eigenpca.fit(file.create_dataset(name, shape, dtype))


def test_too_many_components_are_refused_before_a_file_is_read_through():
    for rows in (X, X.reshape(40, -1)):
        source = Sliced(rows)
        with pytest.raises(ValueError, match="n_components=41"):
            eigenpca.fit(source, 41)
        assert len(source.reads) <= 1


def batches(rows=X):
    yield from np.split(rows, [0, 1, 40, 40, 3000])


class Loader:
    def __iter__(self):
        return batches()


@pytest.mark.parametrize(
    "source",
    [batches, Loader, lambda: iter(X), lambda: map(np.ndarray.tolist, batches())],
    ids=["generator", "iterable", "single rows", "lists"],
)
def test_iterators(source):
    assert_contract(eigenpca.fit(source()), X)
    options = {"scale": True, "whiten": True, "weights": WEIGHTS}
    assert_contract(eigenpca.fit(source(), 3, **options), X, 3, **options)
    assert_contract(eigenpca.fit(source(), variance=0.9), X, variance=0.9)


def test_a_csv_file_in_chunks(tmp_path):
    names = tuple("abcdefghijkl")
    pd.DataFrame(X.round(), columns=names).to_csv(tmp_path / "X.csv", index=False)
    with pd.read_csv(tmp_path / "X.csv", chunksize=1500) as chunks:
        model = eigenpca.fit(chunks, 3)
    assert model.feature_names == names
    assert_contract(model, X.round(), 3)


def test_batches_are_let_go():
    given = []

    def source():
        for batch in map(np.copy, np.split(X, 10)):
            assert sum(earlier() is not None for earlier in given) <= 1
            given.append(weakref.ref(batch))
            yield batch

    assert eigenpca.fit(source()).n_samples == len(X)


def test_bad_options_are_refused_before_an_iterator_is_used_up():
    for options in ({"n_components": 0}, {"variance": 2}, {"ddof": -1}, {"solver": "magic"}):
        source = iter([X])
        with pytest.raises(ValueError, match=next(iter(options))):
            eigenpca.fit(source, **options)
        assert next(source) is X


def test_faults_in_an_iterator():
    rows = X.copy()
    rows[4321, 7] = np.inf
    for source, weights, complaint in [
        (iter([]), None, "no rows"),
        (iter([X, X[:, :5]]), None, "5 columns"),
        (batches(rows), None, r"^X\[4321, 7\] is inf"),
        (batches(), WEIGHTS[:-1], "weights"),
        (batches(), np.r_[WEIGHTS, 1], "weights"),
        (batches(), np.where(np.arange(len(X)) == 4321, -1, 1), r"weights\[4321\]"),
    ]:
        with pytest.raises(ValueError, match=complaint):
            eigenpca.fit(source, weights=weights)
    with pytest.raises(ZeroDivisionError):
        eigenpca.fit(X * (1 / size) for size in (1, 0))


@child.linux_only
@pytest.mark.parametrize("kind", ["memory map", "h5py", "wide h5py", "zarr", "iterator"])
def test_nothing_is_loaded_whole(kind, tmp_path):
    """The input has 400 MB. The limit counts the heap, but not the pages of a mapped file."""
    child.run(
        """
        import resource, sys
        import eigenpca, numpy as np
        kind, path = sys.argv[1:]
        shape = (250, 200_000) if kind == "wide h5py" else (1_000_000, 50)
        if kind == "memory map":
            X = np.lib.format.open_memmap(path, "w+", np.float64, shape)
        elif kind == "zarr":
            import zarr
            X = zarr.create(shape, store=str(path), dtype="f8", chunks=(20_000, 50))
        elif kind != "iterator":
            import h5py
            X = h5py.File(path, "w").create_dataset("X", shape, "f8", chunks=True)
        if kind == "iterator":
            X = (np.eye(1000, 50) * (turn == 0) for turn in range(1000))
        else:
            X[:50, :50] = np.eye(50)
        resource.setrlimit(resource.RLIMIT_DATA, (status("VmData") + 250 * 10**6,) * 2)
        model = eigenpca.fit(X, 2, threads=1)
        np.testing.assert_allclose(model.singular_values, 1, 1e-9)
        if kind != "iterator":
            assert model.project(X, threads=1).shape == (shape[0], 2)
        """,
        kind,
        tmp_path / "X",
    )
