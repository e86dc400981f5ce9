"""Rows that come a batch at a time: from an iterator, or as the slices or chunks of an array."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from numpy.typing import NDArray

from . import arrays


@contextmanager
def rows_from(first: int | None, where: str = "") -> Iterator[None]:
    """Around work on a slice: makes a complaint about a cell give its row in the whole."""
    try:
        yield
    except (TypeError, ValueError) as error:
        if (row := getattr(error, "row", None)) is None:
            raise
        before, after = vars(error)["wording"]
        message = f"{before}{(first or 0) + row}{after}"
        raise type(error)(message if first is not None else f"in {where}: {message}") from None


def counts_for(batch: Any, counts: NDArray[Any], first: int) -> NDArray[Any]:
    """The weights of a batch that starts at row `first`."""
    shape = (batch if hasattr(batch, "shape") else arrays.loaded("X", batch)).shape
    end = first + (shape[0] if len(shape) > 1 else min(shape[0], 1))
    if end > len(counts):
        raise ValueError(f"weights has {len(counts)} entries, but there are more rows than that")
    return counts[first:end]
