"""`fit`: sends each kind of input on its route."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from . import _arguments, _core, _inputs
from ._accumulator import Accumulator
from ._arguments import Options
from ._inputs import READ_BY_SLICES, Kind, arrays, classify, xarray
from ._inputs.batches import counts_for, rows_from
from ._inputs.labels import names_of
from ._model import Model
from ._progress import Callback, reporting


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
    solver: str = "auto",
    threads: int | None = None,
    progress: bool | Callback = False,
) -> Model:
    """Find the principal components of the rows of X.

    Parameters
    ----------
    X : shape (n, d)
        A sample in each row: an array of any real type and layout, a memory map, a SciPy sparse
        matrix, a data frame, an h5py, Zarr, xarray or Dask array, or an iterator of batches.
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
    if progress is False and isinstance(X, np.ndarray):
        return _fit_table(X, options, weights, None)
    kind = classify(X)
    with reporting(progress) as report:
        if kind is Kind.DASK:
            from ._dask_fit import accumulate

            _core.check_options(options)
            total = accumulate(X, weights, _limit(options), options.threads or 1, report)
        elif kind in READ_BY_SLICES:
            from ._inputs.sliced import check_count, row_slices, spooled

            arrays.check_dimensions("X", X.shape)
            check_count(options.n_components, X.shape)
            # A stream of fewer rows than columns would hold them all in memory.
            if 0 < X.shape[0] < X.shape[1]:
                labels = xarray.labels_of(X) if kind is Kind.XARRAY else None
                with spooled(X) as mapped:
                    table = _inputs.Table(mapped, names_of(labels), labels=labels)
                    return _fit_table(table, options, weights, report)
            batches = (X[rows] for rows in row_slices(X))
            total = _accumulate(batches, X.shape[0], options, weights, report)
        elif kind is Kind.BATCHES:
            total = _accumulate(X, None, options, weights, report)
        else:
            return _fit_table(X, options, weights, report)
    return Model(total._core.fit(options, None), total._labels)


def _fit_table(X: Any, options: Options, weights: Any, report: Callback | None) -> Model:
    table = _inputs.table("X", X)
    counts = arrays.vector("weights", weights)
    core = _core.fit(table, options, counts, report)
    return Model(core, table.labels)


def _limit(options: Options) -> int | None:
    """The stream's max_components: none with `scale`, which late rows can change past it."""
    return None if options.scale else options.n_components


def _accumulate(
    batches: Iterable[Any],
    n_rows: int | None,
    options: Options,
    weights: Any,
    report: Callback | None,
) -> Accumulator:
    from ._inputs.sliced import check_count

    _core.check_options(options)
    total = Accumulator(_limit(options), options.threads or None)
    counts = arrays.vector("weights", weights)
    for batch in batches:
        first = total.n_samples
        with rows_from(first):
            total.update(batch, None if counts is None else counts_for(batch, counts, first))
        check_count(options.n_components, (0, total.n_features or 0))
        if report is not None:
            report(total.n_samples, n_rows)
    if counts is not None and len(counts) != total.n_samples:
        raise ValueError(
            f"weights must have one entry for each of the {total.n_samples} rows, not {len(counts)}"
        )
    return total
