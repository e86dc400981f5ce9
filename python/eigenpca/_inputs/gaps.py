"""Rows with missing cells, and their copy with those filled and every known cell exact."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import arrays, cells, digits
from .kinds import Kind, classify
from .labels import Expected, Match, names_of, order_of
from .sliced import Selection, is_sparse
from .tables import Reading, Table, table
from .wrappers import unwrapped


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
            nearest, remainder = digits.parts(rows)
            least = np.fmin.reduce(nearest, axis=0)
            is_far = np.isfinite(least) & (abs(least) > digits.EXACT_IN_FLOAT64)
            self._offsets = np.where(is_far & (names is None), least, 0)
            if self._offsets.any():
                self.table = self.table._replace(rows=(nearest - self._offsets) + remainder)

    def filled_from(self, filled: NDArray[Any]) -> Any:
        """The result for the user, from the core's for `table`."""
        if self._offsets is not None:
            fills, filled = filled.reshape(self._exact.shape), self._exact.copy()
            if (gaps := np.isnan(digits.rounded(filled))).any():
                offsets = np.broadcast_to(self._offsets, gaps.shape)
                fills = digits.sum_of(fills[gaps], offsets[gaps])
                filled[gaps] = digits.converted(fills, filled.dtype)
        if self.table.frame is None or self.table.frame.vectors is not None:
            filled = digits.as_objects(filled)
            return (
                filled.reshape(*self.table.axes, -1) if self.table.axes and filled.size else filled
            )
        from .frame_results import refilled

        result = refilled(self.table.frame, filled, np.isnan(digits.rounded(self._exact)))
        return result.iloc[0] if self.table.is_row else result


def with_places(
    name: str, given: Any, expected: Sequence[str]
) -> tuple[NDArray[Any], list[int] | None]:
    """A wrapper's cells, dense and in their own order, and where the expected columns are."""
    bare, own = unwrapped(name, given)
    _, ordered = unwrapped(name, given, expected, Match.AMONG_OTHERS)
    if classify(bare) is Kind.SPARSE or is_sparse(bare):
        bare = bare[:].toarray()
    dense = arrays.with_gaps(name, bare[:] if isinstance(bare, Selection) else bare)
    dense = digits.as_objects(arrays.matrix(name, dense))
    if ordered is None or ordered == own:
        return dense, None
    if own is None:
        raise ValueError(f"{name} has columns whose names repeat; rename or drop them")
    return dense, order_of(name, names_of(own), names_of(ordered), Match.AMONG_OTHERS)


def check_no_gap(name: str, row: Table) -> None:
    values = row.rows[0] if isinstance(row.rows, tuple) else row.rows
    if len(gaps := np.flatnonzero(np.isnan(digits.rounded(cells.real(name, values))))):
        j = row.rows[1][gaps[0]] if isinstance(row.rows, tuple) else gaps[0]
        column = f'(column "{row.names[j]}") ' if row.names else ""
        advice = "drop the row; or if that column has no known cell, begin with two rows or more"
        raise cells.about_cell(ValueError, name, (0, j), f"{column}is NaN; {advice}")


def _is_wider_than_float64(rows: NDArray[Any]) -> bool:
    if rows.dtype.kind == "f":
        return rows.dtype.itemsize > 8 and rows.size > 0
    return digits.needs_pairs(rows)
