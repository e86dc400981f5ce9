"""Tells the kinds of input apart, without reading them or importing their libraries."""

import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence, Set
from enum import IntEnum, auto
from typing import Any

import numpy as np

from . import tensors, vectors


class Kind(IntEnum):
    ARRAY = auto()
    """A NumPy array, and whatever is of no other kind and becomes one, such as a list or tensor."""
    SPARSE = auto()
    """A matrix with `tocsr`, or a sparse tensor."""
    FRAME = auto()
    """A table with named columns, in memory."""
    SERIES = auto()
    """A pandas Series of numbers: one row, labelled by its index."""
    VECTORS = auto()
    """A column of pandas, Polars or PyArrow with a vector in each row."""
    XARRAY = auto()
    """An xarray DataArray, whose cells may still be in a file or in Dask."""
    ANNDATA = auto()
    """An AnnData, likewise."""
    SLICED = auto()
    """An array that is read by slicing, such as h5py's or Zarr's."""
    DASK = auto()
    """A Dask array."""
    DASK_FRAME = auto()
    """A Dask frame, or a Dask series of vectors."""
    QUERY = auto()
    """A table that is read batch by batch: an Arrow dataset or stream, a lazy frame, DuckDB's."""
    BATCHES = auto()
    """Anything to iterate over that is not itself an array. A list is taken for nested rows."""


LABELLED = frozenset({Kind.FRAME, Kind.SERIES, Kind.XARRAY})
WRAPPERS = frozenset({Kind.XARRAY, Kind.ANNDATA})
"""These put labels on cells of another kind."""

_COMMONEST = frozenset({np.ndarray, list, tuple})
_BY_CLASS = (
    ("pandas", "DataFrame", Kind.FRAME),
    ("polars", "DataFrame", Kind.FRAME),
    ("pyarrow", "Table", Kind.FRAME),
    ("pyarrow", "RecordBatch", Kind.FRAME),
    ("narwhals", "DataFrame", Kind.FRAME),
    ("dask.array", "Array", Kind.DASK),
    ("dask.dataframe", "DataFrame", Kind.DASK_FRAME),
    ("xarray", "DataArray", Kind.XARRAY),
    ("anndata", "AnnData", Kind.ANNDATA),
    ("anndata", "Raw", Kind.ANNDATA),
    ("polars", "LazyFrame", Kind.QUERY),
    ("pyarrow", "RecordBatchReader", Kind.QUERY),
    ("pyarrow.dataset", "Dataset", Kind.QUERY),
    ("pyarrow.dataset", "Scanner", Kind.QUERY),
    ("pyarrow.parquet", "ParquetFile", Kind.QUERY),
    ("duckdb", "DuckDBPyRelation", Kind.QUERY),
    ("duckdb", "DuckDBPyConnection", Kind.QUERY),
)
# With the kind of one that holds no vectors.
_COLUMNS = (
    ("pandas", "Series", Kind.SERIES),
    ("polars", "Series", Kind.ARRAY),
    ("pyarrow", "Array", Kind.ARRAY),
    ("pyarrow", "ChunkedArray", Kind.ARRAY),
)


def is_a(given: Any, module: str, name: str) -> bool:
    """There can be no instance of a class before its library is imported."""
    return module in sys.modules and isinstance(given, getattr(sys.modules[module], name, ()))


def classify(given: Any) -> Kind:
    if type(given) in _COMMONEST or isinstance(given, (np.ndarray, memoryview)):
        return Kind.ARRAY
    if tensors.is_tensor(given):
        return Kind.SPARSE if tensors.is_sparse(given) else Kind.ARRAY
    for module, name, kind in _BY_CLASS:
        if is_a(given, module, name):
            return kind
    for module, name, kind in _COLUMNS:
        if is_a(given, module, name):
            return Kind.VECTORS if vectors.holds_vectors(given) else kind
    if is_a(given, "dask.dataframe", "Series"):
        return Kind.DASK_FRAME if vectors.holds_vectors(given._meta) else Kind.ARRAY
    return _by_protocol(given)


def _by_protocol(given: Any) -> Kind:
    # Asked of the class, since frames show each column as an attribute.
    cls = type(given)
    has_columns = hasattr(cls, "columns")
    if hasattr(cls, "__arrow_c_stream__") and not isinstance(given, Iterator):
        return Kind.QUERY if has_columns or not hasattr(cls, "__array__") else Kind.ARRAY
    if (
        not has_columns
        and hasattr(cls, "__getitem__")
        and not any(hasattr(cls, name) for name in ("__array_interface__", "__dlpack__", "tocsr"))
        and len(getattr(given, "shape", ())) >= 2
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
