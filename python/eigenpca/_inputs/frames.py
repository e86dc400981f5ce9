"""Reading pandas, Polars and PyArrow tables, through narwhals."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._extras import extra
from . import arrays, cells
from .labels import ColumnLabels, Expected, check_distinct, names_of, order_of

with extra("frames"):
    import narwhals as nw

# What pandas calls a nameless index in Arrow and Parquet. Polars keeps no other trace of one.
_NAMELESS_INDEX = re.compile(r"__index_level_\d+__")
_NUMPY_TYPES: dict[str, np.dtype[Any]] = {
    "Boolean": np.dtype(bool),
    "Object": np.dtype(object),
    "Int128": np.dtype(np.int64),
    "UInt128": np.dtype(np.uint64),
    **{f"Float{bits}": np.dtype(f"float{bits}") for bits in (16, 32, 64)},
    **{f"Int{bits}": np.dtype(f"int{bits}") for bits in (8, 16, 32, 64)},
    **{f"UInt{bits}": np.dtype(f"uint{bits}") for bits in (8, 16, 32, 64)},
}


class Frame:
    """A table's features, in the expected order. A pandas Series is one row.

    Attributes
    ----------
    whole
        The library's own table, with every column. A record batch has become a PyArrow table.
    places
        Where each feature is in `whole`.
    features
        Those columns alone, in narwhals.
    """

    def __init__(self, name: str, given: Any, expected: Sequence[str] = ()) -> None:
        self._name = name
        self.is_row = nw.dependencies.is_pandas_series(given)
        self.is_batch = _is_batch(given)
        if self.is_row:
            given = given.to_frame().T.infer_objects()
        elif self.is_batch:
            given = nw.dependencies.get_pyarrow().Table.from_batches([given])
        if nw.dependencies.is_dask_dataframe(given):
            raise TypeError(f"{name} is a Dask DataFrame; pass {name}.to_dask_array()")
        if not nw.dependencies.is_into_dataframe(given):
            raise TypeError(
                f"{name} is a {type(given).__name__}, whose rows are not in memory; "
                "collect it, or pass an iterator of its batches"
            )
        self.whole: Any = given
        labels = labels_of(given)
        names = names_of(labels)
        check_distinct(name, names)
        self.places = _feature_places(given, names, expected)
        if expected:
            order = order_of(name, [names[place] for place in self.places], expected)
            self.places = [self.places[place] for place in order]
        self.labels = labels.take(self.places)
        self.names = [names[place] for place in self.places]
        self.features: nw.DataFrame[Any] = nw.from_native(given, eager_only=True)
        if self.names != names:
            self.features = self.features[:, self.places]

    def read(self) -> tuple[NDArray[Any], cells.ColumnTypes | None]:
        """The cells, as a view where that can be, and the columns' own types where they differ.

        Nulls become NaN, which the core refuses by row and name.
        """
        features = self.features
        if 0 in features.shape:
            return np.empty(features.shape), None
        types = set(features.schema.values())
        if len(types) == 1 and _is_plain(dtype := types.pop()):
            array = np.asarray(features.to_numpy())
            # Integers come as rounded floats if a null is among them.
            if array.dtype.kind in ("f" if dtype.is_float() else "iub"):
                return array, None
        columns = [self._read_column(column) for column in features.iter_columns()]
        array = cells.side_by_side(map(self.describe, self.names), columns)
        return array, cells.own_types(column_types(features.to_native()), array.dtype)

    def describe(self, column: str) -> str:
        return f'{self._name}\'s column "{column}"'

    def _read_column(self, column: "nw.Series[Any]") -> NDArray[Any]:
        dtype = column.dtype
        where = self.describe(column.name)
        if _is_plain(dtype) and (column.null_count() == 0 or dtype == nw.Float32):
            values = column.to_numpy()
        elif column.null_count() == len(column):
            values = np.full(len(column), np.nan)
        elif dtype.is_integer():
            values = _integers(where, column)
        elif dtype.is_numeric() or dtype == nw.Boolean:
            values = column.cast(nw.Float64).to_numpy()
        elif dtype in (nw.Object, nw.Unknown):
            # pandas keeps decimals as objects, and has number types that narwhals does not know.
            values = np.asarray(column.to_native())
        else:
            raise TypeError(
                f"{where} holds {dtype}, but PCA needs real numbers; drop it, or encode it"
            )
        if values.dtype.kind == "O":
            values = np.where(column.is_null().to_numpy(), np.nan, values)
        return arrays.numbers(where, values)


def without_stored_index(given: Any, expected: Expected) -> Any:
    """The same kind of table, without the columns in which pandas stored its index."""
    if not (_is_batch(given) or nw.dependencies.is_into_dataframe(given)):
        return given
    names = names_of(labels_of(given))
    places = _feature_places(given, names, expected())
    if len(places) == len(names):
        return given
    if _is_arrow(given):
        return given.select(places)
    return nw.from_native(given, eager_only=True)[:, places].to_native()


def column_types(given: Any) -> list[np.dtype[Any]]:
    """The nearest NumPy type to each column's, nulls aside; float64 where there is none."""
    other = np.dtype(np.float64)
    if nw.dependencies.is_pandas_like_dataframe(given):
        # Nullable and Arrow types have the first attribute, and sparse ones the second.
        held = (getattr(t, "numpy_dtype", getattr(t, "subtype", t)) for t in given.dtypes)
        return [dtype if isinstance(dtype, np.dtype) else other for dtype in held]
    if _is_batch(given):
        given = nw.dependencies.get_pyarrow().Table.from_batches([given])
    if not nw.dependencies.is_into_dataframe(given):
        return []
    schema = nw.from_native(given, eager_only=True).schema
    return [_NUMPY_TYPES.get(type(dtype).__name__, other) for dtype in schema.values()]


def _is_batch(given: Any) -> bool:
    return type(given).__name__ == "RecordBatch"


def _is_arrow(given: Any) -> bool:
    return _is_batch(given) or nw.dependencies.is_pyarrow_table(given)


def labels_of(given: Any) -> ColumnLabels:
    """Of every column, a stored index included."""
    columns = given.column_names if _is_arrow(given) else given.columns
    return ColumnLabels(columns, getattr(columns, "names", ()))


def _feature_places(given: Any, names: Sequence[str], expected: Sequence[str]) -> list[int]:
    """Every column but those of a stored pandas index, unless they are expected by name."""
    index = set(filter(_NAMELESS_INDEX.fullmatch, names))
    if _is_arrow(given) and (stored := given.schema.pandas_metadata):
        # A range is stored as a description, and has no column.
        index.update(level for level in stored.get("index_columns", ()) if isinstance(level, str))
    index.difference_update(expected)
    return [place for place, name in enumerate(names) if name not in index]


def _integers(where: str, column: "nw.Series[Any]") -> NDArray[Any]:
    """Of a column that has nulls, or 128 bits. Its library would round it to float64."""
    known = column.fill_null(0)
    if _is_plain(column.dtype):
        values = known.to_numpy()
    elif known.min() >= -(2**63) and known.max() < 2**63:
        values = known.cast(nw.Int64).to_numpy()
    else:
        values = np.array(known.to_list(), dtype=object)
    if column.null_count() == 0:
        return values
    return cells.with_gaps(where, values, column.is_null().to_numpy())


def _is_plain(dtype: "nw.dtypes.DType") -> bool:
    """Whether NumPy has the type."""
    is_number = dtype.is_float() or dtype.is_integer() or dtype == nw.Boolean
    return is_number and dtype not in (nw.Int128, nw.UInt128)
