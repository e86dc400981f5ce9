"""Views what users hold as a NumPy array of real numbers, or says why it is not one."""

import os
from collections.abc import Mapping
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import cells
from .kinds import Kind, classify

_SCALARS = cells.CORE_TYPES | {float, int, bool, type(None)}
_ARRAY_PROTOCOLS = ("__array__", "__array_interface__", "__array_struct__")

_Masks = list[tuple[tuple[int, ...], NDArray[np.bool_]]]
"""The index of each masked part of a sequence, and its mask."""


def numbers(name: str, given: Any) -> NDArray[Any]:
    """An array of any real type and layout; a view wherever NumPy can make one."""
    if type(given) is np.ndarray and given.dtype.type in cells.CORE_TYPES:
        return given
    return cells.real(name, np.asarray(unmasked(name, given)))


def unmasked(name: str, given: Any) -> NDArray[Any]:
    """An array of any type, in which no cell is masked."""
    array = loaded(name, given)
    if (mask := mask_of(array)) is not None:
        first = np.unravel_index(np.argmax(mask), array.shape)
        raise cells.about_cell(ValueError, name, first, "is masked; drop the row, or fill the cell")
    return array


def loaded(name: str, given: Any) -> NDArray[Any]:
    """With any mask kept: np.asarray drops it, and the cells under it would count as data."""
    if isinstance(given, (str, os.PathLike)):
        raise TypeError(
            f"{name} must be an array, not the text or path {given!r}; "
            'open a file first, as with np.load(path, mmap_mode="r")'
        )
    return _from_sequence(name, given) if _is_sequence(given) else _from_array_like(given)


def mask_of(array: NDArray[Any]) -> NDArray[np.bool_] | None:
    """None unless a cell is masked."""
    # np.ma is slow to import, and is imported on first use.
    is_masked = hasattr(array, "mask") and np.ma.is_masked(array)
    return np.ma.getmaskarray(array) if is_masked else None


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


def _from_array_like(given: Any) -> NDArray[Any]:
    array: NDArray[Any] = np.asanyarray(given.compute() if classify(given) is Kind.DASK else given)
    return array


def _is_sequence(given: Any) -> bool:
    """Whether NumPy would convert it item by item."""
    cls = type(given)
    if cls is list or cls is tuple:
        return True
    if (
        any(hasattr(given, protocol) for protocol in _ARRAY_PROTOCOLS)
        or not (hasattr(cls, "__len__") and hasattr(cls, "__getitem__"))
        or isinstance(given, (str, Mapping))
    ):
        return False
    try:
        memoryview(given).release()
    except TypeError:
        return True
    return False


def _from_sequence(name: str, given: Any) -> NDArray[Any]:
    masks: _Masks = []
    types = set(map(type, given))
    if types <= {list, tuple}:
        types = set(map(type, chain.from_iterable(given)))
    parts = given if types <= _SCALARS else _without_masks(given, (), masks)
    try:
        array: NDArray[Any] = np.asarray(parts)
    except ValueError as error:
        raise ValueError(
            f"{name} is not rectangular: its rows differ in length "
            f"(to fit batches of rows, pass iter({name}))"
        ) from error
    # NumPy rounds whole numbers to float64 if a float is among them.
    if array.dtype.type is np.float64 and types != {float} and cells.exceeds_float64(array):
        array = cells.with_all_digits(name, array, np.array(parts, dtype=object))
    if not masks:
        return array
    whole = np.zeros(array.shape, dtype=bool)
    for index, mask in masks:
        whole[index] = mask
    return np.ma.masked_array(array, whole)


def _without_masks(sequence: Any, index: tuple[int, ...], masks: _Masks) -> Any:
    """The sequence with each array in it read once, and that array's mask moved to `masks`."""
    # Anything deeper than a matrix is refused for its shape.
    if len(index) == 2 or _SCALARS.issuperset(map(type, sequence)):
        return sequence
    parts = list(sequence)
    for place, part in enumerate(parts):
        if type(part) is np.ndarray:
            continue
        if _is_sequence(part):
            parts[place] = _without_masks(part, (*index, place), masks)
        elif hasattr(part, "__array__"):
            array = _from_array_like(part)
            if (mask := mask_of(array)) is not None:
                masks.append(((*index, place), mask))
            # np.ma.masked is a float64, and would widen the cells beside it.
            is_masked_cell = mask is not None and array.ndim == 0
            parts[place] = False if is_masked_cell else np.asarray(array)[()]
    return parts
