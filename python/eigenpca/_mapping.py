"""`project` and `recover` for each kind of input, which comes back as the same kind."""

from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from . import _arguments, _arrays, _input, _sparse
from ._progress import Callback, reporting

if TYPE_CHECKING:
    from ._model import Model


def component_names(count: int) -> list[str]:
    return [f"PC{number}" for number in range(1, count + 1)]


def map_rows(
    model: "Model",
    projects: bool,
    given: Any,
    out: Any,
    threads: int | None,
    progress: bool | Callback,
) -> Any:
    count = _arguments.thread_count(threads)
    name = "X" if projects else "Z"
    if _arrays.is_dask(given):
        from . import _dask

        if out is not None:
            raise TypeError("a Dask array gives a lazy result, so there is no out; use its store()")
        columns = (model.n_features, model.n_components)[:: 1 if projects else -1]
        function = partial(model.project if projects else model.recover, threads=count or 1)
        return _dask.map_rows(given, name, (columns[0], columns[1]), function)
    if _input.is_batches(given):
        raise TypeError(f"{name} is an iterator; pass its batches one by one")
    if not (out is None or isinstance(out, np.ndarray) or _input.is_sliced(out)):
        raise TypeError(f"out must be an array, not {type(out).__name__}")
    with reporting(progress) as report:
        if _input.is_sliced(given) or _input.is_sliced(out):
            return _map_slices(model, projects, given, out, count, report)
        return _map_table(model, projects, given, out, count, report)


def _map_table(
    model: "Model", projects: bool, given: Any, out: Any, threads: int, report: Callback | None
) -> Any:
    if projects:
        table = model._table(given)
    else:
        # Scores are matched by name only if they bear the names that `project` gives.
        table = _input.table("Z", given, one_row=True)
        expected = component_names(model.n_components) if table.names else []
        if set(table.names) & set(expected):
            table = _input.table("Z", given, one_row=True, names=expected)
    function = model._core.project if projects else model._core.recover
    result = function(table.rows, out, threads, report)
    if out is not None:
        return out
    if table.frame is not None:
        labels = model._labels or model.feature_names
        return table.frame.like(result, component_names(model.n_components) if projects else labels)
    return result.reshape(-1) if table.is_row else result


def _map_slices(
    model: "Model", projects: bool, given: Any, out: Any, threads: int, report: Callback | None
) -> Any:
    from ._sliced import row_slices

    name = "X" if projects else "Z"
    if hasattr(given, "tocsr"):
        given = _sparse.as_csr(name, given)
    elif not hasattr(given, "shape"):
        given = _input.table(name, given).rows
    shape = (given.shape[0], model.n_components if projects else model.n_features)
    if out is not None and (out.shape != shape or out.dtype not in (np.float32, np.float64)):
        raise ValueError(
            f"out must be float32 or float64 of shape {shape}, not {out.dtype} of shape {out.shape}"
        )
    for rows in row_slices(given, shape[1]):
        block = None if out is None else np.empty((rows.stop - rows.start, shape[1]), out.dtype)
        with _input.rows_from(rows.start):
            block = np.asarray(_map_table(model, projects, given[rows], block, threads, None))
        if out is None:
            out = np.empty(shape, block.dtype)
        out[rows] = block
        if report is not None:
            report(rows.stop, shape[0])
    return out
