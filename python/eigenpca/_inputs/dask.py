"""Dask arrays as bands of rows, and lazy maps over those."""

from collections.abc import Callable, Sequence
from typing import Any

import dask.array
import numpy as np
from dask.delayed import delayed

from . import arrays, sparse
from .batches import rows_from
from .kinds import Kind, classify


def map_rows(X: Any, name: str, columns: tuple[int, int], function: Callable[[Any], Any]) -> Any:
    """The lazy array of function(rows), which turns columns[0] columns into columns[1]."""
    arrays.check_dimensions(name, X.shape, one_row=True)
    if X.ndim == 1:
        return map_rows(X[None], name, columns, function)[0]
    if X.shape[1] != columns[0] and not np.isnan(X.shape[1]):
        raise ValueError(f"{name} has {X.shape[1]} columns, but the model takes {columns[0]}")
    dtype = function(np.empty((0, columns[0]), X.dtype)).dtype
    # As a task of its own, the model goes to each worker once, and not with every chunk.
    mapping = delayed((function, band_starts(X)), traverse=False)
    return dask.array.blockwise(
        _map_band, "ik", X, "ij", dask.array.arange(X.numblocks[0], chunks=1), "i",
        mapping=mapping, new_axes={"k": columns[1]}, align_arrays=False,
        adjust_chunks={"i": X.chunks[0]}, meta=np.empty((0, 0), dtype), token="eigenpca",
    )  # fmt: skip


def band_starts(X: Any) -> list[int | None]:
    """The first row of each band of chunks, where that is known."""
    return [None if np.isnan(start) else int(start) for start in np.cumsum((0, *X.chunks[0][:-1]))]


def weight_chunks(weights: Any, lengths: tuple[int, ...]) -> list[Any]:
    if weights is None:
        return [None] * len(lengths)
    if classify(weights) is not Kind.DASK:
        weights = dask.array.from_array(arrays.vector("weights", weights), name=False)
    elif np.isnan(weights.shape[0]):
        weights = weights.copy().compute_chunk_sizes()
    if weights.shape != (sum(lengths),):
        raise ValueError(
            f"weights must have one entry for each of the {sum(lengths)} rows, "
            f"but their shape is {weights.shape}"
        )
    return list(weights.rechunk((lengths,)).to_delayed())


def joined(chunks: Sequence[Any]) -> Any:
    """The chunks of one band of rows, side by side."""
    if len(chunks) == 1:
        return chunks[0]
    if any(classify(chunk) is Kind.SPARSE for chunk in chunks):
        import scipy.sparse

        parts = [
            sparse.as_csr("X", chunk)
            if classify(chunk) is Kind.SPARSE
            else scipy.sparse.csr_array(arrays.numbers("X", chunk))
            for chunk in chunks
        ]
        return scipy.sparse.hstack(parts, format="csr")
    return np.hstack([arrays.numbers("X", chunk) for chunk in chunks])


def _map_band(
    chunks: list[Any], band: Any, mapping: tuple[Callable[[Any], Any], list[int | None]]
) -> Any:
    function, starts = mapping
    with rows_from(starts[band[0]], f"row chunk {band[0]}"):
        return function(joined(chunks))
