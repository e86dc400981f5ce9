"""How a matrix is cut into chunks, and one chunk's part in a pass."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np

from .. import _core
from .._arguments import Options
from .._inputs import Kind, arrays, classify, sparse
from .._inputs.batches import rows_from
from .._inputs.labels import ColumnLabels, names_of
from .._model import Model
from .._progress import Callback

# What reading takes, in nanoseconds a byte. They are not measured, so that fits repeat.
HELD, PLAIN, DEAR = 0.05, 0.25, 2.0
# Up to this short side, a fit promises the variances that it does not keep.
_WHOLE_SPECTRUM = 512
# Lanczos gains little once more than this share of the components is wanted.
_FEW = 1 / 8

RunPass = Callable[[_core.Pass, Callable[[int], None]], _core.Partial]
"""Applies a pass to its chunks, and tells its second argument the number of each that is done."""


class Cut(NamedTuple):
    """The core's Chunking."""

    rows: int
    cols: int
    dtype: np.dtype[Any]
    entries: float | None
    by_columns: bool
    edges: Sequence[int]
    nanoseconds_per_byte: float
    sample: Any = None
    names: Sequence[str] = ()


def needs_normal_matrix(shape: Sequence[int], options: Options) -> bool:
    """Whether Lanczos alone will not do, so that the chunks must be cut along the long side."""
    short = min(shape)
    wanted = options.n_components or (1 if options.variance else short)
    return short <= _WHOLE_SPECTRUM or wanted > _FEW * short


def dense_cells(chunk: Any, first_row: int | None) -> Any:
    """`first_row` is None for a chunk of columns, whose masked cells the core names."""
    if classify(chunk) is Kind.SPARSE:
        chunk = sparse.as_csr("X", chunk).toarray()
    if first_row is None:
        return arrays.matrix("X", arrays.with_gaps("X", chunk), compact=True)
    with rows_from(first_row):
        return arrays.matrix("X", chunk, compact=True)


def applied(work: _core.Pass, index: int, cells: Any, threads: int) -> _core.Partial:
    """`cells` is a sparse matrix, or what `dense_cells` gave."""
    if isinstance(cells, np.ndarray):
        return work.apply(index, cells, threads)
    # The core checks the indices at each pass, and far faster than SciPy does.
    if getattr(cells, "format", None) == "csr":
        with suppress(TypeError, ValueError):
            parts = (cells.data, cells.indices, cells.indptr, cells.shape[1])
            return work.apply(index, parts, threads)
    return work.apply(index, sparse.compressed_rows("X", cells), threads)


def fit_cut(
    cut: Cut,
    run: RunPass,
    labels: ColumnLabels | None,
    options: Options,
    weights: Any,
    report: Callback | None,
) -> Model:
    """Progress is in rows over the passes begun, as it is for an array."""
    total = 0

    def run_reporting(work: _core.Pass) -> _core.Partial:
        nonlocal total
        lengths = {index: cut.edges[index + 1] - cut.edges[index] for index in work.chunks()}
        left = whole = sum(lengths.values())
        # A look at one chunk of many is no pass.
        if report is None or (not cut.by_columns and whole < cut.rows):
            return run(work, lambda _: None)
        total += cut.rows

        def count(index: int) -> None:
            nonlocal left
            left -= lengths[index]
            report(total - cut.rows * left // whole, total)

        return run(work, count)

    counts = arrays.vector("weights", weights)
    named = cut._replace(names=names_of(labels))
    options = options.for_columns(lambda: named.names)
    return Model(_core.fit_chunks(named, run_reporting, options, counts), labels)
