"""Views what users hold as a NumPy array of real numbers, or says why it is not one."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

_KINDS = {"c": "complex numbers", "U": "text", "S": "text", "T": "text", "M": "dates", "m": "times"}


def numbers(name: str, given: Any) -> NDArray[Any]:
    """An array of any real type and layout; a view wherever NumPy can make one."""
    if type(given) is np.ndarray and given.dtype.kind in "fiub":
        return given
    _refuse_masked(name, given)
    try:
        array = np.asarray(given)
    except ValueError as error:
        raise ValueError(
            f"{name} is not rectangular: its rows differ in length "
            f"(to fit batches of rows, pass iter({name}))"
        ) from error
    if array.dtype.kind == "O":
        return _from_objects(name, array)
    if array.dtype.kind not in "fiub":
        held = _KINDS.get(array.dtype.kind, "records")
        raise TypeError(f"{name} holds {held} ({array.dtype}), but PCA needs real numbers")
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


def _cell(name: str, index: Any) -> str:
    return f"{name}[{', '.join(str(i) for i in index)}]"


def _refuse_masked(name: str, given: Any) -> None:
    """NumPy drops the mask when it converts, and the cells under it would count as data."""
    parts = given if isinstance(given, (list, tuple)) else [given]
    if any(isinstance(part, np.ndarray) and hasattr(part, "mask") for part in parts):
        masked = np.ma.asarray(given)
        if np.ma.is_masked(masked):
            first = np.unravel_index(np.argmax(masked.mask), masked.shape)
            raise ValueError(f"{_cell(name, first)} is masked; drop the row, or fill the cell")


def _from_objects(name: str, array: NDArray[np.object_]) -> NDArray[np.float64]:
    if array.ndim == 0:
        raise TypeError(f"{name} must be an array of numbers, not {type(array.item()).__name__}")
    for index, value in np.ndenumerate(array):
        is_real = hasattr(value, "__float__") and not isinstance(
            value, (str, bytes, np.complexfloating, np.datetime64, np.timedelta64, np.ndarray)
        )
        if value is not None and not is_real:
            raise TypeError(f"{_cell(name, index)} is {value!r}, but PCA needs real numbers")
    try:
        return array.astype(np.float64)
    except OverflowError as error:
        raise ValueError(f"{name} holds a number beyond float64's range") from error
