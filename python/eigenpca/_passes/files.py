"""How an array in a file is cut into chunks, and read for its passes."""

from collections.abc import Callable
from contextlib import ExitStack
from itertools import pairwise
from typing import Any

import numpy as np

from .._arguments import Options
from .._inputs import sliced
from .._inputs.labels import ColumnLabels
from .._inputs.spool import Spool
from .._model import Model
from .._progress import Callback
from .cuts import DEAR, PLAIN, Cut, dense_cells, fit_cut, needs_normal_matrix
from .lanes import Lanes

CHUNK_BYTES = 2**24
# A chunk grows up to this many times that: to hold one of the file's, or to repay its totals.
_MOST_GROWTH = 8
# A sparse chunk has totals for each column, which this many entries a column repay.
_ENTRIES_PER_COLUMN = 256
_ENTRY_BYTES = 8
# Shorter runs of a file that is not chunked are slow to read.
_LEAST_RUN_BYTES = 2**16
# A temporary file holds a piece for each pair of a chunk read and a chunk written.
_MOST_SPOOLED_CHUNKS = 512
_LONGEST_SIDE_IN_TWO_LANES = 1536

Read = Callable[[slice], Any]


def is_read_whole(X: Any, options: Options) -> bool:
    """If it is no more than a chunk; or sparse, and cut across the side that it needs."""
    n, d = X.shape
    if n == 0 or d == 0:
        return True
    if not sliced.is_sparse(X):
        return bool(n * d * sliced.declared_type(X).itemsize <= CHUNK_BYTES)
    is_across = sliced.is_by_column(X) != (d > n)
    is_small = _ENTRY_BYTES * int(sliced.entry_counts(X).sum()) <= CHUNK_BYTES
    return is_small or (is_across and needs_normal_matrix(X.shape, options))


def fit_file(
    X: Any, labels: ColumnLabels | None, options: Options, weights: Any, report: Callback | None
) -> Model:
    with ExitStack() as closing:
        cut, read = _sparse_cut(X) if sliced.is_sparse(X) else _dense_cut(X, options, closing)
        spans = [slice(*ends) for ends in pairwise(cut.edges)]
        # It stays, to show the type and the precision, and to be worked on while the next is read.
        first = read(spans[0])
        cut = cut._replace(dtype=first.dtype, sample=first if cut.entries is None else None)
        # Two keep the cores busy while either waits; but each may hold a matrix of its own.
        is_large = min(X.shape) > _LONGEST_SIDE_IN_TWO_LANES
        lanes = (
            1 if options.threads == 1 or (is_large and needs_normal_matrix(X.shape, options)) else 2
        )
        running = Lanes(lambda index: read(spans[index]), first, lanes, options.threads)
        closing.callback(running.close)
        return fit_cut(cut, running.run, labels, options, weights, report)


def _sparse_cut(X: Any) -> tuple[Cut, Read]:
    n, d = X.shape
    by_columns = sliced.is_by_column(X)
    before = np.concatenate(([0], np.cumsum(sliced.entry_counts(X) + 1)))
    least = CHUNK_BYTES // _ENTRY_BYTES
    size = np.clip(_ENTRIES_PER_COLUMN * (n if by_columns else d), least, _MOST_GROWTH * least)
    starts = np.unique(before.searchsorted(np.arange(0, before[-1], size), "right") - 1)
    edges = [*starts.tolist(), len(before) - 1]
    # Columns are turned into rows at each pass.
    price = PLAIN if sliced.is_plain(X) and not by_columns else DEAR
    cut = Cut(n, d, X.dtype, float(before[-1]), by_columns, edges, price)
    return cut, (lambda span: sliced.columns(X, span)) if by_columns else X.__getitem__


def _dense_cut(X: Any, options: Options, closing: ExitStack) -> tuple[Cut, Read]:
    """Along the long side, in whole chunks of the file; where that cannot be, of a copy of it."""
    n, d = X.shape
    by_columns, cell = d > n, max(sliced.declared_type(X).itemsize, 1)
    short, long = sorted(X.shape)
    size = CHUNK_BYTES
    if needs_normal_matrix(X.shape, options):
        size = int(np.clip(cell * short**2, size, _MOST_GROWTH * size))
    lines = max(size // (short * cell), 1)
    stored = sliced.chunk_shape(X)
    if stored is not None:
        step = min(stored[by_columns], long)
        is_direct = step * short * cell <= _MOST_GROWTH * CHUNK_BYTES
        lines = max(lines // step, 1) * step if is_direct else lines
    else:
        is_direct = not by_columns or (sliced.is_plain(X) and lines * cell >= _LEAST_RUN_BYTES)

    read: Read
    if not is_direct:
        lines = max(lines, -(-long // _MOST_SPOOLED_CHUNKS))
        read = closing.enter_context(Spool(X, by_columns, lines)).read
    elif by_columns:
        read = lambda span: dense_cells(sliced.columns(X, span), None)  # noqa: E731
    else:
        read = lambda span: dense_cells(sliced.rows(X, span), span.start)  # noqa: E731
    price = PLAIN if sliced.is_plain(X) or not is_direct else DEAR
    return Cut(
        n, d, sliced.declared_type(X), None, by_columns, [*range(0, long, lines), long], price
    ), read
