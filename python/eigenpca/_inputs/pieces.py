"""Any kind of input as tables in memory, one after another."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

from . import queries, sliced, sparse
from .batches import check_batch, rows_along, rows_from
from .kinds import WRAPPERS, Kind, classify
from .labels import Expected
from .tables import Reading, Table, table
from .wrappers import unwrapped

_END = object()


class Piece(NamedTuple):
    table: Table
    first: int
    """Where it starts along the first axis of the whole."""

    @property
    def length(self) -> int:
        """Along that axis."""
        return self.table.axes[0] if self.table.axes else self.table.n_rows

    @contextmanager
    def naming_rows(self) -> Iterator[None]:
        """Around work on the table: makes a complaint about a cell give its place in the whole."""
        with rows_from(self.first), rows_along(self.table.axes):
            yield


def pieces(
    name: str, given: Any, names: Expected, how: Reading, result_columns: int = 1
) -> Iterator[Piece]:
    """What is in memory is one piece. A file's slices leave room for a result of that width."""
    kind = classify(given)
    if kind is Kind.QUERY:
        return queries.each_of(given, lambda parts: read_each(name, parts, names, how))
    if kind in WRAPPERS:
        # Once for all slices: a map of the globe has a million labels.
        given, _ = unwrapped(name, given, names(), how.match)
    return read_each(name, _parts(name, given, result_columns), names, how)


def read_each(name: str, parts: Any, names: Expected, how: Reading) -> Iterator[Piece]:
    first, parts = 0, iter(parts)
    while True:
        with rows_from(first):
            if (part := next(parts, _END)) is _END:
                return
            piece = Piece(table(name, part, one_row=True, names=names, how=how), first)
        yield piece
        first += piece.length


def slices(name: str, given: Any, result_columns: int) -> Iterator[Any]:
    """Of an array with rows, in memory or not."""
    if classify(given) is Kind.SLICED and sliced.is_by_column(given):
        given = given[:]
    if classify(given) is Kind.SPARSE:
        given = sparse.as_csr(name, given)
    return (given[rows] for rows in sliced.row_slices(given, result_columns))


def checked(batches: Any) -> Iterator[Any]:
    for batch in batches:
        check_batch(batch)
        yield batch


def _parts(name: str, given: Any, result_columns: int) -> Iterator[Any]:
    kind = classify(given)
    if kind is Kind.DASK_FRAME or (kind is Kind.DASK and given.ndim == 2):
        from .dask import computed_bands

        return computed_bands(given)
    if kind is Kind.SLICED or (kind is Kind.DASK and given.ndim > 2):
        return slices(name, given, result_columns)
    return checked(given) if kind is Kind.BATCHES else iter([given])
