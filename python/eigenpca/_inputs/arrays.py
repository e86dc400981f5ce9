"""Views what users hold as a NumPy array of real numbers, or says why it is not one."""

import os
from collections.abc import Callable, Mapping
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import advice, cells, digits, tensors, vectors
from .kinds import Kind, classify

_SCALARS = cells.CORE_TYPES | {float, int, bool, type(None)}
_ARRAY_PROTOCOLS = ("__array__", "__array_interface__", "__array_struct__")
_MOST_DIMENSIONS = 32

_Masks = list[tuple[tuple[int, ...], NDArray[np.bool_]]]
"""The index of each masked part of a sequence, and its mask."""


def numbers(name: str, given: Any) -> NDArray[Any]:
    """An array of any real type and layout; a view wherever NumPy can make one."""
    if type(given) is np.ndarray and given.dtype.type in cells.CORE_TYPES:
        return given
    return digits.rounded(exact(name, given))


def exact(name: str, given: Any) -> NDArray[Any]:
    """As `numbers`, but as pairs where only they keep every digit."""
    return cells.real(name, np.asarray(unmasked(name, given)))


def matrix(
    name: str, given: Any, *, compact: bool = False, leaves_out: Callable[[], bool] = lambda: True
) -> NDArray[Any]:
    """As `exact`, but a column that is masked throughout becomes NaN, as land in a sea.

    With `compact`, bfloat16 stays as it is: the core reads it, and NumPy's sums may not.
    """
    if type(given) is np.ndarray and given.dtype.type in cells.CORE_TYPES:
        return given
    array = tensors.as_array(given) if tensors.is_tensor(given) else loaded(name, given)
    if (mask := mask_of(array)) is not None:
        _refuse_masked(
            name, mask & ~mask.all(axis=tuple(range(mask.ndim - 1))) if leaves_out() else mask
        )
        return cells.with_gaps(name, np.asarray(array), mask)
    array = np.asarray(array)
    return array if compact and cells.is_bfloat16(array.dtype) else cells.real(name, array)


def with_gaps(name: str, given: Any) -> NDArray[Any]:
    """An array of any type, with NaN for each masked cell."""
    array = loaded(name, given)
    mask = mask_of(array)
    return array if mask is None else cells.with_gaps(name, np.asarray(array), mask)


def unmasked(name: str, given: Any) -> NDArray[Any]:
    """An array of any type, in which no cell is masked."""
    array = loaded(name, given)
    if (mask := mask_of(array)) is not None:
        _refuse_masked(name, mask)
    return array


def loaded(name: str, given: Any) -> NDArray[Any]:
    """With any mask kept: np.asarray drops it, and the cells under it would count as data."""
    kind = classify(given)
    if kind in (Kind.ANNDATA, Kind.QUERY) or isinstance(given, (str, os.PathLike, Mapping)):
        raise advice.not_an_array(name, given)
    if kind is Kind.VECTORS:
        array = vectors.matrix(name, given)
    elif _is_sequence(given):
        return _from_sequence(name, given)
    else:
        array = _from_array_like(given)
    if array.dtype.kind != "O":
        return array
    if array.ndim == 0:
        raise advice.not_an_array(name, array.item())
    if not vectors.holds_vectors(array):
        return array
    return _from_sequence(name, list(array)) if len(array) else np.empty((0, 0))


def mask_of(array: NDArray[Any]) -> NDArray[np.bool_] | None:
    """None unless a cell is masked."""
    # np.ma is slow to import, and is imported on first use.
    is_masked = hasattr(array, "mask") and np.ma.is_masked(array)
    return np.ma.getmaskarray(array) if is_masked else None


def check_dimensions(
    name: str, shape: tuple[int, ...], *, one_row: bool = False, given: Any = None
) -> None:
    """`given` is what has this shape, for advice that suits it."""
    if len(shape) != 2 and not (one_row and len(shape) == 1):
        raise advice.not_a_matrix(name, shape, given)


def vector(name: str, given: Any) -> NDArray[Any] | None:
    if given is None:
        return None
    array = numbers(name, given)
    if array.ndim != 1:
        raise ValueError(f"{name} must have 1 dimension, but its shape is {array.shape}")
    return array


def _refuse_masked(name: str, mask: NDArray[np.bool_]) -> None:
    if mask.any():
        first = np.unravel_index(np.argmax(mask), mask.shape)
        raise cells.about_cell(ValueError, name, first, "is masked; drop the row, or fill the cell")


def _from_array_like(given: Any) -> NDArray[Any]:
    array: NDArray[Any]
    if tensors.is_tensor(given):
        array = tensors.as_array(given)
        return cells.real("", array) if cells.is_bfloat16(array.dtype) else array
    if hasattr(type(given), "__dlpack__") and not _has_array_protocol(given):
        array = np.from_dlpack(given)
    else:
        array = np.asanyarray(given.compute() if classify(given) is Kind.DASK else given)
    return array


def _has_array_protocol(given: Any) -> bool:
    return any(hasattr(given, protocol) for protocol in _ARRAY_PROTOCOLS)


def _is_sequence(given: Any) -> bool:
    """Whether NumPy would convert it item by item."""
    cls = type(given)
    if cls is list or cls is tuple:
        return True
    if (
        _has_array_protocol(given)
        or hasattr(cls, "__dlpack__")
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
        _check_items(name, given)
        raise ValueError(f"{name} is not rectangular: its parts differ in shape") from error
    if array.dtype.kind == "O" and array.ndim == 1:
        _check_items(name, given)
    # NumPy rounds whole numbers to float64 if a float is among them.
    if array.dtype.type is np.float64 and types != {float} and digits.exceeds_float64(array):
        objects = np.array(parts, dtype=object)
        array = objects if digits.lost(array, objects) else array
    if not masks:
        return array
    whole = np.zeros(array.shape, dtype=bool)
    for index, mask in masks:
        whole[index] = mask
    return np.ma.masked_array(array, whole)


def _check_items(name: str, given: Any) -> None:
    """Says which row is to blame for a sequence that is no matrix."""
    if any(len(getattr(item, "shape", ())) == 2 for item in given):
        raise ValueError(
            f"{name} is not rectangular, but a list of matrices; "
            f"if they are batches of rows, pass iter({name})"
        )
    if any(map(vectors.is_vector, given)):
        lengths = [
            len(row) if vectors.is_vector(row) else -1 if vectors.is_null(row) else 1
            for row in given
        ]
        vectors.common_length(name, np.array(lengths))


def _without_masks(sequence: Any, index: tuple[int, ...], masks: _Masks) -> Any:
    """The sequence with each array in it read once, and that array's mask moved to `masks`."""
    if len(index) == _MOST_DIMENSIONS or _SCALARS.issuperset(map(type, sequence)):
        return sequence
    parts = list(sequence)
    for place, part in enumerate(parts):
        if type(part) is np.ndarray:
            continue
        if classify(part) in (Kind.SPARSE, Kind.ANNDATA):
            parts[place] = None  # NumPy would take it apart cell by cell
        elif _is_sequence(part):
            parts[place] = _without_masks(part, (*index, place), masks)
        elif hasattr(part, "__array__"):
            array = _from_array_like(part)
            if (mask := mask_of(array)) is not None:
                masks.append(((*index, place), mask))
            # np.ma.masked is a float64, and would widen the cells beside it.
            is_masked_cell = mask is not None and array.ndim == 0
            parts[place] = False if is_masked_cell else np.asarray(array)[()]
    return parts
