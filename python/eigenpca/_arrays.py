"""Views what users hold as a NumPy array of real numbers, or says why it is not one."""

import os
import sys
from typing import Any

import numpy as np
from numpy.typing import NDArray

EXACT_IN_FLOAT64 = 2**53
"""Whole numbers beyond this lose digits in float64."""

_KINDS = {"c": "complex numbers", "U": "text", "S": "text", "T": "text", "M": "dates", "m": "times"}


def numbers(name: str, given: Any) -> NDArray[Any]:
    """An array of any real type and layout; a view wherever NumPy can make one."""
    if type(given) is np.ndarray and given.dtype.kind in "fiub":
        return given
    if isinstance(given, (str, os.PathLike)):
        raise TypeError(
            f"{name} must be an array, not the text or path {given!r}; "
            'open a file first, as with np.load(path, mmap_mode="r")'
        )
    try:
        array = loaded(given)
    except ValueError as error:
        if not isinstance(given, (list, tuple)):
            raise
        raise ValueError(
            f"{name} is not rectangular: its rows differ in length "
            f"(to fit batches of rows, pass iter({name}))"
        ) from error
    if hasattr(array, "mask") and np.ma.is_masked(array):
        first = np.unravel_index(np.argmax(np.ma.getmask(array)), array.shape)
        raise _about_cell(ValueError, name, first, "is masked; drop the row, or fill the cell")
    array = np.asarray(array)
    if array.dtype.kind == "O":
        return _from_objects(name, array)
    if array.dtype.kind not in "fiub":
        held = _KINDS.get(array.dtype.kind, "records")
        raise TypeError(f"{name} holds {held} ({array.dtype}), but PCA needs real numbers")
    return array


def is_dask(given: Any) -> bool:
    arrays = sys.modules.get("dask.array")
    return arrays is not None and isinstance(given, arrays.Array)


def loaded(given: Any) -> NDArray[Any]:
    """With any mask kept: np.asarray drops it, and the cells under it would count as data."""
    if is_dask(given):
        given = given.compute()
    if isinstance(given, (list, tuple)) and any(
        isinstance(part, np.ndarray) and hasattr(part, "mask") for part in given
    ):
        given = np.ma.asarray(given)
    array: NDArray[Any] = np.asanyarray(given)
    return array


def check_dimensions(name: str, shape: tuple[int, ...], *, one_row: bool = False) -> None:
    if len(shape) == 2 or (one_row and len(shape) == 1):
        return
    advice = ""
    if len(shape) == 1:
        advice = f"; for a single feature, pass {name}.reshape(-1, 1)"
    elif len(shape) > 2:
        advice = (
            f"; to make each image a row, pass {name}.reshape(len({name}), -1), "
            f"and to fit batches of rows, pass iter({name})"
        )
    raise ValueError(
        f"{name} must have 2 dimensions (rows, columns), but its shape is {shape}{advice}"
    )


def vector(name: str, given: Any) -> NDArray[Any] | None:
    if given is None:
        return None
    array = numbers(name, given)
    if array.ndim != 1:
        raise ValueError(f"{name} must have 1 dimension, but its shape is {array.shape}")
    return array


def _about_cell(kind: type[Exception], name: str, index: Any, complaint: str) -> Exception:
    """Its `row` lets a caller that reads in slices say where in the whole the cell is."""
    error = kind(f"{name}[{', '.join(str(i) for i in index)}] {complaint}")
    if len(index) == 2:
        vars(error)["row"] = int(index[0])
    return error


def _from_objects(name: str, array: NDArray[np.object_]) -> NDArray[np.float64]:
    if array.ndim == 0:
        raise TypeError(f"{name} must be an array of numbers, not {type(array.item()).__name__}")
    for index, value in np.ndenumerate(array):
        is_real = hasattr(value, "__float__") and not isinstance(
            value, (str, bytes, np.complexfloating, np.datetime64, np.timedelta64, np.ndarray)
        )
        if value is not None and not is_real:
            raise _about_cell(TypeError, name, index, f"is {value!r}, but PCA needs real numbers")
    try:
        return array.astype(np.float64)
    except OverflowError as error:
        raise ValueError(f"{name} holds a number beyond float64's range") from error
