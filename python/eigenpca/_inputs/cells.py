"""The types of cells: which the core reads, and how others become those without rounding."""

from collections.abc import Iterable, Sequence
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import NDArray

EXACT_IN_FLOAT64 = 2**53
"""Whole numbers beyond this lose digits in float64."""

CORE_TYPES = frozenset(np.dtype(code).type for code in "?bhilqBHILQefdg")
"""Listed, since `dtype.kind` does not tell: ml_dtypes' float8_e5m2 has the kind of NumPy's own."""

ColumnTypes = tuple[np.dtype[Any], ...]

# It holds every 64-bit integer on x86-64 and on Linux for Arm, and is float64 elsewhere.
_WIDEST: np.dtype[Any] = np.dtype(np.longdouble)
_FLOAT64 = np.dtype(np.float64)
_NOT_REAL = {
    "c": "complex numbers",
    "U": "text",
    "S": "text",
    "T": "text",
    "M": "dates",
    "m": "times",
}


def core_type(dtype: np.dtype[Any]) -> np.dtype[Any] | None:
    """A type that the core reads and that holds every value of this one, if there is any."""
    if dtype.type in CORE_TYPES:
        return dtype
    if dtype.type.__module__.startswith("ml_dtypes") and dtype.itemsize <= 2:
        if dtype.type.__name__.startswith(("float", "bfloat")):
            return np.dtype(np.float32)
        if dtype.type.__name__.startswith(("int", "uint")):
            return np.dtype(np.int16)
    return None


def real(name: str, array: NDArray[Any]) -> NDArray[Any]:
    """The array in a type that the core reads: itself, if it has one."""
    if array.dtype.type in CORE_TYPES:
        return array
    if array.dtype.kind == "O":
        return _from_objects(name, array)
    if (dtype := core_type(array.dtype)) is None:
        held = _NOT_REAL.get(array.dtype.kind, "records" if array.dtype.names else "unknown cells")
        raise TypeError(f"{name} holds {held} ({array.dtype}), but PCA needs real numbers")
    return array.astype(dtype)


def exceeds_float64(array: NDArray[Any]) -> bool:
    """Whether a cell is large enough to be a whole number that float64 rounds, or has rounded."""
    if array.size == 0:
        return False
    # Unlike max and min, these pass over NaN.
    most, least = np.fmax.reduce(array, axis=None), np.fmin.reduce(array, axis=None)
    return max(float(most), -float(least)) >= EXACT_IN_FLOAT64


def float_type(name: str, integers: NDArray[Any]) -> np.dtype[Any]:
    """float64, or the widest float where only that keeps every digit, as of nanosecond times."""
    if not exceeds_float64(integers):
        return _FLOAT64
    if np.finfo(_WIDEST).nmant < 63:
        large = integers[np.abs(integers.astype(np.float64)) >= EXACT_IN_FLOAT64]
        for value in large.tolist():
            if float(value) != value:
                raise _too_many_digits(name, value)
    return _WIDEST


def with_gaps(name: str, array: NDArray[Any], gaps: NDArray[np.bool_]) -> NDArray[Any]:
    """A copy in floats, with NaN at the gaps, whatever was there, and the other cells exact."""
    known = array.copy()
    known[gaps] = np.zeros((), array.dtype)
    known = real(name, known)
    if known.dtype.kind != "f":
        known = known.astype(float_type(name, known))
    known[gaps] = np.nan
    return known


def with_all_digits(
    name: str, rounded: NDArray[np.float64], objects: NDArray[np.object_]
) -> NDArray[Any]:
    """`rounded` is `objects` in float64. It is widened if that changed any whole number."""
    large = np.flatnonzero(np.abs(rounded) >= EXACT_IN_FLOAT64)
    lost = {
        place: int(value)
        for place, value in zip(large, objects.flat[large], strict=True)
        if isinstance(value, Integral) and float(value) != int(value)
    }
    if not lost:
        return rounded
    exact = rounded.astype(_WIDEST)
    for place, value in lost.items():
        # In two parts that float64 holds: NumPy takes some integers through float64.
        leading = float(value)
        exact.flat[place] = _WIDEST.type(leading) + _WIDEST.type(float(value - int(leading)))
        if int(exact.flat[place]) != value:
            raise _too_many_digits(name, value)
    return exact


def side_by_side(names: Iterable[str], columns: Sequence[NDArray[Any]]) -> NDArray[Any]:
    """Columns of any real types as one matrix, in a type that holds them all."""
    common = np.result_type(*{column.dtype for column in columns})
    if common == _FLOAT64:
        needed = {
            float_type(name, column)
            for name, column in zip(names, columns, strict=True)
            if column.dtype.kind in "iu"
        }
        common = np.result_type(common, *needed)
    return np.array(columns, dtype=common).T


def own_types(declared: Iterable[np.dtype[Any]], common: np.dtype[Any]) -> ColumnTypes | None:
    """Each column's type before it became `common`, or None if that changed none."""
    dtypes = tuple(
        _FLOAT64 if (own := core_type(dtype)) is None else own.newbyteorder("=")
        for dtype in declared
    )
    return None if set(dtypes) <= {common.newbyteorder("=")} else dtypes


def about_cell(kind: type[Exception], name: str, index: Any, complaint: str) -> Exception:
    """Like the core's, it lets a caller that reads in slices say where in the whole the cell is."""
    error = kind(f"{name}[{', '.join(str(i) for i in index)}] {complaint}")
    if len(index) == 2:
        vars(error).update(row=int(index[0]), wording=(f"{name}[", f", {index[1]}] {complaint}"))
    return error


def _too_many_digits(name: str, value: int) -> ValueError:
    return ValueError(
        f"{name} holds {value}, which has more digits than this machine's floats; "
        "subtract an offset from its column, or convert it to float64 to round it"
    )


def _from_objects(name: str, array: NDArray[np.object_]) -> NDArray[Any]:
    if array.ndim == 0:
        raise TypeError(f"{name} must be an array of numbers, not {type(array.item()).__name__}")
    for index, value in np.ndenumerate(array):
        is_real = hasattr(value, "__float__") and not isinstance(
            value, (str, bytes, np.complexfloating, np.datetime64, np.timedelta64, np.ndarray)
        )
        if value is not None and not is_real:
            raise about_cell(TypeError, name, index, f"is {value!r}, but PCA needs real numbers")
    try:
        rounded = array.astype(np.float64)
    except OverflowError as error:
        raise ValueError(f"{name} holds a number beyond float64's range") from error
    return with_all_digits(name, rounded, array)
