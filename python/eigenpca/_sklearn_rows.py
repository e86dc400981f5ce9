"""Keeps what scikit-learn's validation would lose: masks, labels, digits and columns' types."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from . import _inputs
from ._inputs import Kind, Table, arrays, cells, classify, xarray
from ._inputs.labels import Expected, names_of


def prepared(X: Any, names: Expected = tuple) -> Any:
    """X for scikit-learn to validate: without masked cells or a stored index, and in order."""
    kind = classify(X)
    if kind is Kind.FRAME:
        from ._inputs.frames import without_stored_index

        return without_stored_index(X, names)
    if kind in (Kind.SPARSE, Kind.SERIES):
        return X
    if kind is Kind.XARRAY:
        X, _ = xarray.in_order("X", X, names())
    array = arrays.unmasked("X", X)
    # scikit-learn reads a list of float32 rows as float64.
    return (
        array.astype(np.float64) if array.dtype == np.float32 and not hasattr(X, "dtype") else array
    )


def xarray_names(X: Any) -> list[str]:
    return names_of(xarray.labels_of(X)) if classify(X) is Kind.XARRAY else []


def with_all_digits(X: Any, rows: Any) -> Any:
    """The validated rows, or X read anew if they have rounded its whole numbers."""
    if rows is X or not isinstance(rows, np.ndarray) or rows.dtype != np.float64:
        return rows
    whole = [j for j, dtype in enumerate(_column_types(X)) if dtype.kind in "iuO"]
    if whole and cells.exceeds_float64(rows[:, whole]):
        return _inputs.table("X", X).rows
    return rows


def table(X: Any, rows: Any, names: Sequence[str]) -> Table:
    """The validated rows, with the types that their columns had in X."""
    dtypes = None if rows is X else cells.own_types(_column_types(X), rows.dtype)
    return _inputs.table("X", rows)._replace(names=names, dtypes=dtypes)


def _column_types(X: Any) -> list[np.dtype[Any]]:
    if classify(X) is Kind.FRAME:
        from ._inputs.frames import column_types

        return column_types(X)
    return [X.dtype] * int(X.shape[1])
