"""Tells apart the kinds of input, and turns those in memory into what the core reads."""

import re
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence, Set
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from . import _arrays, _sparse

if TYPE_CHECKING:
    from ._frames import Frame


class Table(NamedTuple):
    """Rows in memory."""

    rows: NDArray[Any] | _sparse.Compressed
    names: Sequence[str] = ()
    frame: "Frame | None" = None
    is_row: bool = False


def table(name: str, given: Any, *, one_row: bool = False, names: Sequence[str] = ()) -> Table:
    """A frame's columns are put in the order of `names`, if there are any."""
    if not isinstance(given, np.ndarray):
        if isinstance(given, Table):
            return given
        if _is_frame(given) or (one_row and _is_labelled_row(given, names)):
            from ._frames import Frame

            frame = Frame(name, given)
            rows = frame.to_array(frame.order_of(names) if names else None)
            return Table(rows, names or frame.names, frame, frame.is_row)
        # Before NumPy reads a file whole, only to find it the wrong shape.
        if shape := getattr(given, "shape", None):
            _arrays.check_dimensions(name, tuple(shape), one_row=one_row)
        if hasattr(given, "tocsr"):
            return Table(_sparse.compressed_rows(name, given), is_row=given.ndim == 1)
    rows = _arrays.numbers(name, given)
    _arrays.check_dimensions(name, rows.shape, one_row=one_row)
    return Table(rows, is_row=rows.ndim == 1)


def is_labelled(given: Any) -> bool:
    """Whether its columns can have names."""
    return not isinstance(given, np.ndarray) and (_is_frame(given) or _is_series(given))


def is_sliced(given: Any) -> bool:
    """An array that is read by slicing, such as h5py's or Zarr's."""
    kind = type(given)
    return (
        hasattr(kind, "__getitem__")
        and not any(hasattr(kind, name) for name in ("__array_interface__", "__dlpack__", "tocsr"))
        and not _is_frame(given)
        and len(getattr(given, "shape", ())) == 2
        and not isinstance(given, memoryview)
    )


def is_batches(given: Any) -> bool:
    """Anything to iterate over that is not itself an array. A list is taken for nested rows."""
    return isinstance(given, Iterator) or (
        isinstance(given, Iterable)
        and not isinstance(given, (Sequence, Mapping, Set))
        and not any(hasattr(given, name) for name in ("__array__", "shape"))
    )


@contextmanager
def rows_from(first: int | None, where: str = "") -> Iterator[None]:
    """Around work on a slice: makes a complaint about a cell give its row in the whole."""
    try:
        yield
    except (TypeError, ValueError) as error:
        if (row := getattr(error, "row", None)) is None:
            raise
        message = re.sub(r", in row \d+ of this batch,", "", str(error))
        message = re.sub(r"\[\d+", f"[{(first or 0) + row}", message, count=1)
        raise type(error)(message if first is not None else f"in {where}: {message}") from None


def _is_frame(given: Any) -> bool:
    return hasattr(type(given), "columns")


def _is_series(given: Any) -> bool:
    pandas = sys.modules.get("pandas")
    return pandas is not None and isinstance(given, pandas.Series)


def _is_labelled_row(given: Any, names: Sequence[str]) -> bool:
    """The index 0, 1, 2, ... says nothing, unless the features bear those names."""
    if not _is_series(given):
        return False
    positions = range(len(given))
    return list(given.index) != list(positions) or set(names) == set(map(str, positions))
