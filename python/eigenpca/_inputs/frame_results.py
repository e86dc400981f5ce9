"""Results as the kind of table that was given."""

import json
from collections.abc import Callable, Sequence
from decimal import Decimal
from functools import partial
from typing import Any

import narwhals as nw
import numpy as np
from numpy.typing import NDArray

from . import digits
from .frames import Frame, column_types
from .labels import pandas_index


def like(frame: Frame, values: NDArray[Any], labels: Sequence[Any] | None) -> Any:
    """The values as the same kind of table, with pandas' index kept. Records give their fields."""
    library = nw.get_native_namespace(frame.features)
    index = nw.maybe_get_index(frame.features)
    by_name = {name: values[name].flatten() for name in values.dtype.names or ()}
    if index is not None:
        columns = None if labels is None else pandas_index(library, labels)
        table = library.DataFrame(by_name or values, index=index, columns=columns, copy=False)
        return table.iloc[0] if frame.is_row else table
    if not by_name:
        names = [f"column_{j}" for j in range(values.shape[1])] if labels is None else labels
        by_name = dict(zip(map(str, names), np.ascontiguousarray(values.T), strict=True))
    if frame.is_batch:
        return library.RecordBatch.from_pydict(by_name)
    return nw.from_dict(by_name, backend=frame.features.implementation).to_native()


def refilled(frame: Frame, filled: NDArray[Any], gaps: NDArray[np.bool_]) -> Any:
    """A copy of the table with its gaps taken from `filled`, where NaN leaves a gap open.

    A column in which nothing is filled stays as it is, type and all.
    """
    dtypes = column_types(frame.features.to_native())
    changed = {
        frame.places[j]: _column(frame, j, dtypes[j], filled[:, j], gaps[:, j])
        for j in np.flatnonzero((gaps & ~np.isnan(digits.rounded(filled))).any(axis=0)).tolist()
    }
    whole, library = frame.whole, nw.get_native_namespace(frame.features)
    if frame.features.implementation.is_pyarrow():
        table = _arrow_with(whole, changed)
        return table.combine_chunks().to_batches()[0] if frame.is_batch else table
    if frame.features.implementation.is_polars():
        return whole.with_columns(column.alias(whole.columns[j]) for j, column in changed.items())
    columns = {j: changed.get(j, column.array) for j, (_, column) in enumerate(whole.items())}
    return library.DataFrame(columns, index=whole.index).set_axis(whole.columns, axis=1)


def _column(
    frame: Frame, j: int, dtype: np.dtype[Any], filled: NDArray[Any], gaps: NDArray[np.bool_]
) -> Any:
    """Feature j in floats, or in its own type where they would round a known cell."""
    column = frame.features[:, j]
    real = np.promote_types(dtype, np.float32) if dtype.kind == "f" else np.dtype(np.float64)
    floats = digits.converted(filled, real).copy()
    if real.itemsize <= 8 and digits.parts(filled)[1][~gaps].any():
        return _in_own_type(frame, column, filled, gaps, round)
    if column.dtype in (nw.Decimal, nw.Object) and any(map(_is_long_decimal, column.to_list())):
        scale = getattr(column.dtype, "scale", None)
        return _in_own_type(frame, column, filled, gaps, partial(_nearest_decimal, scale))
    implementation = frame.features.implementation
    if implementation.is_pandas_like():
        return floats
    library = nw.get_native_namespace(frame.features)
    nulls = np.isnan(floats) & column.is_null().to_numpy()
    if implementation.is_pyarrow():
        return library.array(floats, mask=nulls)
    return library.Series(floats).scatter(np.flatnonzero(nulls), None)


def _nearest_decimal(scale: int | None, value: float) -> Decimal:
    return Decimal(np.format_float_positional(float(value), precision=scale, trim="-"))


def _is_long_decimal(value: Any) -> bool:
    """Whether it has more digits than its float64 shows."""
    return isinstance(value, Decimal) and value.is_finite() and Decimal(repr(float(value))) != value


def _in_own_type(
    frame: Frame,
    column: "nw.Series[Any]",
    filled: NDArray[Any],
    gaps: NDArray[np.bool_],
    nearest: Callable[[Any], int | Decimal],
) -> Any:
    values = column.to_list()
    rows = np.flatnonzero(gaps & ~np.isnan(digits.rounded(filled)))
    for row, fill in zip(rows, digits.as_objects(filled[rows]), strict=True):
        values[row] = nearest(fill)
    library, own = nw.get_native_namespace(frame.features), column.to_native()
    try:
        if frame.features.implementation.is_pyarrow():
            return library.array(values, own.type)
        if frame.features.implementation.is_polars():
            return library.Series(values, dtype=own.dtype)
        return library.array(np.array(values, dtype=object), own.dtype)
    except (OverflowError, TypeError, ValueError) as error:
        raise ValueError(
            f"{frame.describe(column.name)} has known cells that float64 would round, and a "
            f"filled one beyond the range of {column.dtype}; subtract an offset from the column"
        ) from error


def _arrow_with(table: Any, changed: dict[int, Any]) -> Any:
    retyped = {}
    for place, column in changed.items():
        field = table.field(place)
        table = table.set_column(place, field.with_type(column.type), column)
        if column.type != field.type:
            retyped[field.name] = np.dtype(column.type.to_pandas_dtype()).name
    if not (retyped and (stored := table.schema.pandas_metadata)):
        return table
    # to_pandas would try to turn these columns back into the types that pandas noted.
    for noted in stored.get("columns", ()):
        if name := retyped.get(noted.get("field_name")):
            noted.update(pandas_type=name, numpy_type=name, metadata=None)
    return table.replace_schema_metadata({**table.schema.metadata, b"pandas": json.dumps(stored)})
