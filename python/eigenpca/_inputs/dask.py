"""Dask arrays and frames as bands of rows, and lazy maps over those."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import dask.array
import numpy as np
from dask.base import compute
from dask.core import flatten
from dask.delayed import Delayed, delayed
from dask.highlevelgraph import HighLevelGraph

from . import arrays, cells, sparse
from .batches import rows_from
from .kinds import Kind, classify

RowFunction = Callable[[Any], Any]


def map_array(X: Any, function: RowFunction, n_columns: int) -> Any:
    """The lazy array of function(rows), for rows of `n_columns` along the last axis."""
    if X.ndim == 1:
        return map_array(X[None], function, n_columns)[0]
    sample = function(np.empty((0, n_columns), X.dtype))
    # Only the first axis has its chunks' starts, so a cell in more axes is named within its chunk.
    mapping = _Mapping(function, band_starts(X.chunks[0]) if X.ndim == 2 else None)
    leading = [f"i{axis}" for axis in range(X.ndim - 1)]
    added = dict(zip("k", sample.shape[1:], strict=False))
    return dask.array.blockwise(
        _map_band, (*leading, *added), X, (*leading, "j"),
        dask.array.arange(X.numblocks[0], chunks=1), ("i0",),
        # As a task of its own, the model goes to each worker once, and not with every chunk.
        mapping=mapping if _is_planned(X) else delayed(mapping, traverse=False),
        new_axes=added, align_arrays=False, adjust_chunks={"i0": X.chunks[0]}, token="eigenpca",
        meta=np.empty((0,) * (len(leading) + len(added)), sample.dtype),
    )  # fmt: skip


def map_frame(X: Any, function: RowFunction) -> Any:
    """A lazy frame or array, as `function` gives for a partition."""
    frame = _as_frame(X)
    return frame.map_partitions(
        _map_partition, _Mapping(function), meta=function(frame._meta), enforce_metadata=False
    )


def bands(X: Any) -> list[list[Any]]:
    """The delayed chunks of each band of a matrix's rows; a frame's partition is a band."""
    if classify(X) is Kind.DASK_FRAME:
        return [[partition] for partition in _as_frame(X).to_delayed()]
    found: list[list[Any]] = _delayed_chunks(X).tolist()
    return found


def band_lengths(X: Any, *, needed: bool = False) -> tuple[Any, ...]:
    """NaN where one is not known, unless they are needed: then X is computed to find them."""
    if classify(X) is Kind.DASK_FRAME:
        return tuple(X.map_partitions(len).compute()) if needed else (np.nan,) * X.npartitions
    if needed and np.isnan(X.shape[0]):
        X = X.copy().compute_chunk_sizes()
    return tuple(X.chunks[0])


def band_starts(lengths: tuple[Any, ...]) -> list[int | None]:
    """The first row of each band, where that is known."""
    return [None if np.isnan(start) else int(start) for start in np.cumsum((0, *lengths[:-1]))]


def computed(X: Any) -> Any:
    """An array in memory, which is sparse if any chunk is."""
    if X.ndim != 2 or classify(X._meta) is not Kind.SPARSE:
        return X.compute()
    (chunks,) = compute(bands(X))
    return stacked([_as_sparse(joined(band)) for band in chunks])


def computed_bands(X: Any) -> Iterator[Any]:
    """One at a time, in order."""
    return (joined(compute(*band)) for band in bands(X))


def weight_chunks(weights: Any, lengths: tuple[int, ...]) -> list[Any]:
    if weights is None:
        return [None] * len(lengths)
    if classify(weights) is not Kind.DASK:
        weights = arrays.vector("weights", weights)
    elif np.isnan(weights.shape[0]):
        weights = weights.copy().compute_chunk_sizes()
    if weights.shape != (sum(lengths),):
        raise ValueError(
            f"weights must have one entry for each of the {sum(lengths)} rows, "
            f"but their shape is {weights.shape}"
        )
    if isinstance(weights, np.ndarray):
        return np.split(weights, np.cumsum(lengths[:-1], dtype=int))
    return list(_delayed_chunks(weights.rechunk((lengths,))))


def joined(chunks: Sequence[Any]) -> Any:
    """The chunks of one band of rows, side by side."""
    if len(chunks) == 1:
        return chunks[0]
    if any(classify(chunk) is Kind.SPARSE for chunk in chunks):
        import scipy.sparse

        return scipy.sparse.hstack(list(map(_as_sparse, chunks)), format="csr")
    if any(arrays.mask_of(chunk) is not None for chunk in chunks):
        return np.ma.concatenate(chunks, axis=-1)
    return cells.joined([arrays.exact("X", chunk) for chunk in chunks], -1)


def stacked(chunks: Sequence[Any]) -> Any:
    """The chunks of one band of columns, one above another. A masked cell becomes NaN."""
    if len(chunks) == 1:
        return chunks[0]
    if any(classify(chunk) is Kind.SPARSE for chunk in chunks):
        import scipy.sparse

        return scipy.sparse.vstack(list(map(_as_sparse, chunks)), format="csr")
    return cells.joined([arrays.matrix("X", arrays.with_gaps("X", chunk)) for chunk in chunks], 0)


def _as_frame(X: Any) -> Any:
    """A series' partition could be taken for one row."""
    return X.to_frame() if X.ndim == 1 else X


def _as_sparse(chunk: Any) -> Any:
    import scipy.sparse

    if classify(chunk) is Kind.SPARSE:
        return sparse.as_csr("X", chunk)
    return scipy.sparse.csr_array(arrays.numbers("X", chunk))


def _is_planned(X: Any) -> bool:
    """Under `array.query-planning`, arrays neither give nor take delayed values."""
    return not hasattr(X, "to_delayed")


def _delayed_chunks(X: Any) -> Any:
    if not _is_planned(X):
        return X.to_delayed()
    lowered = X.optimize().rechunk(X.chunks)
    name = next(flatten(lowered.__dask_keys__()))[0]
    graph = HighLevelGraph.from_collections(name, dict(lowered.__dask_graph__()))
    chunks = np.empty(X.numblocks, object)
    for index in np.ndindex(chunks.shape):
        chunks[index] = Delayed((name, *index), graph, layer=name)
    return chunks


class _Mapping:
    """No tuple or data class, which Dask would search for tasks."""

    def __init__(self, function: RowFunction, starts: list[int | None] | None = None) -> None:
        self.function, self.starts = function, starts


def _map_band(chunks: list[Any], band: Any, mapping: _Mapping) -> Any:
    start = None if mapping.starts is None else mapping.starts[band[0]]
    with rows_from(start, f"row chunk {band[0]}"):
        return mapping.function(joined(chunks))


def _map_partition(frame: Any, mapping: _Mapping, partition_info: Any = None) -> Any:
    with rows_from(None, f"partition {partition_info['number']}"):
        return mapping.function(frame)
