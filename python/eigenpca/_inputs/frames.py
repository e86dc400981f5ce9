"""Reading pandas, Polars and PyArrow tables, through narwhals."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._extras import extra
from . import arrays, cells, digits, vectors
from .labels import ColumnLabels, Expected, Match, check_distinct, goes_by_name, names_of, order_of

with extra("frames"):
    import narwhals as nw

# What pandas calls a nameless index in Arrow and Parquet. Polars keeps no other trace of one.
_NAMELESS_INDEX = re.compile(r"__index_level_\d+__")
_NUMPY_TYPES: dict[str, np.dtype[Any]] = {
    "Boolean": np.dtype(bool),
    **{f"Float{bits}": np.dtype(f"float{bits}") for bits in (16, 32, 64)},
    **{f"Int{bits}": np.dtype(f"int{bits}") for bits in (8, 16, 32, 64)},
    **{f"UInt{bits}": np.dtype(f"uint{bits}") for bits in (8, 16, 32, 64)},
}
_NEAREST_TYPES: dict[str, np.dtype[Any]] = {
    **_NUMPY_TYPES,
    "Object": np.dtype(object),
    "Int128": np.dtype(np.int64),
    "UInt128": np.dtype(np.uint64),
}
_FLOAT64 = np.dtype(np.float64)
# Up to this many columns, a fit of many rows takes one or two passes.
_MOST_APART = 256
# From here on, copying a column takes longer than getting hold of it.
_LONG_COLUMN = 2**15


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
    vectors
        The library's own column, if there is but one and it holds a vector in each row.
    """

    def __init__(
        self, name: str, given: Any, expected: Sequence[str] = (), match: Match = Match.ALL
    ) -> None:
        self._name = name
        self.is_row = nw.dependencies.is_pandas_series(given)
        self.is_batch = _is_batch(given)
        if self.is_row:
            given = given.to_frame().T.infer_objects()
        elif self.is_batch:
            given = nw.dependencies.get_pyarrow().Table.from_batches([given])
        elif isinstance(given, nw.DataFrame):
            given = given.to_native()
        if not nw.dependencies.is_into_dataframe(given):
            raise TypeError(
                f"{name} is a {type(given).__name__}, whose rows are not in memory; "
                "collect it, or pass an iterator of its batches"
            )
        self.whole: Any = given
        labels = labels_of(given)
        names = names_of(labels)
        self.places = _feature_places(given, names, expected)
        offered = [names[place] for place in self.places]
        self.vectors = None
        if (place := _place_of_vectors(given, self.places, offered, expected, match)) is not None:
            self.places, self.vectors = [place], _column(given, place)
        elif goes_by_name(offered, expected, match) and offered != list(expected):
            self.places = [self.places[j] for j in order_of(name, offered, expected, match)]
        self.labels = labels.take(self.places)
        self.names = [names[place] for place in self.places]
        check_distinct(name, self.names)
        chosen = given if self.names == names else _selected(given, self.places)
        self.features: nw.DataFrame[Any] = nw.from_native(chosen, eager_only=True)

    def read(self, threads: int = 1) -> tuple[NDArray[Any], cells.ColumnTypes | None]:
        """The cells, as a view where that can be, and the columns' own types where they differ.

        Nulls become NaN, which the core refuses by row and name.
        """
        native, (n, d) = self.features.to_native(), self.features.shape
        if d == 0:
            return np.empty((n, d)), None
        types, are_plain = _types(native)
        if n == 0:
            real = (_FLOAT64 if (own := cells.core_type(t)) is None else own for t in set(types))
            return np.empty((n, d), np.result_type(*real)), None
        array = self._read_at_once(types) if are_plain else None
        if array is None:
            columns = [self._read_column(column) for column in self.features.iter_columns()]
            array = cells.side_by_side(columns, threads)
        return array, cells.own_types(types, array.dtype)

    def read_apart(self) -> list[NDArray[Any]] | None:
        """The columns one by one, if `read` would copy them, and a fit needs few passes.

        None too if they need another type than float32 or float64 to hold them all.
        """
        native, (n, d) = self.features.to_native(), self.features.shape
        if self.vectors is not None or n < _LONG_COLUMN or not 1 < d <= min(_MOST_APART, n // 8):
            return None
        types, are_plain = _types(native)
        if not are_plain or np.result_type(*set(types)).kind != "f":
            return None
        if _is_pandas(native) and (
            len(set(types)) == 1 or any(map(_omits_zeros, set(native.dtypes)))
        ):
            return None
        columns = [self._read_column(column) for column in self.features.iter_columns()]
        if [column.dtype for column in columns] != types or np.longdouble in {
            t.type for t in types
        }:
            return None
        whole = (column for column in columns if column.dtype.kind in "iu")
        return None if any(map(digits.exceeds_float64, whole)) else columns

    def read_sparse(self) -> Any:
        """A SciPy matrix if pandas leaves out most of the cells as zeros, else None."""
        native, (n, d) = self.features.to_native(), self.features.shape
        if not _is_pandas(native) or not any(map(_omits_zeros, set(native.dtypes))):
            return None
        held = [column.array for _, column in native.items()]
        if 2 * sum(array.npoints if _omits_zeros(array.dtype) else n for array in held) >= n * d:
            return None
        import scipy.sparse

        rows, values = [], []
        for j, array in enumerate(held):
            if _omits_zeros(array.dtype):
                rows.append(array.sp_index.indices)
                values.append(array.sp_values)
            else:
                dense = self._read_column(self.features[:, j])
                rows.append(np.flatnonzero(digits.rounded(dense)))
                values.append(dense[rows[-1]])
        if (common := cells.common_type(values)) == digits.PAIRS:  # SciPy cannot hold them
            return None
        stored = np.concatenate(values, dtype=np.float32 if common == np.float16 else common)
        starts = np.cumsum([0, *map(len, rows)])
        return scipy.sparse.csc_array((stored, np.concatenate(rows), starts), (n, d))

    def describe(self, column: str) -> str:
        return f'{self._name}\'s column "{column}"'

    def _read_at_once(self, types: list[np.dtype[Any]]) -> NDArray[Any] | None:
        """By the library's own conversion. None if that is slower, or may have rounded a cell."""
        native, distinct = self.features.to_native(), set(types)
        common = np.result_type(*distinct)
        array: NDArray[Any]
        if not _is_pandas(native):
            array = np.asarray(self.features.to_numpy())
        elif not all(isinstance(dtype, np.dtype) for dtype in set(native.dtypes)):
            common = common if common.kind == "f" else _FLOAT64
            array = native.to_numpy(common, na_value=np.nan)
        elif len(distinct) > 1 and len(native) >= _LONG_COLUMN:
            return None
        else:
            array = native.to_numpy(common)
        # Integers come as rounded floats if a null or a float is among them.
        if array.dtype != common:
            return None
        if common == _FLOAT64 and any(dtype.kind in "iu" for dtype in distinct):
            whole = [j for j, dtype in enumerate(types) if dtype.kind in "iu"]
            if digits.exceeds_float64(array[:, whole]):
                return None
        return array

    def _read_column(self, column: "nw.Series[Any]") -> NDArray[Any]:
        native, where = column.to_native(), self.describe(column.name)
        if isinstance(own := getattr(native, "dtype", None), np.dtype) and own.kind in "fiub":
            return arrays.numbers(where, native.to_numpy())
        if vectors.holds_vectors(native):
            raise TypeError(
                f"{where} holds vectors, but is not the only one; "
                f"pass it alone, as {self._name}[{column.name!r}] or by a query that reads "
                "only that column, or drop it"
            )
        dtype = column.dtype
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
        return arrays.exact(where, values)


def without_stored_index(given: Any, expected: Expected) -> Any:
    """The same kind of table, without the columns in which pandas stored its index."""
    if not (_is_batch(given) or nw.dependencies.is_into_dataframe(given)):
        return given
    names = names_of(labels_of(given))
    places = _feature_places(given, names, expected())
    return given if len(places) == len(names) else _selected(given, places)


def column_types(given: Any) -> list[np.dtype[Any]]:
    """The nearest NumPy type to each column's, nulls aside; float64 where there is none."""
    if _is_batch(given):
        given = nw.dependencies.get_pyarrow().Table.from_batches([given])
    return _types(given)[0] if nw.dependencies.is_into_dataframe(given) else []


def _types(given: Any) -> tuple[list[np.dtype[Any]], bool]:
    """The nearest NumPy types, and whether all are real ones that need no conversion."""
    if _is_pandas(given):
        declared = list(given.dtypes)
        # Nullable and Arrow types have the first attribute, and sparse ones the second.
        held = {t: getattr(t, "numpy_dtype", getattr(t, "subtype", t)) for t in set(declared)}
        nearest = {t: own if isinstance(own, np.dtype) else _FLOAT64 for t, own in held.items()}
        are_plain = all(
            isinstance(own, np.dtype) and own.type in cells.CORE_TYPES and t.kind in "fiub"
            for t, own in held.items()
        )
        return list(map(nearest.__getitem__, declared)), are_plain
    schema = nw.from_native(given, eager_only=True).schema
    called = [type(dtype).__name__ for dtype in schema.values()]
    return [_NEAREST_TYPES.get(t, _FLOAT64) for t in called], _NUMPY_TYPES.keys() >= set(called)


def _omits_zeros(dtype: Any) -> bool:
    fill = getattr(dtype, "fill_value", None)
    return not vectors.is_null(fill) and fill == 0 and dtype.kind in "fiub"


def _selected(given: Any, places: list[int]) -> Any:
    """By position and in the table's own library: narwhals refuses any repeated name."""
    if _is_arrow(given):
        return given.select(places)
    if _is_pandas(given):
        return given.iloc[:, places]
    return nw.from_native(given, eager_only=True)[:, places].to_native()


def _column(given: Any, place: int) -> Any:
    if _is_arrow(given):
        return given.column(place)
    return given.iloc[:, place] if _is_pandas(given) else given[:, place]


def _place_of_vectors(
    given: Any, places: list[int], names: list[str], expected: Sequence[str], match: Match
) -> int | None:
    """Of a lone column of vectors; or of the only such, if a model without names may choose."""
    if len(places) > 1:
        if expected or match is not Match.AMONG_OTHERS:
            return None
        _, are_plain = _types(given)
        places = [] if are_plain else places
    elif names == list(expected):
        return None
    found = [place for place in places if vectors.holds_vectors(_column(given, place))]
    return found[0] if len(found) == 1 else None


def _is_pandas(given: Any) -> bool:
    return bool(nw.dependencies.is_pandas_like_dataframe(given))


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
