"""Rows with missing cells, and their copy with those filled and every known cell exact."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import arrays, cells
from .kinds import Kind, classify
from .labels import Expected, Match
from .sliced import is_sparse
from .tables import Reading, table


class Gapped:
    """`table` has NaN for each missing cell.

    The core fills gaps in float64. So columns that need more digits reach it less an offset,
    and only the filled cells are taken from its result. With `names`, the rows are for a model of
    those features, which subtracts its own mean.
    """

    def __init__(self, name: str, given: Any, names: Expected | None = None) -> None:
        kind = classify(given)
        if kind in (Kind.ARRAY, Kind.DASK) or (kind is Kind.SLICED and not is_sparse(given)):
            given = arrays.with_gaps(name, given)
        if names is None:
            self.table = table(name, given)
        else:
            how = Reading(Match.AMONG_OTHERS, leading_axes=True)
            self.table = table(name, given, one_row=True, names=names, how=how)
        self._exact: Any = self.table.rows
        self._offsets: NDArray[Any] | None = None
        if isinstance(rows := self.table.rows, np.ndarray) and _is_wider_than_float64(rows):
            least = np.fmin.reduce(rows, axis=0).astype(np.longdouble)
            is_far = np.isfinite(least) & (abs(least) > cells.EXACT_IN_FLOAT64)
            self._offsets = np.where(is_far & (names is None), least, 0)
            self.table = self.table._replace(rows=rows - self._offsets)

    def filled_from(self, filled: NDArray[Any]) -> Any:
        """The result for the user, from the core's for `table`."""
        if self._offsets is not None:
            gaps = np.isnan(self._exact)
            filled = np.where(gaps, filled + self._offsets, self._exact)
            if not gaps.any():
                filled = self._exact.copy()
        if self.table.frame is None or self.table.frame.vectors is not None:
            return (
                filled.reshape(*self.table.axes, -1) if self.table.axes and filled.size else filled
            )
        from .frame_results import refilled

        result = refilled(self.table.frame, filled, np.isnan(self._exact))
        return result.iloc[0] if self.table.is_row else result


def _is_wider_than_float64(rows: NDArray[Any]) -> bool:
    if rows.dtype.kind == "f":
        return rows.dtype.itemsize > 8 and rows.size > 0
    return cells.exceeds_float64(rows)
