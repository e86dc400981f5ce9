"""Rows that come a batch at a time: from an iterator, or as the slices or chunks of an array."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import cells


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


@contextmanager
def rows_along(axes: tuple[int, ...]) -> Iterator[None]:
    """Around work on an array whose leading axes were made one: gives a row its index in those."""
    try:
        yield
    except (TypeError, ValueError) as error:
        if not axes or (row := getattr(error, "row", None)) is None:
            raise
        before, after = vars(error)["wording"]
        first, *others = map(int, np.unravel_index(row, axes))
        after = "".join(f", {place}" for place in others) + after
        raise cells.about_row(type(error), before, first, after) from None


def check_batch(batch: Any) -> None:
    if type(batch) in (list, tuple) and batch and len(getattr(batch[0], "shape", ())) >= 2:
        raise TypeError(
            "a batch must be one matrix of rows; of a pair (X, y), pass X alone, "
            "as with (batch[0] for batch in batches)"
        )


def counts_for(n_rows: int, counts: NDArray[Any], first: int) -> NDArray[Any]:
    """The weights of a batch that starts at row `first`."""
    end = first + n_rows
    if end > len(counts):
        raise ValueError(f"weights has {len(counts)} entries, but there are more rows than that")
    return counts[first:end]
