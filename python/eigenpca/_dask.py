"""Dask arrays: an accumulator for each group of chunks, merged in a tree; and lazy maps."""

from collections.abc import Callable, Sequence
from typing import Any

import dask.array
import numpy as np
from dask.base import compute, get_scheduler
from dask.callbacks import Callback as LocalCallback
from dask.delayed import delayed
from dask.sizeof import sizeof

from . import _arrays, _input, _sliced, _sparse
from ._accumulator import Accumulator
from ._progress import Callback

# A task holds a group's chunks at once, so groups are small. They are formed only once there are
# enough of them to keep a cluster busy.
_MOST_IN_GROUP = 4
_LEAST_GROUPS = 16
_MERGED_AT_ONCE = 4


def accumulate(
    X: Any, weights: Any, limit: int | None, threads: int, report: Callback | None
) -> Accumulator:
    """Tasks change none of their arguments, so any of them can be run again if a worker is lost."""
    _arrays.check_dimensions("X", X.shape)
    _arrays.numbers("X", np.empty(0, X.dtype))
    _sliced.check_count(limit, X.shape)
    if weights is not None and np.isnan(X.shape[0]):
        X = X.copy().compute_chunk_sizes()
    bands = X.to_delayed().tolist()
    counts = _weight_chunks(weights, X.chunks[0])
    starts = _starts(X)
    size = int(np.clip(len(bands) // _LEAST_GROUPS, 1, _MOST_IN_GROUP))
    groups = [slice(first, first + size) for first in range(0, len(bands), size)]
    leaves = [
        delayed(_add_group)(bands[group], counts[group], starts[group], group.start, limit, threads)
        for group in groups
    ]
    level = leaves
    while len(level) > 1:
        level = [
            delayed(_merge)(level[first : first + _MERGED_AT_ONCE], threads)
            for first in range(0, len(level), _MERGED_AT_ONCE)
        ]
    total = (
        level[0].compute() if report is None else _compute_reporting(level[0], leaves, X, report)
    )
    return _merge([total], None)


def map_rows(X: Any, name: str, columns: tuple[int, int], function: Callable[[Any], Any]) -> Any:
    """The lazy array of function(rows), which turns columns[0] columns into columns[1]."""
    _arrays.check_dimensions(name, X.shape, one_row=True)
    if X.ndim == 1:
        return map_rows(X[None], name, columns, function)[0]
    if X.shape[1] != columns[0] and not np.isnan(X.shape[1]):
        raise ValueError(f"{name} has {X.shape[1]} columns, but the model takes {columns[0]}")
    dtype = function(np.empty((0, columns[0]), X.dtype)).dtype
    # As a task of its own, the model goes to each worker once, and not with every chunk.
    mapping = delayed((function, _starts(X)), traverse=False)
    return dask.array.blockwise(
        _map_band, "ik", X, "ij", dask.array.arange(X.numblocks[0], chunks=1), "i",
        mapping=mapping, new_axes={"k": columns[1]}, align_arrays=False,
        adjust_chunks={"i": X.chunks[0]}, meta=np.empty((0, 0), dtype), token="eigenpca",
    )  # fmt: skip


def _starts(X: Any) -> list[int | None]:
    """The first row of each band of chunks, where that is known."""
    return [None if np.isnan(start) else int(start) for start in np.cumsum((0, *X.chunks[0][:-1]))]


def _weight_chunks(weights: Any, lengths: tuple[int, ...]) -> list[Any]:
    if weights is None:
        return [None] * len(lengths)
    if not _arrays.is_dask(weights):
        weights = dask.array.from_array(_arrays.vector("weights", weights), name=False)
    elif np.isnan(weights.shape[0]):
        weights = weights.copy().compute_chunk_sizes()
    if weights.shape != (sum(lengths),):
        raise ValueError(
            f"weights must have one entry for each of the {sum(lengths)} rows, "
            f"but their shape is {weights.shape}"
        )
    return list(weights.rechunk((lengths,)).to_delayed())


def _joined(chunks: Sequence[Any]) -> Any:
    """The chunks of one band of rows, side by side."""
    if len(chunks) == 1:
        return chunks[0]
    if any(hasattr(chunk, "tocsr") for chunk in chunks):
        import scipy.sparse

        parts = [
            _sparse.as_csr("X", chunk)
            if hasattr(chunk, "tocsr")
            else scipy.sparse.csr_array(_arrays.numbers("X", chunk))
            for chunk in chunks
        ]
        return scipy.sparse.hstack(parts, format="csr")
    return np.hstack([_arrays.numbers("X", chunk) for chunk in chunks])


def _bytes_held(total: Accumulator) -> int:
    """Lets a worker count its accumulators against its memory, and spill them."""
    d = total.n_features or 0
    return 8 * d * min(total.n_samples, 2 * d)


sizeof.register(Accumulator, _bytes_held)


def _add_group(
    bands: list[list[Any]],
    counts: list[Any],
    starts: list[int | None],
    first_band: int,
    limit: int | None,
    threads: int,
) -> Accumulator:
    total = Accumulator(limit, threads)
    for offset, (chunks, weights, start) in enumerate(zip(bands, counts, starts, strict=True)):
        with _input.rows_from(start, f"row chunk {first_band + offset}"):
            total.update(_joined(chunks), weights)
    return total


def _merge(parts: list[Accumulator], threads: int | None) -> Accumulator:
    total = Accumulator(threads=threads)
    for part in parts:
        total.merge(part)
    return total


def _map_band(
    chunks: list[Any], band: Any, mapping: tuple[Callable[[Any], Any], list[int | None]]
) -> Any:
    function, starts = mapping
    with _input.rows_from(starts[band[0]], f"row chunk {band[0]}"):
        return function(_joined(chunks))


def _compute_reporting(root: Any, leaves: list[Any], X: Any, report: Callback) -> Any:
    """A cluster tells of finished tasks through futures, and local schedulers through callbacks."""
    n_rows = None if np.isnan(X.shape[0]) else X.shape[0]
    sizes = [leaf.n_samples for leaf in leaves]
    done = 0

    def count(rows: int) -> None:
        nonlocal done
        done += rows
        report(done, n_rows)

    client = getattr(get_scheduler(), "__self__", None)
    if client is not None:
        from distributed import as_completed

        result, *futures = client.compute([root, *sizes])
        try:
            for future in as_completed(futures):
                count(future.result())
            return result.result()
        finally:
            # After Ctrl-C, the traceback would keep the futures alive and the cluster at work.
            client.cancel([result, *futures])
    keys = {size.key for size in sizes}
    with LocalCallback(posttask=lambda key, rows, *_: count(rows) if key in keys else None):
        return compute(root, *sizes)[0]
