"""pandas, Polars and PyArrow tables, through narwhals. Imported when the first one arrives."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._extras import extra

with extra("frames"):
    import narwhals as nw

_EXACT_IN_FLOAT64 = 2**53


class Frame:
    """A table as it was given. A pandas Series is one row, labelled by its index."""

    def __init__(self, name: str, given: Any) -> None:
        self._name = name
        self.is_row = nw.dependencies.is_pandas_series(given)
        if self.is_row:
            given = given.to_frame().T.infer_objects()
        elif type(given).__name__ == "RecordBatch":
            given = nw.dependencies.get_pyarrow().table(given)
        if not nw.dependencies.is_into_dataframe(given):
            raise TypeError(
                f"{name} is a {type(given).__name__}, whose rows are not in memory; "
                "collect it, or pass an iterator of its batches"
            )
        self.labels: list[Any] = list(getattr(given, "column_names", None) or given.columns)
        self.names = [str(label) for label in self.labels]
        for column, count in Counter(self.names).items():
            if count > 1:
                raise ValueError(f'{name} has the column "{column}" {count} times')
        self._frame = nw.from_native(given, eager_only=True)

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
        types = frame.schema
        for label, dtype in types.items():
            if not (dtype.is_numeric() or dtype == nw.Boolean) and len(frame) > 0:
                raise TypeError(
                    f'the column "{label}" of {self._name} holds {dtype}, but PCA needs real '
                    "numbers; drop it, or encode it"
                )
        if len(frame) == 0 or not types:
            return np.empty(frame.shape)
        if len(set(types.values())) == 1 and (array := frame.to_numpy()).dtype.kind in "fiub":
            return array
        columns = [_column_values(column) for column in frame.iter_columns()]
        # Nanosecond timestamps beside floats need more digits than float64 has.
        long = any(
            column.dtype.kind in "iu"
            and max(int(column.max()), -int(column.min())) > _EXACT_IN_FLOAT64
            for column in columns
        )
        common = np.longdouble if long else np.result_type(*{column.dtype for column in columns})
        return np.array(columns, dtype=common).T

    def like(self, values: NDArray[Any], labels: Sequence[Any] | None) -> Any:
        """The values as the same kind of table, with pandas' index kept."""
        index = nw.maybe_get_index(self._frame)
        if index is not None:
            library = nw.get_native_namespace(self._frame)
            table = library.DataFrame(values, index=index, columns=labels, copy=False)
            return table.iloc[0] if self.is_row else table
        names = None if labels is None else [str(label) for label in labels]
        return nw.from_numpy(values, names, backend=self._frame.implementation).to_native()


def _column_values(column: "nw.Series[Any]") -> NDArray[Any]:
    if column.dtype == nw.Decimal or (column.null_count() > 0 and column.dtype != nw.Float32):
        column = column.cast(nw.Float64)
    values = column.to_numpy()
    return values if values.dtype.kind in "fiub" else column.cast(nw.Float64).to_numpy()
