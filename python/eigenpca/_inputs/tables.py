"""Any kind of input as rows in memory, in the form that the core reads."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from . import arrays, cells, sparse, xarray
from .kinds import Kind, classify
from .labels import ColumnLabels, Expected, are_positions, names_of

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

    @property
    def n_rows(self) -> int:
        if isinstance(self.rows, tuple):
            return len(self.rows[2]) - 1
        return 1 if self.is_row else len(self.rows)


def table(name: str, given: Any, *, one_row: bool = False, names: Expected = tuple) -> Table:
    """Labelled columns are put in the order of `names()`, if there are any."""
    if not isinstance(given, np.ndarray):
        if isinstance(given, Table):
            return given
        kind = classify(given)
        if kind is Kind.FRAME:
            return _from_frame(name, given, names())
        if kind is Kind.SERIES and one_row and not are_positions(given.index, expected := names()):
            return _from_frame(name, given, expected)
        # Before NumPy reads a file whole, only to find it the wrong shape.
        if shape := getattr(given, "shape", None):
            arrays.check_dimensions(name, tuple(shape), one_row=one_row)
        if kind is Kind.SPARSE:
            return Table(sparse.compressed_rows(name, given), is_row=given.ndim == 1)
        if kind is Kind.XARRAY:
            bare, labels = xarray.in_order(name, given, names())
            return table(name, bare, one_row=one_row)._replace(
                names=names_of(labels), labels=labels
            )
    rows = arrays.numbers(name, given)
    arrays.check_dimensions(name, rows.shape, one_row=one_row)
    return Table(rows, is_row=rows.ndim == 1)


def _from_frame(name: str, given: Any, expected: Sequence[str]) -> Table:
    from .frames import Frame

    frame = Frame(name, given, expected)
    rows, dtypes = frame.read()
    return Table(rows, frame.names, dtypes, frame.labels, frame, frame.is_row)
