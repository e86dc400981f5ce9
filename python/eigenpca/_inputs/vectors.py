"""A column with a vector in each row, such as embeddings, as a matrix."""

import sys
from collections.abc import Mapping, Sized
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import cells

_ARROW_LISTS = ("list", "large_list", "fixed_size_list")


def holds_vectors(column: Any) -> bool:
    """Of a column of pandas, Polars or PyArrow, or a NumPy array of objects. An empty one may."""
    if (arrow := _arrow_type(column)) is not None:
        return str(getattr(arrow, "storage_type", arrow)).startswith(_ARROW_LISTS)
    if _is_polars(column):
        return type(column.dtype).__name__ in ("List", "Array")
    if column.dtype != object or column.ndim != 1:
        return False
    return len(column) == 0 or is_vector(next((cell for cell in column if not is_null(cell)), None))


def is_vector(cell: Any) -> bool:
    is_sized = isinstance(cell, Sized) and not isinstance(cell, (str, bytes, Mapping))
    return is_sized and getattr(cell, "ndim", 1) > 0


def is_null(cell: Any) -> bool:
    is_nan = isinstance(cell, float) and cell != cell
    return is_nan or cell is None or cell is getattr(sys.modules.get("pandas"), "NA", None)


def matrix(name: str, column: Any) -> NDArray[Any]:
    """A view where the vectors lie end to end. Python objects stay a column of objects."""
    if _arrow_type(column) is not None:
        return _from_arrow(name, column)
    return _from_polars(name, column) if _is_polars(column) else np.asarray(column)


def common_length(name: str, lengths: NDArray[Any]) -> int:
    """Refuses the first row that is null, which a negative length marks, or of another length."""
    if len(lengths) == 0:
        return 0
    if lengths.min() == lengths.max() >= 0:
        return int(lengths[0])
    if lengths.min() < 0:
        row = int(np.argmax(lengths < 0))
        raise cells.about_row(ValueError, "row ", row, f" of {name} is null; drop that row")
    values, firsts, counts = np.unique(lengths, return_index=True, return_counts=True)
    usual = values[np.lexsort((firsts, -counts))[0]]
    row = int(np.argmax(lengths != usual))
    raise cells.about_row(
        ValueError,
        f"{name} is not rectangular: row ",
        row,
        f" has length {lengths[row]}, where others have {usual}; drop that row, or mend it",
    )


def _is_polars(column: Any) -> bool:
    return isinstance(column, getattr(sys.modules.get("polars"), "Series", ()))


def _arrow_type(column: Any) -> Any:
    """None unless the column is PyArrow's, or pandas' wrapper of one."""
    arrow = sys.modules.get("pyarrow")
    if arrow is not None and isinstance(column, (arrow.Array, arrow.ChunkedArray)):
        return column.type
    return getattr(column.dtype, "pyarrow_dtype", None)


def _from_arrow(name: str, column: Any) -> NDArray[Any]:
    import pyarrow  # type: ignore[import-untyped]
    import pyarrow.compute  # type: ignore[import-untyped]

    if not isinstance(column, (pyarrow.Array, pyarrow.ChunkedArray)):
        column = pyarrow.array(column)
    if storage := getattr(column.type, "storage_type", None):
        column = column.cast(storage)
    lengths = pyarrow.compute.list_value_length(column).fill_null(-1).to_numpy()
    width = common_length(name, lengths) or getattr(column.type, "list_size", 0)
    flat: NDArray[Any] = pyarrow.compute.list_flatten(column).to_numpy(zero_copy_only=False)
    return flat.reshape(len(column), width)


def _from_polars(name: str, column: Any) -> NDArray[Any]:
    is_fixed = hasattr(column.dtype, "size")
    lengths = (column.arr if is_fixed else column.list).len().cast(int).fill_null(-1)
    width = common_length(name, lengths.to_numpy())
    array: NDArray[Any] = (column if is_fixed else column.list.to_array(width)).to_numpy()
    return array
