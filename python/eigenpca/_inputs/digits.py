"""Whole numbers beyond 2^53 beside floats or gaps, which none of NumPy's types holds everywhere.

Such a matrix is held as pairs: each cell's nearest float64, and what that leaves of it. Only the
core computes with them; NumPy refuses to, as they are records.
"""

from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import NDArray

EXACT_IN_FLOAT64 = 2**53
"""Whole numbers beyond this lose digits in float64."""

_NEAREST, _REMAINDER = "eigenpca nearest", "eigenpca remainder"
PAIRS = np.dtype([(_NEAREST, np.float64), (_REMAINDER, np.float64)])
_MOST_BITS = 64


def rounded(array: NDArray[Any]) -> NDArray[Any]:
    """In one of NumPy's own types: itself, unless it holds pairs."""
    return array[_NEAREST] if array.dtype == PAIRS else array


def exceeds_float64(array: NDArray[Any]) -> bool:
    """Whether a cell is large enough to be a whole number that float64 rounds, or has rounded."""
    if array.size == 0:
        return False
    # Unlike max and min, these pass over NaN.
    most, least = np.fmax.reduce(array, axis=None), np.fmin.reduce(array, axis=None)
    return max(float(most), -float(least)) >= EXACT_IN_FLOAT64


def needs_pairs(array: NDArray[Any]) -> bool:
    """Whether it would beside a float."""
    return array.dtype == PAIRS or (array.dtype.kind in "iu" and exceeds_float64(array))


def parts(array: NDArray[Any]) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Of any real type: the nearest float64 to each cell, and the remainder."""
    if array.dtype == PAIRS:
        return array[_NEAREST], array[_REMAINDER]
    nearest = array.astype(np.float64)
    if array.dtype.itemsize < 8:
        return nearest, np.zeros_like(nearest)
    if array.dtype.kind == "f":
        remainder = np.subtract(
            array, nearest, where=np.isfinite(nearest), out=np.zeros_like(array)
        )
        return nearest, remainder.astype(np.float64)
    low_bits = array & array.dtype.type(0x7FF)  # what is left has at most 53 bits
    return nearest, ((array - low_bits).astype(np.float64) - nearest) + low_bits


def paired(nearest: NDArray[np.float64], remainder: NDArray[np.float64] | float) -> NDArray[Any]:
    pairs = np.empty(nearest.shape, PAIRS)
    pairs[_NEAREST], pairs[_REMAINDER] = nearest, remainder
    return pairs


def sum_of(a: NDArray[np.float64], b: NDArray[np.float64]) -> NDArray[Any]:
    """a + b exactly, as pairs (Knuth's two-sum)."""
    total = a + b
    from_b = total - a
    return paired(total, (a - (total - from_b)) + (b - from_b))


def converted(array: NDArray[Any], dtype: np.dtype[Any]) -> NDArray[Any]:
    """`astype`, where either type may be pairs."""
    if array.dtype == dtype:
        return array
    if dtype == PAIRS:
        return paired(*parts(array))
    if array.dtype != PAIRS:
        return array.astype(dtype)
    total: NDArray[Any] = array[_NEAREST].astype(dtype)
    return total + array[_REMAINDER].astype(dtype) if dtype.itemsize > 8 else total


def as_objects(array: NDArray[Any]) -> NDArray[Any]:
    """Pairs as Python's floats, and as the nearest `int` beyond 2^53. Other types stay."""
    if array.dtype != PAIRS:
        return array
    nearest, remainder = parts(array)
    objects = nearest.astype(object)
    is_long = np.isfinite(nearest) & (abs(nearest) >= EXACT_IN_FLOAT64)
    wholes = zip(nearest[is_long].tolist(), remainder[is_long].tolist(), strict=True)
    objects[is_long] = np.array([int(most) + round(rest) for most, rest in wholes], object)
    return objects


def lost(nearest: NDArray[np.float64], objects: NDArray[np.object_]) -> dict[int, int]:
    """The whole numbers among the objects that float64 has changed, by their flat places."""
    large = np.flatnonzero(np.abs(nearest) >= EXACT_IN_FLOAT64)
    return {
        place: int(value)
        for place, value in zip(large.tolist(), objects.flat[large], strict=True)
        if isinstance(value, Integral) and float(value) != int(value)
    }


def restored(name: str, nearest: NDArray[np.float64], objects: NDArray[np.object_]) -> NDArray[Any]:
    """The objects in float64, or as pairs if that changes any whole number."""
    if not (changed := lost(nearest, objects)):
        return nearest
    remainder = np.zeros_like(nearest)
    for place, value in changed.items():
        if (abs(value) // (value & -value)).bit_length() > _MOST_BITS:
            raise ValueError(
                f"{name} holds {value}, which has more than {_MOST_BITS} significant bits; "
                "subtract an offset from its column, or convert it to float64 to round it"
            )
        remainder.flat[place] = value - int(float(value))
    return paired(nearest, remainder)
