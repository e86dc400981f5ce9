"""Passes as Dask's tasks: chunks stay on their workers, and only what a pass finds crosses."""

from collections.abc import Callable
from itertools import accumulate
from typing import Any

import dask
import numpy as np
from dask.base import persist
from dask.core import istask
from dask.delayed import delayed

from .. import _core
from .._arguments import Options
from .._dask_tree import cluster, reduced
from .._inputs import Kind, classify, sparse
from .._inputs.dask import bands, joined, stacked
from .._inputs.labels import ColumnLabels
from .._model import Model
from .._progress import Callback
from .cuts import DEAR, HELD, Cut, applied, dense_cells, fit_cut, needs_normal_matrix

# Up to this many columns a stream's state is small, and it reads each chunk only once.
_WIDEST_STREAM = 1024
# Chunks are kept between passes up to this many bytes, or this share of a cluster's memory.
_KEPT_BYTES = 2**28
_KEPT_SHARE = 1 / 4


def needs_passes(X: Any, options: Options) -> bool:
    """A stream knows no feature weights until it ends, so it reads columns of weight 0 too."""
    n, d = X.shape
    is_stream = options.feature_weights is None and not (d > _WIDEST_STREAM or d > n)
    return bool(n != 0 and d > 0 and (not is_stream or _are_floats_at_hand(X)))


def _are_floats_at_hand(X: Any) -> bool:
    """Whether X is short floats in this process's memory, where a pass is free to be repeated.

    Only then can they be multiplied in 16 bits, which may prove too coarse.
    """
    is_short = X.dtype.kind == "f" and X.dtype.itemsize <= 4
    return is_short and cluster() is None and not any(map(istask, X.__dask_graph__().values()))


def fit_dask(
    X: Any, labels: ColumnLabels | None, options: Options, weights: Any, report: Callback | None
) -> Model:
    """Tasks change none of their arguments, so any of them can be run again if a worker is lost."""
    if np.isnan(X.shape[0]):
        X = X.copy().compute_chunk_sizes()
    X, by_columns = _cut_suitably(X, options)
    grid = bands(X)
    parts = [list(band) for band in zip(*grid, strict=True)] if by_columns else grid
    lengths = X.chunks[by_columns]
    edges = list(accumulate(lengths, initial=0))
    starts = [None] * len(parts) if by_columns else edges

    # What Dask says of its chunks' type is often a guess.
    longest = int(np.argmax(lengths))
    dtype, entries = delayed(_described)(parts[longest], starts[longest]).compute()
    size = X.size * dtype.itemsize
    if entries is not None:
        entries *= edges[-1] / max(lengths[longest], 1)
        size = entries * (dtype.itemsize + 4)
    chunks = [
        delayed(_prepared)(part, start, entries is not None)
        for part, start in zip(parts, starts, strict=False)
    ]
    is_kept = size <= _room_to_keep()
    if is_kept:
        chunks = list(persist(*chunks))
    is_held = is_kept or _are_floats_at_hand(X)
    cut = Cut(X.shape[0], X.shape[1], dtype, entries, by_columns, edges, HELD if is_held else DEAR)
    if is_held and entries is None and cluster() is None:
        cut = cut._replace(sample=chunks[longest].compute())
    threads = options.threads or 1

    def run(work: _core.Pass, count: Callable[[int], None]) -> _core.Partial:
        # As a task of its own, it goes to each worker once, and not with every chunk.
        shared = delayed(work, traverse=False)
        indices = work.chunks()
        leaves = [delayed(applied)(shared, index, chunks[index], threads) for index in indices]
        marks = [delayed(_first)(*pair) for pair in zip(indices, leaves, strict=True)]
        # Its vectors are meant to travel in the graph.
        with dask.config.set({"distributed.admin.large-graph-warning-threshold": "1 TB"}):
            total: _core.Partial = reduced(leaves, _sum, threads, marks if report else [], count)
        return total

    return fit_cut(cut, run, labels, options, weights, report)


def _cut_suitably(X: Any, options: Options) -> tuple[Any, bool]:
    """The array, and whether its chunks are to be whole columns. They move only if they must."""
    is_wide = X.shape[1] > X.shape[0]
    long, short = (1, 0) if is_wide else (0, 1)
    if X.numblocks[long] > 1 or X.numblocks[short] == 1:
        return X, is_wide
    if not needs_normal_matrix(X.shape, options):
        return X, not is_wide
    return X.rechunk({short: -1, long: -(-X.shape[long] // X.numblocks[short])}), is_wide


def _room_to_keep() -> float:
    if (client := cluster()) is None:
        return _KEPT_BYTES
    workers = client.scheduler_info(n_workers=-1)["workers"].values()
    return max(
        _KEPT_BYTES, _KEPT_SHARE * float(sum(worker["memory_limit"] or 0 for worker in workers))
    )


def _whole(parts: list[Any], first_row: int | None) -> Any:
    return stacked(parts) if first_row is None else joined(parts)


def _described(parts: list[Any], first_row: int | None) -> tuple[np.dtype[Any], int | None]:
    cells = _whole(parts, first_row)
    if classify(cells) is not Kind.SPARSE:
        return dense_cells(cells, first_row).dtype, None
    cells = sparse.as_csr("X", cells)
    return cells.dtype, cells.nnz


def _prepared(parts: list[Any], first_row: int | None, is_sparse: bool) -> Any:
    cells = _whole(parts, first_row)
    if not is_sparse:
        return dense_cells(cells, first_row)
    if getattr(cells, "format", None) == "csr":
        return cells
    import scipy.sparse

    return (
        sparse.as_csr("X", cells)
        if classify(cells) is Kind.SPARSE
        else scipy.sparse.csr_array(dense_cells(cells, first_row))
    )


def _first(index: int, _part: _core.Partial) -> int:
    return index


def _sum(parts: list[_core.Partial], threads: int) -> _core.Partial:
    total = _core.Partial()
    for part in parts:
        total.add(part, threads)
    return total
