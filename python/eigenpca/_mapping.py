"""`project` and `recover` for each kind of input, which comes back as the same kind."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from . import _arguments, _core, _inputs
from ._inputs import READ_BY_SLICES, Kind, arrays, classify, sparse, xarray
from ._inputs.batches import rows_from
from ._inputs.labels import component_names, names_of
from ._progress import Callback, reporting


class RowMap:
    """A model's map from rows to scores, or back. It pickles, to reach Dask's workers."""

    __slots__ = ("_core", "_labels", "_name", "_projects")

    def __init__(self, core: _core.Model, projects: bool, labels: list[Any] | None = None) -> None:
        self._core = core
        self._projects = projects
        self._labels = labels
        self._name = "X" if projects else "Z"

    def apply(
        self,
        given: Any,
        out: Any = None,
        threads: int | None = None,
        progress: bool | Callback = False,
    ) -> Any:
        count = _arguments.thread_count(threads)
        kind = classify(given)
        if kind is Kind.DASK:
            from ._inputs.dask import map_rows

            if out is not None:
                raise TypeError(
                    "a Dask array gives a lazy result, so there is no out; use its store()"
                )
            function = partial(self.apply, threads=count or 1)
            return map_rows(given, self._name, self._widths(), function)
        if kind is Kind.BATCHES:
            raise TypeError(f"{self._name} is an iterator; pass its batches one by one")
        by_slices = kind in READ_BY_SLICES and len(given.shape) == 2
        if out is not None:
            by_slices |= _is_written_by_slices(out)
        with reporting(progress) as report:
            if by_slices:
                return self._map_slices(given, kind, out, count, report)
            return self._map_table(given, kind, out, count, report)

    def _widths(self) -> tuple[int, int]:
        """The numbers of columns taken and given."""
        d, k = self._core.n_features(), self._core.n_components()
        return (d, k) if self._projects else (k, d)

    def _expected(self, given: Any, kind: Kind) -> Sequence[str]:
        """The names that the columns of labelled input are matched with."""
        if self._projects:
            return self._core.feature_names()
        # Scores are matched by name only if they bear the names that `project` gives.
        labels: list[Any] | None
        if kind is Kind.FRAME:
            from ._inputs.frames import labels_of

            labels = labels_of(given)
        else:
            labels = xarray.coordinate(given) if kind is Kind.XARRAY else list(given.index)
        expected = component_names(self._core.n_components())
        return expected if set(names_of(labels)) & set(expected) else ()

    def _map_table(
        self, given: Any, kind: Kind, out: Any, threads: int, report: Callback | None
    ) -> Any:
        table = _inputs.table(
            self._name, given, one_row=True, names=lambda: self._expected(given, kind)
        )
        function = self._core.project if self._projects else self._core.recover
        result = function(table.rows, out, threads, report)
        if out is not None:
            return out
        if table.frame is None:
            return result.reshape(-1) if table.is_row else result
        from ._inputs.frame_results import like

        if self._projects:
            return like(table.frame, result, component_names(self._core.n_components()))
        return like(table.frame, result, self._labels or self._core.feature_names() or None)

    def _map_slices(
        self, given: Any, kind: Kind, out: Any, threads: int, report: Callback | None
    ) -> Any:
        from ._inputs.sliced import row_slices

        if kind is Kind.SPARSE:
            given = sparse.as_csr(self._name, given)
        elif kind is Kind.XARRAY:
            # Once for all slices: a map of the globe has a million labels.
            given, _ = xarray.in_order(self._name, given, self._expected(given, kind))
        elif not hasattr(given, "shape"):
            given = _inputs.table(self._name, given).rows
        arrays.check_dimensions(self._name, tuple(given.shape))
        shape = (given.shape[0], self._widths()[1])
        if out is not None and (out.shape != shape or out.dtype not in (np.float32, np.float64)):
            raise ValueError(
                f"out must be float32 or float64 of shape {shape}, "
                f"not {out.dtype} of shape {out.shape}"
            )
        for rows in row_slices(given, shape[1]):
            block = None if out is None else np.empty((rows.stop - rows.start, shape[1]), out.dtype)
            with rows_from(rows.start):
                part = given[rows]
                block = np.asarray(self._map_table(part, classify(part), block, threads, None))
            if out is None:
                out = np.empty(shape, block.dtype)
            out[rows] = block
            if report is not None:
                report(rows.stop, shape[0])
        return out

    def __reduce__(self) -> tuple[Any, ...]:
        return _unpickled, (self._core.to_bytes(), self._projects, self._labels)


def _unpickled(model: bytes, projects: bool, labels: list[Any] | None) -> RowMap:
    return RowMap(_core.Model.from_bytes(model), projects, labels)


def _is_written_by_slices(out: Any) -> bool:
    """Refuses an `out` that can be written neither in place nor so."""
    if isinstance(out, np.ndarray):
        if out.dtype.type not in (np.float32, np.float64):
            raise ValueError(f"out must hold float32 or float64, not {out.dtype}")
        return False
    if classify(out) not in READ_BY_SLICES:
        raise TypeError(f"out must be an array, not {type(out).__name__}")
    return True
