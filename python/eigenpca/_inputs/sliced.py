"""Arrays that are read by slicing, a few megabytes at a time."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import arrays

_SLICE_CELLS = 2**20
# Fewer rows than this wait in the accumulator's buffer, which costs a copy.
_EFFICIENT_ROWS = 2048
_MOST_CELLS = 2**23


def check_count(n_components: int | None, shape: tuple[int, int]) -> None:
    """Refuses too many components before any rows are read. An unknown size is NaN."""
    for size, what in zip(shape, ("rows", "columns"), strict=True):
        if n_components is not None and n_components > size > 0:
            raise ValueError(f"n_components={n_components} is more than the {size} {what}")


def row_slices(X: Any, result_columns: int = 1) -> Iterator[slice]:
    """Whole chunks of the file where that can be, so that none is decompressed twice."""
    n, d = X.shape[0], max(X.shape[1], result_columns)
    most = max(1, _MOST_CELLS // d)
    rows = min(max(_SLICE_CELLS // d, _EFFICIENT_ROWS), most)
    chunk = (getattr(X, "chunks", None) or (1,))[0]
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
