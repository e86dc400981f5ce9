"""Maps from rows to rows, such as `project`, for each kind of input."""

import copyreg
import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _arguments, _core, _inputs
from ._inputs import Kind, Reading, Table, arrays, classify, pieces, queries
from ._inputs.batches import rows_along
from ._inputs.kinds import WRAPPERS
from ._inputs.labels import Expected, Match, component_names
from ._inputs.wrappers import unwrapped
from ._progress import Callback, reporting

_LAZY = frozenset({Kind.DASK, Kind.DASK_FRAME, Kind.QUERY, Kind.BATCHES})


@dataclass(slots=True)
class RowMap:
    """A function of each row, for any kind of input.

    Its fields must pickle, to reach Dask's workers; `method` makes the core's do so.
    """

    function: Callable[[Any, NDArray[Any] | None, int, Callback | None], NDArray[Any]]
    """Takes (a table's rows, out, threads, progress), as the core's `project` does."""
    n_columns: int
    """Of the rows that it takes."""
    names: Expected
    """Of those columns."""
    width: int | None
    """Of the result. None for a function that gives one column, whose axis is then dropped."""
    labels: Callable[[], Sequence[Any]] | None
    """Of the result's columns, or none, if a frame is to give a frame and lazy input a lazy result.

    If None, all input but an iterator gives a NumPy array.
    """
    name: str = "X"
    match: Match = Match.AMONG_OTHERS
    leaves_out: Callable[[], bool] = bool
    """As in `Reading`."""

    def apply(
        self,
        given: Any,
        out: Any = None,
        threads: int | None = None,
        progress: bool | Callback = False,
    ) -> Any:
        count = _arguments.thread_count(threads)
        kind = classify(given)
        is_eager = kind is Kind.XARRAY or self.labels is None
        if kind in WRAPPERS:
            given, _ = unwrapped(self.name, given, self.names(), self.match)
            kind = classify(given)
        if kind in (Kind.DASK, Kind.DASK_FRAME) and is_eager and out is None and not progress:
            return self._map_lazily(given, kind, count, False).compute()
        if kind is Kind.DASK and is_eager:
            kind = Kind.SLICED if given.ndim > 1 else Kind.ARRAY
        if kind in _LAZY:
            if out is not None:
                raise TypeError(
                    f"{self.name} is read lazily and gives a lazy result, so there is no out; "
                    "store that result instead"
                )
            return self._map_lazily(given, kind, count, progress)
        by_slices = out is not None and _is_written_by_slices(out)
        with reporting(progress) as report:
            if by_slices or kind is Kind.SLICED:
                return self._map_slices(given, kind, out, count, report)
            table = self._table(given, count)
            if not table.axes:
                return self._map_table(table, out, count, report)
            with rows_along(table.axes):
                return self._map_table(table, out, count, report)

    def _reading(self, threads: int) -> Reading:
        return Reading(self.match, True, True, threads, self.leaves_out)

    def _table(self, given: Any, threads: int) -> Table:
        how = self._reading(threads)
        return _inputs.table(self.name, given, one_row=True, names=self.names, how=how)

    def _result_shape(self, axes: Sequence[int]) -> tuple[int, ...]:
        return tuple(axes) if self.width is None else (*axes, self.width)

    def _check_columns(self, shape: Sequence[Any]) -> None:
        if shape[-1] == self.n_columns or math.isnan(shape[-1]):
            return
        remedy = ""
        if len(shape) > 2 and math.prod(shape[1:]) == self.n_columns:
            remedy = f"; to make each image a row, reshape it to ({shape[0]}, -1)"
        raise ValueError(
            f"{self.name} has {shape[-1]} columns, but the model takes {self.n_columns}{remedy}"
        )

    def _map_table(self, table: Table, out: Any, threads: int, report: Callback | None) -> Any:
        if table.axes:
            return self._map_axes(table, out, threads, report)
        rows = table.rows
        if isinstance(rows, np.ndarray) and rows.shape == (0, 0):  # vectors of no known length
            rows = rows.reshape(0, self.n_columns)
        result = self.function(rows, out, threads, report)
        if out is not None:
            return out
        if table.frame is not None and self.labels is not None:
            from ._inputs.frame_results import like

            return like(table.frame, result, self.labels() or None)
        result = result.reshape(-1) if table.is_row else result
        return result.T[0] if self.width is None else result

    def _map_axes(self, table: Table, out: Any, threads: int, report: Callback | None) -> Any:
        self._check_columns((*table.axes, table.n_columns))
        shape = self._result_shape(table.axes)
        if out is None:
            return self.function(table.rows, None, threads, report).reshape(shape)
        _check_out(out, shape)
        flat = out.reshape(table.n_rows, shape[-1])
        self.function(table.rows, flat, threads, report)
        if not np.may_share_memory(flat, out):
            out[...] = flat.reshape(shape)
        return out

    def _map_slices(
        self, given: Any, kind: Kind, out: Any, threads: int, report: Callback | None
    ) -> Any:
        if kind is Kind.FRAME:
            given = _matrix(self._table(given, threads))
        elif kind is Kind.VECTORS or not hasattr(given, "shape"):
            given = arrays.exact(self.name, given)
        if len(given.shape) < 2:
            arrays.check_dimensions(self.name, tuple(given.shape))
        shape = self._result_shape(given.shape[:-1])
        if out is not None:
            _check_out(out, shape)
        parts = pieces.slices(self.name, given, self.width or 1)
        for piece in pieces.read_each(self.name, parts, tuple, self._reading(threads)):
            rows = slice(piece.first, piece.first + piece.length)
            block = None
            if out is not None and self.width is not None:
                block = np.empty((piece.length, *shape[1:]), out.dtype)
            with piece.naming_rows():
                block = self._map_table(piece.table, block, threads, None)
            if out is None:
                out = np.empty(shape, block.dtype)
            out[rows] = block
            if report is not None:
                report(rows.stop, shape[0])
        return out

    def _map_lazily(self, given: Any, kind: Kind, threads: int, progress: bool | Callback) -> Any:
        each = partial(self._map_each, threads=threads, progress=progress)
        if kind is Kind.BATCHES:
            return each(pieces.checked(given))
        if kind is Kind.QUERY:
            if self.labels is None:
                return np.concatenate(list(queries.each_of(given, each)))
            return queries.map_frames(given, partial(self.apply, threads=threads or None), each)
        from ._inputs.dask import map_array, map_frame

        function = partial(self.apply, threads=threads or 1)
        if kind is Kind.DASK_FRAME:
            return map_frame(given, function)
        if not given.shape:
            arrays.check_dimensions(self.name, ())
        self._check_columns(given.shape)
        return map_array(given, function, self.n_columns)

    def _map_each(self, batches: Any, threads: int, progress: bool | Callback) -> Iterator[Any]:
        with reporting(progress) as report:
            for piece in pieces.read_each(self.name, batches, self.names, self._reading(threads)):
                with piece.naming_rows():
                    result = self._map_table(piece.table, None, threads, None)
                if report is not None:
                    report(piece.first + piece.length, None)
                yield result


def of_features(
    core: _core.Model,
    function: Callable[..., NDArray[Any]],
    width: int | None,
    labels: Callable[[], Sequence[Any]] | None,
) -> RowMap:
    """A map of rows that have the model's features."""
    names, leaves_out = method(core, "feature_names"), partial(_leaves_out, core)
    return RowMap(function, core.n_features(), names, width, labels, leaves_out=leaves_out)


def projection(core: _core.Model) -> RowMap:
    k = core.n_components()
    return of_features(core, method(core, "project"), k, partial(component_names, k))


def recovery(core: _core.Model, own_labels: list[Any] | None) -> RowMap:
    """Scores are matched by name only if they bear the names that `project` gives."""
    k = core.n_components()
    names, labels = partial(component_names, k), _labels(core, own_labels)
    return RowMap(method(core, "recover"), k, names, core.n_features(), labels, "Z", Match.IF_NAMED)


def filling(core: _core.Model, own_labels: list[Any] | None) -> RowMap:
    return of_features(core, method(core, "impute"), core.n_features(), _labels(core, own_labels))


def measure(core: _core.Model, statistic: _core.Statistic, width: int | None) -> RowMap:
    return of_features(core, partial(_measure, core, statistic), width, None)


def method(core: _core.Model, name: str) -> Callable[..., Any]:
    """A bound method that pickles."""
    return partial(_call, core, name)


def _call(core: _core.Model, name: str, *arguments: Any) -> Any:
    return getattr(core, name)(*arguments)


def _leaves_out(core: _core.Model) -> bool:
    return not core.feature_weights().all()


def _labels(core: _core.Model, own: list[Any] | None) -> Callable[[], Sequence[Any]]:
    return partial(_itself, own) if own else method(core, "feature_names")


def _itself(labels: list[Any]) -> list[Any]:
    return labels


def _measure(
    core: _core.Model, statistic: _core.Statistic, rows: Any, _out: Any, threads: int, _report: Any
) -> NDArray[Any]:
    return core.measure(statistic, rows, threads)


def _unpickled(model: bytes) -> _core.Model:
    return _core.Model.from_bytes(model)


copyreg.pickle(_core.Model, lambda core: (_unpickled, (core.to_bytes(),)))


def _matrix(table: Table) -> Any:
    """Its rows in a form that can be sliced."""
    if not isinstance(table.rows, tuple):
        return table.rows
    import scipy.sparse

    return scipy.sparse.csr_array(table.rows[:3], (table.n_rows, table.n_columns))


def _check_out(out: Any, shape: tuple[int, ...]) -> None:
    if out.shape != shape or out.dtype not in (np.float32, np.float64):
        raise ValueError(
            f"out must be float32 or float64 of shape {shape}, not {out.dtype} of shape {out.shape}"
        )


def _is_written_by_slices(out: Any) -> bool:
    """Refuses an `out` that can be written neither in place nor so."""
    if isinstance(out, np.ndarray):
        if out.dtype.type not in (np.float32, np.float64):
            raise ValueError(f"out must hold float32 or float64, not {out.dtype}")
        return False
    if classify(out) not in (Kind.SLICED, Kind.XARRAY):
        raise TypeError(
            f"out must be an array, of 2 or more dimensions if in a file, not {type(out).__name__}"
        )
    return True
