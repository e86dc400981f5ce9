"""Checks rows, and keeps what scikit-learn's validation would lose: masks, labels and digits."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import issparse

from .. import _inputs
from .._inputs import Kind, Table, arrays, cells, classify, digits, sparse, xarray
from .._inputs.kinds import is_a
from .._inputs.labels import Expected, names_of
from . import array_api

# The core reads these as they are, and finds NaN as it goes. Other types become the first.
READING: dict[str, Any] = {
    "dtype": [np.dtype(code).type for code in "dfgbhilqBHILQ?"],
    "ensure_all_finite": False,
}
SPARSE = ("csr", "csc")
_READ_AS_IS = frozenset(map(np.dtype, READING["dtype"]))
# Beyond this a frame repays its validation, which keeps one of sparse columns sparse.
_SMALL_FRAME_CELLS = 2**19


def is_plain(X: Any) -> bool:
    """Whether scikit-learn's validation would hand it back as it is."""
    return (
        (type(X) is np.ndarray or (issparse(X) and X.format in SPARSE))
        and X.ndim == 2
        and 0 not in X.shape
        and X.dtype in _READ_AS_IS
    )


def plain_cells(X: Any, names: NDArray[Any]) -> NDArray[Any] | None:
    """Those of a small frame with just these columns, if NumPy holds them without loss."""
    if (
        not (is_a(X, "pandas", "DataFrame") or is_a(X, "polars", "DataFrame"))
        or X.shape[0] * X.shape[1] > _SMALL_FRAME_CELLS
        or list(X.columns) != list(names)
        or (len(X) > 1 and not is_plain(X[:1].to_numpy()))  # objects are slow to make
    ):
        return None
    array: NDArray[Any] = X.to_numpy()
    return array if is_plain(array) and not digits.exceeds_float64(array) else None


def prepared(X: Any, names: Expected = tuple) -> Any:
    """X for scikit-learn to validate: without masked cells or a stored index, and in order."""
    kind = classify(X)
    if kind is Kind.FRAME:
        from .._inputs.frames import Frame, without_stored_index

        X = without_stored_index(X, names)
        if X.shape[1] != 1 or (vectors := Frame("X", X).vectors) is None:
            return X
        X = vectors
    if kind is Kind.SPARSE:
        return X if issparse(X) else sparse.as_csr("X", X)
    if kind is Kind.SERIES:
        return X
    if kind is Kind.XARRAY:
        X, _ = xarray.in_order("X", X, names())
    array = arrays.unmasked("X", array_api.to_numpy(X) if array_api.is_dispatched(X) else X)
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
    if whole and digits.exceeds_float64(rows[:, whole]):
        return _inputs.table("X", X).rows
    return rows


def table(X: Any, rows: Any, names: Sequence[str]) -> Table:
    """The validated rows, with the types that their columns had in X."""
    dtypes = None if rows is X else cells.own_types(_column_types(X), rows.dtype)
    return _inputs.table("X", rows)._replace(names=names, dtypes=dtypes)


def checked_weights(given: Any, count: int) -> NDArray[Any] | None:
    if given is None:
        return None
    weights = arrays.numbers("sample_weight", given)
    if weights.ndim == 0:
        weights = np.full(count, weights)
    if weights.shape != (count,):
        raise ValueError(f"sample_weight must have shape ({count},), not {weights.shape}")
    if not (valid := np.isfinite(weights) & (weights >= 0)).all():
        row = valid.argmin()
        raise ValueError(f"sample_weight[{row}] is {weights[row]}; it must be finite and >= 0")
    return weights


def refuse_empty_columns(rows: Any, weights: NDArray[Any] | None, names: Sequence[str]) -> None:
    """The core refuses NaN unless it fills a column, and then any row that counts shows it."""
    row = 0 if weights is None else weights.argmax()
    if issparse(rows) or not np.isfinite(digits.rounded(rows[row])).all():
        refuse_non_finite(rows, names)


def refuse_non_finite(rows: Any, names: Sequence[str]) -> None:
    rows = digits.rounded(rows)
    if np.isfinite(rows.data if issparse(rows) else rows).all():
        return
    if isinstance(rows, np.ndarray):
        places = np.argwhere(~np.isfinite(rows))
    else:
        rows = sparse.as_csr("X", rows)
        entries = rows.tocoo()
        places = np.column_stack([entries.row, entries.col])[~np.isfinite(entries.data)]
    if len(places):
        row, column = places[0]
        label = f'(column "{names[column]}") ' if names else ""
        value = "NaN" if np.isnan(rows[row, column]) else "infinite"
        is_empty = len(places) >= rows.shape[0] == np.count_nonzero(places[:, 1] == column) > 1
        advice = "so is all its column: drop that" if is_empty else "drop the row, or fill the cell"
        complaint = f"{label}is {value}; {advice}"
        raise cells.about_cell(ValueError, "X", (row, column), complaint)


def _column_types(X: Any) -> list[np.dtype[Any]]:
    if classify(X) is Kind.FRAME:
        from .._inputs.frames import column_types

        return column_types(X)
    return [X.dtype] * int(X.shape[1])
