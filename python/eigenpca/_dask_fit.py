"""Fitting a Dask array: an accumulator for each group of chunks, merged in a tree."""

from typing import Any

import numpy as np
from dask.base import compute, get_scheduler
from dask.callbacks import Callback as LocalCallback
from dask.delayed import delayed
from dask.sizeof import sizeof

from ._accumulator import Accumulator
from ._inputs import arrays, sliced
from ._inputs.batches import rows_from
from ._inputs.dask import band_starts, joined, weight_chunks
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
    arrays.check_dimensions("X", X.shape)
    arrays.numbers("X", np.empty(0, X.dtype))
    sliced.check_count(limit, X.shape)
    if weights is not None and np.isnan(X.shape[0]):
        X = X.copy().compute_chunk_sizes()
    bands = X.to_delayed().tolist()
    counts = weight_chunks(weights, X.chunks[0])
    starts = band_starts(X)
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
        with rows_from(start, f"row chunk {first_band + offset}"):
            total.update(joined(chunks), weights)
    return total


def _merge(parts: list[Accumulator], threads: int | None) -> Accumulator:
    total = Accumulator(threads=threads)
    for part in parts:
        total.merge(part)
    return total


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
