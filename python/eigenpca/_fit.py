"""`fit`: sends each kind of input on its route."""

from collections.abc import Iterable
from contextlib import nullcontext
from typing import Any

import numpy as np

from . import _arguments, _core, _inputs
from ._accumulator import Accumulator
from ._arguments import Options
from ._inputs import Kind, Reading, arrays, classify, queries, sliced
from ._inputs.batches import counts_for, rows_from
from ._inputs.kinds import WRAPPERS
from ._inputs.labels import ColumnLabels
from ._inputs.tables import of_frame
from ._inputs.wrappers import unwrapped
from ._model import Model
from ._progress import Callback, reporting

_ARRAY = np.ndarray


def fit(
    X: Any,
    n_components: int | None = None,
    *,
    variance: float | None = None,
    center: bool = True,
    scale: bool = False,
    whiten: bool = False,
    ddof: float = 1,
    weights: Any = None,
    feature_weights: Any = None,
    solver: str = "auto",
    threads: int | None = None,
    progress: bool | Callback = False,
) -> Model:
    """Find the principal components of the rows of X.

    Parameters
    ----------
    X : shape (n, d)
        A sample in each row: an array or tensor of any real type and layout, a SciPy sparse matrix,
        a data frame, a column of vectors, an AnnData, an h5py, Zarr, xarray or Dask array, an Arrow
        dataset or stream, a lazy frame, a DuckDB result, or an iterator of batches.
    n_components : int, optional
        How many to keep. With neither this nor `variance`, min(n, d).
    variance : float, optional
        Keep the fewest that retain this share of the variance, such as 0.99.
    center, scale : bool
        Subtract each column's mean; divide it by its standard deviation.
    whiten : bool
        Make `project` give scores of unit variance.
    ddof : float
        Variances divide by n - ddof.
    weights : shape (n,), optional
        How often each row counts: whole weights equal repeated rows.
    feature_weights : shape (d,), optional
        How often each column counts once it is scaled, such as the area of a grid cell. A column
        of weight 0 is left out, as one with no known cell is.
    solver : {"auto", "covariance", "gram", "krylov", "svd"}
        Where to start. Every choice gives an answer within the accuracy contract.
    threads : int, optional
        By default, as many as OpenBLAS would use.
    progress : bool or callable
        True shows a bar. A callable gets (done, total), in rows over the passes begun so far.
    """
    options = _arguments.options(
        n_components, variance, center, scale, whiten, ddof, solver, threads
    )
    if feature_weights is not None:
        options = options._replace(feature_weights=feature_weights)
    elif type(X) is _ARRAY and progress is False:
        if weights is None and (core := _core.fit_plain(X, options)) is not None:
            return Model(core)
        return _fit_table(X, None, options, weights, None)
    kind, labels = classify(X), None
    if kind in (*WRAPPERS, Kind.SLICED, Kind.DASK):
        arrays.check_dimensions("X", tuple(X.shape), given=X)
    if kind in WRAPPERS:
        X, labels = unwrapped("X", X)
        kind = classify(X)
    with reporting(progress) as report:
        if kind is Kind.SLICED:
            return _fit_sliced(X, labels, options, weights, report)
        if kind in (Kind.DASK, Kind.DASK_FRAME):
            return _fit_dask(X, labels, options, weights, report)
        if kind in (Kind.QUERY, Kind.BATCHES):
            with queries.batches(X) if kind is Kind.QUERY else nullcontext(X) as batches:
                return _accumulate(batches, options, weights, report)._fit(options, None)
        if kind is Kind.FRAME:
            return _fit_frame(X, options, weights, report)
        return _fit_table(X, labels, options, weights, report)


def _fit_frame(X: Any, options: Options, weights: Any, report: Callback | None) -> Model:
    from ._inputs.frames import Frame

    frame = Frame("X", X)
    if (columns := frame.read_apart()) is None:
        table = of_frame("X", frame, Reading(compact=True, threads=options.threads))
        return _fit_table(table, None, options, weights, report)
    options, counts = options.for_columns(lambda: frame.names), arrays.vector("weights", weights)
    return Model(_core.fit_columns(columns, frame.names, options, counts, report), frame.labels)


def _fit_table(
    X: Any, labels: ColumnLabels | None, options: Options, weights: Any, report: Callback | None
) -> Model:
    """Rows in memory. Here and below, `labels` are those that a wrapper had put on bare cells."""
    table = _inputs.table("X", X, how=Reading(compact=True, threads=options.threads))
    table = table.with_labels(labels)
    options = options.for_columns(lambda: table.names)
    return Model(_core.fit(table, options, arrays.vector("weights", weights), report), table.labels)


def _fit_sliced(
    X: Any, labels: ColumnLabels | None, options: Options, weights: Any, report: Callback | None
) -> Model:
    """A matrix whose slices are dense or sparse, and can be read again."""
    from ._passes.files import fit_file, is_read_whole

    sliced.check_count(options.n_components, X.shape)
    if is_read_whole(X, options):
        return _fit_table(X[0 : X.shape[0]], labels, options, weights, report)
    return fit_file(X, labels, options, weights, report)


def _fit_dask(
    X: Any, labels: ColumnLabels | None, options: Options, weights: Any, report: Callback | None
) -> Model:
    """A Dask array, or a Dask frame, whose partitions bring their own labels."""
    from ._dask_fit import accumulate
    from ._passes.dask import fit_dask, needs_passes

    _core.check_options(options._replace(feature_weights=None))
    if classify(X) is Kind.DASK:
        arrays.numbers("X", np.empty(0, X.dtype))
        sliced.check_count(options.n_components, X.shape)
        if needs_passes(X, options):
            return fit_dask(X, labels, options, weights, report)
    total = accumulate(X, labels, weights, _limit(options), options.threads or 1, report)
    return total._fit(options, None)


def _limit(options: Options) -> int | None:
    """The stream's max_components: none if the columns are to be scaled past what it foresees."""
    return None if options.scale or options.feature_weights is not None else options.n_components


def _accumulate(
    batches: Iterable[Any],
    options: Options,
    weights: Any,
    report: Callback | None,
) -> Accumulator:
    _core.check_options(options._replace(feature_weights=None))
    total = Accumulator(_limit(options), options.threads or None)
    if total.max_components is not None:
        total._core.seal()
    counts = arrays.vector("weights", weights)
    for batch in batches:
        first = total.n_samples
        with rows_from(first):
            table = total._read(batch)
            total._add(table, None if counts is None else counts_for(table.n_rows, counts, first))
        sliced.check_count(options.n_components, (0, total.n_features or 0))
        if report is not None:
            report(total.n_samples, None)
    if counts is not None and len(counts) != total.n_samples:
        raise ValueError(
            f"weights must have one entry for each of the {total.n_samples} rows, not {len(counts)}"
        )
    return total
