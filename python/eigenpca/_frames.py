"""pandas, Polars and PyArrow tables, through narwhals. Imported when the first one arrives."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _arrays
from ._extras import extra

with extra("frames"):
    import narwhals as nw

# The column in which pandas stores a nameless index, in Arrow and Parquet.
_STORED_INDEX = re.compile(r"__index_level_\d+__")


class Frame:
    """A table as it was given. A pandas Series is one row, labelled by its index."""

    def __init__(self, name: str, given: Any) -> None:
        self._name = name
        self.is_row = nw.dependencies.is_pandas_series(given)
        self._is_batch = type(given).__name__ == "RecordBatch"
        if self.is_row:
            given = given.to_frame().T.infer_objects()
        elif self._is_batch:
            given = nw.dependencies.get_pyarrow().Table.from_batches([given])
        if nw.dependencies.is_dask_dataframe(given):
            raise TypeError(f"{name} is a Dask DataFrame; pass {name}.to_dask_array()")
        if not nw.dependencies.is_into_dataframe(given):
            raise TypeError(
                f"{name} is a {type(given).__name__}, whose rows are not in memory; "
                "collect it, or pass an iterator of its batches"
            )
        is_arrow = nw.dependencies.is_pyarrow_table(given)
        self.labels: list[Any] = list(given.column_names if is_arrow else given.columns)
        self.names = [str(label) for label in self.labels]
        for column, count in Counter(self.names).items():
            if count > 1:
                raise ValueError(f'{name} has the column "{column}" {count} times')
        self._frame = nw.from_native(given, eager_only=True)
        if stored := list(filter(_STORED_INDEX.fullmatch, self.names)):
            self._frame = self._frame.drop(stored)
            self.labels = [label for label in self.labels if label not in stored]
            self.names = [column for column in self.names if column not in stored]

    def order_of(self, expected: Sequence[str]) -> list[int]:
        """Where each of the expected columns is."""
        places = {column: place for place, column in enumerate(self.names)}
        for column in expected:
            if column not in places:
                raise ValueError(f'{self._name} lacks the column "{column}"')
        if unknown := places.keys() - set(expected):
            first = min(unknown, key=places.__getitem__)
            raise ValueError(f'{self._name} has the column "{first}", which was not fitted')
        return [places[column] for column in expected]

    def to_array(self, order: list[int] | None = None) -> NDArray[Any]:
        """Nulls become NaN, which the core refuses by row and name. A view, where that can be."""
        frame = self._frame
        if order is not None and order != sorted(order):
            frame = frame[:, order]
        if 0 in frame.shape:
            return np.empty(frame.shape)
        types = set(frame.schema.values())
        is_uniform = len(types) == 1 and _is_plain(types.pop())
        if is_uniform and (array := frame.to_numpy()).dtype.kind in "fiub":
            return np.asarray(array)
        columns = [self._values(column) for column in frame.iter_columns()]
        # Nanosecond timestamps beside floats need more digits than float64 has.
        long = any(
            column.dtype.kind in "iu"
            and max(int(column.max()), -int(column.min())) > _arrays.EXACT_IN_FLOAT64
            for column in columns
        )
        common = np.longdouble if long else np.result_type(*{column.dtype for column in columns})
        return np.array(columns, dtype=common).T

    def like(self, values: NDArray[Any], labels: Sequence[Any] | None) -> Any:
        """The values as the same kind of table, with pandas' index kept."""
        index = nw.maybe_get_index(self._frame)
        if index is not None:
            library = nw.get_native_namespace(self._frame)
            columns = None if labels is None else library.Index(labels)
            table = library.DataFrame(values, index=index, columns=columns, copy=False)
            return table.iloc[0] if self.is_row else table
        names = [f"column_{j}" for j in range(values.shape[1])] if labels is None else labels
        by_name = dict(zip(map(str, names), np.ascontiguousarray(values.T), strict=True))
        if self._is_batch:
            return nw.get_native_namespace(self._frame).RecordBatch.from_pydict(by_name)
        return nw.from_dict(by_name, backend=self._frame.implementation).to_native()

    def _values(self, column: "nw.Series[Any]") -> NDArray[Any]:
        dtype = column.dtype
        where = f'{self._name}\'s column "{column.name}"'
        if _is_plain(dtype) and (column.null_count() == 0 or dtype == nw.Float32):
            cells = column.to_numpy()
        elif dtype.is_numeric() or dtype == nw.Boolean:
            cells = column.cast(nw.Float64).to_numpy()
        elif dtype in (nw.Object, nw.Unknown) or column.null_count() == len(column):
            # pandas keeps decimals as objects, and has number types that narwhals does not know.
            cells = np.asarray(column.to_native())
        else:
            raise TypeError(
                f"{where} holds {dtype}, but PCA needs real numbers; drop it, or encode it"
            )
        if cells.dtype.kind == "O":
            cells = np.where(column.is_null().to_numpy(), np.nan, cells)
        return _arrays.numbers(where, cells)


def _is_plain(dtype: "nw.dtypes.DType") -> bool:
    """Whether NumPy has the type."""
    is_number = dtype.is_float() or dtype.is_integer() or dtype == nw.Boolean
    return is_number and dtype not in (nw.Int128, nw.UInt128)
