"""Tells the kinds of input apart, without reading them or importing their libraries."""

import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence, Set
from enum import IntEnum, auto
from typing import Any

import numpy as np


class Kind(IntEnum):
    ARRAY = auto()
    """A NumPy array, and whatever is of no other kind and so is left to NumPy, such as a list."""
    SPARSE = auto()
    """A matrix with `tocsr`."""
    FRAME = auto()
    """A table with named columns."""
    SERIES = auto()
    """A pandas Series: one row, labelled by its index."""
    XARRAY = auto()
    """An xarray DataArray, whose cells may still be in a file."""
    SLICED = auto()
    """A matrix that is read by slicing, such as h5py's or Zarr's."""
    DASK = auto()
    """A Dask array."""
    BATCHES = auto()
    """Anything to iterate over that is not itself an array. A list is taken for nested rows."""


READ_BY_SLICES = frozenset({Kind.SLICED, Kind.XARRAY})
LABELLED = frozenset({Kind.FRAME, Kind.SERIES, Kind.XARRAY})

_COMMONEST = frozenset({np.ndarray, list, tuple})
_BY_CLASS = (
    ("dask.array", "Array", Kind.DASK),
    ("xarray", "DataArray", Kind.XARRAY),
    ("pandas", "Series", Kind.SERIES),
)


def classify(given: Any) -> Kind:
    cls = type(given)
    if cls in _COMMONEST or isinstance(given, (np.ndarray, memoryview)):
        return Kind.ARRAY
    for module, name, kind in _BY_CLASS:
        # There can be no instance before its library is imported.
        if isinstance(given, getattr(sys.modules.get(module), name, ())):
            return kind
    # Asked of the class, since pandas shows each column as an attribute.
    has_columns = hasattr(cls, "columns")
    if (
        not has_columns
        and hasattr(cls, "__getitem__")
        and not any(hasattr(cls, name) for name in ("__array_interface__", "__dlpack__", "tocsr"))
        and len(getattr(given, "shape", ())) == 2
    ):
        return Kind.SLICED
    if isinstance(given, Iterator) or (
        isinstance(given, Iterable)
        and not isinstance(given, (Sequence, Mapping, Set))
        and not any(hasattr(given, name) for name in ("__array__", "shape"))
    ):
        return Kind.BATCHES
    if has_columns:
        return Kind.FRAME
    return Kind.SPARSE if hasattr(given, "tocsr") else Kind.ARRAY
