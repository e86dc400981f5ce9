"""Arrays that are read by slicing, a few megabytes at a time."""

import math
import sys
from collections.abc import Iterator
from itertools import accumulate, pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

_SLICE_CELLS = 2**20
_EFFICIENT_ROWS = 2048
_MOST_CELLS = 2**23


class Selection:
    """Some rows and columns of a matrix that is read by slicing, and itself read so."""

    def __init__(self, whole: Any, rows: NDArray[np.intp], columns: NDArray[np.intp]) -> None:
        self.whole, self.rows, self.columns = whole, rows, columns
        self.shape = (len(rows), len(columns))
        self.dtype = whole.dtype
        self.format: str | None = getattr(whole, "format", None)

    def __getitem__(self, rows: slice) -> Any:
        wanted, places = np.unique(self.rows[rows], return_inverse=True)
        if self.format == "csc":
            columns, order = np.unique(self.columns, return_inverse=True)
            return self.whole[:, columns][:, order][self.rows[rows]]
        # The rows that were not selected, and the columns, are read only a slice at a time.
        parts = []
        for span in row_slices(self.whole):
            inside = wanted[slice(*wanted.searchsorted((span.start, span.stop)))]
            if len(inside):
                block = self.whole[int(inside[0]) : int(inside[-1]) + 1]
                parts.append(block[inside - inside[0]][:, self.columns])
        if not parts:
            return np.empty((0, self.shape[1]), self.dtype)
        if not is_sparse(self):
            return np.concatenate(parts)[places]
        import scipy.sparse

        return scipy.sparse.vstack(parts, format="csr")[places]


def is_sparse(X: Any) -> bool:
    """As AnnData's matrices in a file are, whose slices are SciPy's."""
    return getattr(X, "format", None) in ("csr", "csc")


def is_by_column(X: Any) -> bool:
    """Then any slice of rows costs as much time and memory as the whole."""
    return getattr(X, "format", None) == "csc"


def columns(X: Any, span: slice) -> Any:
    if isinstance(X, Selection):
        return Selection(X.whole, X.rows, X.columns[span])[:]
    return X[:, span]


def rows(X: Any, span: slice) -> Any:
    """h5py clears an array before it reads into it, which only cells never written need.

    A subclass or a wrapper may change the cells as it slices them, so it is sliced.
    """
    is_dataset = type(X) is getattr(sys.modules.get("h5py"), "Dataset", None)
    if not (is_dataset and X.chunks is None and X.id.get_storage_size() >= X.nbytes):
        return X[span]
    cells = np.empty((span.stop - span.start, X.shape[1]), X.dtype)
    X.read_direct(cells, span)
    return cells


def entry_counts(X: Any) -> NDArray[Any]:
    """Of each row of a sparse matrix, or each column of one that is by column; perhaps too many."""
    if isinstance(X, Selection):
        return entry_counts(X.whole)[X.columns if is_by_column(X) else X.rows]
    return np.diff(np.asarray(X.group["indptr"][:]))


def declared_type(X: Any) -> np.dtype[Any]:
    """netCDF's cells may be of another once they are decoded."""
    return np.dtype(getattr(X, "dtype", np.float64))


def chunk_shape(X: Any) -> tuple[int, int] | None:
    """As h5py, Zarr, netCDF4 and xarray tell it, if the file is chunked."""
    shape = getattr(X, "chunks", None) or getattr(X, "encoding", {}).get("preferred_chunks")
    if isinstance(shape, dict):
        shape = [shape.get(name) for name in X.dims]
    elif hasattr(type(X), "chunking"):
        shape = X.chunking()
    if not isinstance(shape, (tuple, list)) or [type(size) for size in shape] != [int, int]:
        return None
    return shape[0], shape[1]


def is_plain(X: Any) -> bool:
    """Whether it is known to be stored without compression, and so is cheap to read again."""
    if isinstance(X, Selection):
        return False
    if is_sparse(X):
        return is_plain(X.group["data"])
    if hasattr(type(X), "chunking"):
        return chunk_shape(X) is None
    return getattr(X, "compression", True) is None or getattr(X, "encoding", {}).get(
        "contiguous", False
    )


def check_count(n_components: int | None, shape: tuple[int, int]) -> None:
    """Refuses too many components before any rows are read. An unknown size is NaN."""
    for size, what in zip(shape, ("rows", "columns"), strict=True):
        if n_components is not None and n_components > size > 0:
            raise ValueError(f"n_components={n_components} is more than the {size} {what}")


def row_slices(X: Any, result_columns: int = 1) -> Iterator[slice]:
    """Whole chunks of the file where that can be, so that none is decompressed twice."""
    n, d = X.shape[0], max(1, math.prod(X.shape[1:-1]) * max(X.shape[-1], result_columns))
    most = max(1, _MOST_CELLS // d)
    rows = min(max(_SLICE_CELLS // d, _EFFICIENT_ROWS), most)
    chunk = (getattr(X, "chunks", None) or (1,))[0]
    if isinstance(chunk, tuple):  # Dask's, each of which is computed whole
        return (slice(*ends) for ends in pairwise(accumulate(chunk, initial=0)))
    if isinstance(chunk, int) and 0 < chunk <= most:
        rows = max(1, rows // chunk) * chunk
    return (slice(first, min(first + rows, n)) for first in range(0, max(n, 1), rows))
