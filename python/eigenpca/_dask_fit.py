"""Fitting a narrow Dask array or a frame: an accumulator for each group of chunks, merged."""

from typing import Any

import numpy as np
from dask.delayed import delayed
from dask.sizeof import sizeof

from ._accumulator import Accumulator
from ._dask_tree import reduced
from ._inputs.batches import rows_from
from ._inputs.dask import band_lengths, band_starts, bands, joined, weight_chunks
from ._inputs.labels import ColumnLabels
from ._progress import Callback

# A task holds a group's chunks at once, so groups are small. They are formed only once there are
# enough of them to keep a cluster busy.
_MOST_IN_GROUP = 4
_LEAST_GROUPS = 16


def accumulate(
    X: Any,
    labels: ColumnLabels | None,
    weights: Any,
    limit: int | None,
    threads: int,
    report: Callback | None,
) -> Accumulator:
    """Tasks change none of their arguments, so any of them can be run again if a worker is lost."""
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
    n_rows, done = None if np.isnan(sum(lengths)) else int(sum(lengths)), 0

    def count(rows: int) -> None:
        nonlocal done
        done += rows
        if report is not None:
            report(done, n_rows)

    sizes = [leaf.n_samples for leaf in leaves] if report else []
    return _merge([reduced(leaves, _merge, threads, sizes, count)], None)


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
