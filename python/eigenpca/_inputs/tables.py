"""Any kind of input as rows in memory, in the form that the core reads."""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from . import arrays, cells, queries, sparse
from .kinds import LABELLED, WRAPPERS, Kind, classify
from .labels import ColumnLabels, Expected, Match, are_positions, names_of, order_of
from .sliced import Selection, is_sparse
from .wrappers import unwrapped

if TYPE_CHECKING:
    from .frames import Frame


class Table(NamedTuple):
    """Rows in memory, of which the core unpacks the first three fields.

    What it holds for each column is in the order of the columns of `rows`.
    """

    rows: NDArray[Any] | sparse.Compressed
    names: Sequence[str] = ()
    dtypes: cells.ColumnTypes | None = None
    """Each column's original type, always one of NumPy's own; None if all have that of `rows`."""
    labels: ColumnLabels | None = None
    frame: "Frame | None" = None
    is_row: bool = False
    axes: tuple[int, ...] = ()
    """The leading axes that were made into rows, if there were several."""

    def with_labels(self, labels: ColumnLabels | None) -> "Table":
        return self if labels is None else self._replace(names=names_of(labels), labels=labels)

    @property
    def n_columns(self) -> int:
        return self.rows[3] if isinstance(self.rows, tuple) else int(self.rows.shape[-1])

    @property
    def n_rows(self) -> int:
        if isinstance(self.rows, tuple):
            return len(self.rows[2]) - 1
        return 1 if self.is_row else len(self.rows)


class Reading(NamedTuple):
    """What a caller of `table` can cope with."""

    match: Match = Match.ALL
    compact: bool = False
    """For rows that only the core reads: a sparse frame stays sparse, and bfloat16 short."""
    leading_axes: bool = False
    """Any axes before the last become rows."""
    threads: int = 1
    """For copying; 0 leaves their number open."""
    leaves_out: Callable[[], bool] = lambda: True
    """Whether a column may be masked throughout."""


_PLAIN = Reading()


def table(
    name: str, given: Any, *, one_row: bool = False, names: Expected = tuple, how: Reading = _PLAIN
) -> Table:
    """Labelled columns are put in the order of `names()`, if there are any."""
    if not isinstance(given, np.ndarray):
        if isinstance(given, Table):
            return given
        kind = classify(given)
        if kind in (Kind.QUERY, Kind.DASK_FRAME):
            whole = queries.collected(given) if kind is Kind.QUERY else given.compute()
            return table(name, whole, one_row=one_row, names=names, how=how)
        if kind is Kind.FRAME:
            return _from_frame(name, given, names(), how)
        if kind is Kind.SERIES and one_row and not are_positions(given.index, expected := names()):
            return _from_frame(name, given, expected, how)
        # Before NumPy reads a file whole, only to find it the wrong shape.
        shape = () if kind is Kind.VECTORS else tuple(getattr(given, "shape", ()))
        if shape and not (how.leading_axes and len(shape) > 2 and kind is not Kind.SPARSE):
            arrays.check_dimensions(name, shape, one_row=one_row, given=given)
        if kind in WRAPPERS:
            bare, labels = unwrapped(name, given, names(), how.match)
            return table(name, bare, one_row=one_row, how=how).with_labels(labels)
        if kind is Kind.DASK:
            from .dask import computed

            return table(name, computed(given), one_row=one_row, how=how)
        if kind is Kind.SLICED and is_sparse(given):
            return table(name, given[:], how=how)
        if kind is Kind.SPARSE:
            return Table(sparse.compressed_rows(name, given), is_row=given.ndim == 1)
        if isinstance(given, Selection):
            given = given[:]
    rows = arrays.matrix(name, given, compact=how.compact, leaves_out=how.leaves_out)
    if rows.ndim == 2:
        return Table(rows)
    if rows.ndim > 2 and how.leading_axes:
        axes = rows.shape[:-1]
        return Table(rows.reshape(math.prod(axes), rows.shape[-1]), axes=axes)
    arrays.check_dimensions(name, rows.shape, one_row=one_row, given=given)
    return Table(rows, is_row=True)


def per_feature(
    name: str, given: Any, names: Expected, *, gaps: bool = False
) -> NDArray[Any] | None:
    """A vector with an entry for each column, matched by name if both have names.

    With `gaps`, a masked entry is NaN.
    """
    if given is None:
        return None
    if isinstance(given, Mapping):
        expected = list(names())
        if not expected:
            raise TypeError(
                f"{name} has names, but the columns have none; pass its values in order"
            )
        listed = list(given.values())
        given = [listed[j] for j in order_of(name, names_of(given), expected, Match.ALL)]
    elif classify(given) in LABELLED and (expected := list(names())):
        if classify(given) is Kind.XARRAY and tuple(given.shape) != (len(expected),):
            raise ValueError(
                f"{name} has the shape {given.shape}, but needs an entry for each of the "
                f"{len(expected)} columns; make it from the stacked array's own coordinates"
            )
        row = table(name, given, one_row=True, names=names)
        given = np.asarray(row.rows).ravel() if row.n_rows == 1 else row.rows
    values = arrays.vector(name, arrays.with_gaps(name, given) if gaps else given)
    if values is not None and len(values) == 0:
        raise ValueError(f"{name} is empty, but needs one entry for each column")
    return values


def _from_frame(name: str, given: Any, expected: Sequence[str], how: Reading) -> Table:
    from .frames import Frame

    return of_frame(name, Frame(name, given, expected, how.match), how)


def of_frame(name: str, frame: "Frame", how: Reading) -> Table:
    if frame.vectors is not None:
        return table(frame.describe(frame.names[0]), frame.vectors)._replace(frame=frame)
    if how.compact and (matrix := frame.read_sparse()) is not None:
        return Table(sparse.compressed_rows(name, matrix), frame.names, None, frame.labels, frame)
    rows, dtypes = frame.read(how.threads)
    return Table(rows, frame.names, dtypes, frame.labels, frame, frame.is_row)
