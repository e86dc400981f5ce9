"""Arrays that are read by slicing, a few megabytes at a time."""

import math
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import accumulate, pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import arrays

_SLICE_CELLS = 2**20
# Fewer rows than this wait in the accumulator's buffer, which costs a copy.
_EFFICIENT_ROWS = 2048
_MOST_CELLS = 2**23


class Selection:
    """Some rows and columns of a matrix that is read by slicing, and itself read so."""

    def __init__(self, whole: Any, rows: NDArray[np.intp], columns: NDArray[np.intp]) -> None:
        self._whole, self._rows, self._columns = whole, rows, columns
        self.shape = (len(rows), len(columns))
        self.dtype = whole.dtype
        self.format: str | None = getattr(whole, "format", None)

    def __getitem__(self, rows: slice) -> Any:
        wanted, places = np.unique(self._rows[rows], return_inverse=True)
        if self.format == "csc":
            columns, order = np.unique(self._columns, return_inverse=True)
            return self._whole[:, columns][:, order][self._rows[rows]]
        # The rows that were not selected, and the columns, are read only a slice at a time.
        parts = []
        for span in row_slices(self._whole):
            inside = wanted[slice(*wanted.searchsorted((span.start, span.stop)))]
            if len(inside):
                block = self._whole[int(inside[0]) : int(inside[-1]) + 1]
                parts.append(block[inside - inside[0]][:, self._columns])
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


@contextmanager
def spooled(X: Any) -> Iterator[NDArray[Any]]:
    """X as a memory map of a nameless temporary file."""
    with tempfile.TemporaryFile() as file:
        for rows in row_slices(X):
            block = np.ascontiguousarray(arrays.numbers("X", X[rows]))
            file.write(block.data)
        file.flush()
        yield np.memmap(file, block.dtype, "r", shape=tuple(X.shape))
