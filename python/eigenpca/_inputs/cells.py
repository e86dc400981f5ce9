"""The types of cells: which the core reads, and how others become those without rounding."""

import os
import reprlib
from collections.abc import Iterable, Sequence, Sized
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import digits

CORE_TYPES = frozenset(np.dtype(code).type for code in "?bhilqBHILQefdg")
"""Listed, since `dtype.kind` does not tell: ml_dtypes' float8_e5m2 has the kind of NumPy's own."""

BFLOAT16_BITS = np.dtype([("eigenpca bfloat16", np.uint16)])
"""For PyTorch's bfloat16, which NumPy lacks. The field's name tells it from other records."""

ColumnTypes = tuple[np.dtype[Any], ...]

_FLOAT64 = np.dtype(np.float64)
# A copy is bound by memory, which a few threads saturate.
_COPYING_THREADS = 4
_CELLS_PER_THREAD = 2**21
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


def is_bfloat16(dtype: np.dtype[Any]) -> bool:
    """The core takes any two bytes of the kind "V" for it, so no other such type may get there."""
    is_named = dtype.type.__name__ == "bfloat16" and dtype.type.__module__.startswith("ml_dtypes")
    return (is_named and dtype.isnative) or dtype == BFLOAT16_BITS


def real(name: str, array: NDArray[Any]) -> NDArray[Any]:
    """The array in one of NumPy's real types, or as pairs: itself, if it is so already."""
    if array.dtype.type in CORE_TYPES or array.dtype == digits.PAIRS:
        return array
    if array.dtype == BFLOAT16_BITS:
        bits = array.view(np.uint16).astype(np.uint32)
        bits <<= 16
        return bits.view(np.float32)
    if array.dtype.kind == "O":
        return _from_objects(name, array)
    if (dtype := core_type(array.dtype)) is None:
        held = _NOT_REAL.get(array.dtype.kind, "records" if array.dtype.names else "unknown cells")
        raise TypeError(f"{name} holds {held} ({array.dtype}), but PCA needs real numbers")
    return array.astype(dtype)


def with_gaps(name: str, array: NDArray[Any], gaps: NDArray[np.bool_]) -> NDArray[Any]:
    """A copy in floats or pairs, with NaN at the gaps, whatever was there, and the rest exact."""
    known = array.copy()
    known[gaps] = np.zeros((), array.dtype)
    known = real(name, known)
    if known.dtype.kind != "f":
        known = digits.converted(known, digits.PAIRS if digits.needs_pairs(known) else _FLOAT64)
    digits.rounded(known)[gaps] = np.nan
    return known


def common_type(parts: Sequence[NDArray[Any]]) -> np.dtype[Any]:
    """One that holds every cell of these arrays."""
    types = {part.dtype for part in parts}
    if digits.PAIRS in types:
        return digits.PAIRS
    common = np.result_type(*types)
    is_rounding = common == _FLOAT64 and any(map(digits.needs_pairs, parts))
    return digits.PAIRS if is_rounding else common


def joined(parts: Sequence[NDArray[Any]], axis: int) -> NDArray[Any]:
    common = common_type(parts)
    return np.concatenate([digits.converted(part, common) for part in parts], axis)


def side_by_side(columns: Sequence[NDArray[Any]], threads: int = 1) -> NDArray[Any]:
    """Columns of any real types as one matrix. 0 threads leaves their number open."""
    stacked = np.empty((len(columns), len(columns[0])), common_type(columns))
    is_paired = stacked.dtype == digits.PAIRS
    most = threads or os.cpu_count() or 1
    count = min(most, _COPYING_THREADS, len(columns), stacked.size // _CELLS_PER_THREAD or 1)

    def copy(part: int) -> None:
        for j in range(part * len(columns) // count, (part + 1) * len(columns) // count):
            stacked[j] = digits.converted(columns[j], digits.PAIRS) if is_paired else columns[j]

    if count == 1:
        copy(0)
    else:
        from concurrent.futures import ThreadPoolExecutor

        with ThreadPoolExecutor(count) as pool:
            list(pool.map(copy, range(count)))
    return stacked.T


def own_types(declared: Iterable[np.dtype[Any]], common: np.dtype[Any]) -> ColumnTypes | None:
    """Each column's type before it became `common`, or None if that changed none."""
    declared = list(declared)
    own = {
        dtype: _FLOAT64 if (core := core_type(dtype)) is None else core.newbyteorder("=")
        for dtype in set(declared)
    }
    is_unchanged = set(own.values()) <= {common.newbyteorder("=")}
    return None if is_unchanged else tuple(map(own.__getitem__, declared))


def about_row(kind: type[Exception], before: str, row: int, after: str) -> Exception:
    """Like the core's, it lets a caller that reads in slices say where in the whole the row is."""
    error = kind(f"{before}{row}{after}")
    vars(error).update(row=row, wording=(before, after))
    return error


def about_cell(kind: type[Exception], name: str, index: Any, complaint: str) -> Exception:
    if len(index) < 2:
        return kind(f"{name}[{', '.join(map(str, index))}] {complaint}")
    others = ", ".join(map(str, index[1:]))
    return about_row(kind, f"{name}[", int(index[0]), f", {others}] {complaint}")


def _from_objects(name: str, array: NDArray[np.object_]) -> NDArray[Any]:
    for index, value in np.ndenumerate(array):
        is_real = hasattr(value, "__float__") and not isinstance(
            value, (Sized, np.complexfloating, np.datetime64, np.timedelta64)
        )
        if value is not None and not is_real:
            shown = " ".join(reprlib.repr(value).split())
            raise about_cell(TypeError, name, index, f"is {shown}, but PCA needs real numbers")
    try:
        rounded = array.astype(np.float64)
    except OverflowError as error:
        raise ValueError(f"{name} holds a number beyond float64's range") from error
    return digits.restored(name, rounded, array)
