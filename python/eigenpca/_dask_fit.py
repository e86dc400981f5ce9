"""Fitting a Dask array or frame: an accumulator for each group of chunks, merged in a tree."""

from typing import Any

import numpy as np
from dask.base import compute, get_scheduler
from dask.callbacks import Callback as LocalCallback
from dask.delayed import delayed
from dask.sizeof import sizeof

from ._accumulator import Accumulator
from ._inputs import Kind, arrays, classify, sliced
from ._inputs.batches import rows_from
from ._inputs.dask import band_lengths, band_starts, bands, joined, weight_chunks
from ._inputs.labels import ColumnLabels
from ._progress import Callback

# A task holds a group's chunks at once, so groups are small. They are formed only once there are
# enough of them to keep a cluster busy.
_MOST_IN_GROUP = 4
_LEAST_GROUPS = 16
_MERGED_AT_ONCE = 4


def accumulate(
    X: Any,
    labels: ColumnLabels | None,
    weights: Any,
    limit: int | None,
    threads: int,
    report: Callback | None,
) -> Accumulator:
    """Tasks change none of their arguments, so any of them can be run again if a worker is lost."""
    if classify(X) is Kind.DASK:
        arrays.numbers("X", np.empty(0, X.dtype))
        sliced.check_count(limit, X.shape)
    lengths = band_lengths(X, needed=weights is not None)
    chunks, counts, starts = bands(X), weight_chunks(weights, lengths), band_starts(lengths)
    size = int(np.clip(len(chunks) // _LEAST_GROUPS, 1, _MOST_IN_GROUP))
    groups = [slice(first, first + size) for first in range(0, len(chunks), size)]
    # As a task of its own, or Dask would search every label for tasks, once for each group.
    settings = delayed((labels, limit, threads), traverse=False)
    leaves = [
        delayed(_add_group)(chunks[group], counts[group], starts[group], group.start, settings)
        for group in groups
    ]
    level = leaves
    while len(level) > 1:
        level = [
            delayed(_merge)(level[first : first + _MERGED_AT_ONCE], threads)
            for first in range(0, len(level), _MERGED_AT_ONCE)
        ]
    if report is None:
        total = level[0].compute()
    else:
        total = _compute_reporting(level[0], leaves, sum(lengths), report)
    return _merge([total], None)


def _bytes_held(total: Accumulator) -> int:
    """Lets a worker count its accumulators against its memory, and spill them."""
    d = total.n_features or 0
    return 8 * d * min(total.n_samples, 2 * d)


sizeof.register(Accumulator, _bytes_held)


def _add_group(
    group: list[list[Any]],
    counts: list[Any],
    starts: list[int | None],
    first_band: int,
    settings: tuple[ColumnLabels | None, int | None, int],
) -> Accumulator:
    labels, limit, threads = settings
    total = Accumulator(limit, threads)
    for offset, (chunks, weights, start) in enumerate(zip(group, counts, starts, strict=True)):
        with rows_from(start, f"row chunk {first_band + offset}"):
            total.update(total._read(joined(chunks)).with_labels(labels), weights)
    return total


def _merge(parts: list[Accumulator], threads: int | None) -> Accumulator:
    total = Accumulator(threads=threads)
    for part in parts:
        total.merge(part)
    return total


def _compute_reporting(root: Any, leaves: list[Any], length: Any, report: Callback) -> Any:
    """A cluster tells of finished tasks through futures, and local schedulers through callbacks."""
    n_rows = None if np.isnan(length) else int(length)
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
