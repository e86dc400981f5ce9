"""The refusals of what is no matrix, each with a remedy that suits what was given."""

import os
from collections.abc import Mapping
from pathlib import PurePath
from typing import Any

from .kinds import Kind, classify

_OPENERS = {
    ".csv": "pandas.read_csv(path)",
    ".parquet": "pyarrow.dataset.dataset(path)",
    ".h5ad": 'anndata.read_h5ad(path, backed="r")',
    ".h5": "h5py.File(path)[name]",
    ".hdf5": "h5py.File(path)[name]",
    ".nc": "xarray.open_dataset(path)[name]",
    ".zarr": "zarr.open_array(path)",
    ".npz": "np.load(path)[name]",
}


def not_an_array(name: str, given: Any) -> TypeError:
    if isinstance(given, (str, os.PathLike)):
        opener = _OPENERS.get(PurePath(given).suffix.lower(), 'np.load(path, mmap_mode="r")')
        return TypeError(
            f"{name} must be an array, not the text or path {given!r}; "
            f"open a file first, as with {opener}"
        )
    kind, remedy = classify(given), ""
    if isinstance(given, Mapping):
        remedy = f"; pass one of its arrays, or pandas.DataFrame({name}) if they are the columns"
    elif kind is Kind.ANNDATA:
        remedy = f"; pass {name}.X"
    elif kind is Kind.QUERY:
        remedy = "; read it into a frame first"
    elif kind is Kind.BATCHES:
        remedy = f"; join its batches first, as with np.vstack(list({name}))"
    return TypeError(f"{name} must be an array of numbers, not {type(given).__name__}{remedy}")


def not_a_matrix(name: str, shape: tuple[int, ...], given: Any) -> ValueError:
    remedy = ""
    can_reshape = given is None or (hasattr(given, "reshape") and hasattr(given, "ndim"))
    array = name if can_reshape else f"np.asarray({name})"
    if getattr(given, "ndim", None) == 1 < len(shape):  # a column of objects
        array = f"np.stack({name})"
    if len(shape) == 1:
        remedy = f"; for a single feature, pass {array}.reshape(-1, 1)"
    elif len(shape) > 2:
        length = f"len({name})" if can_reshape else shape[0]
        images, tokens = f"{array}.reshape({length}, -1)", f"{array}.reshape(-1, {shape[-1]})"
        if classify(given) is Kind.XARRAY:
            images = f"{name}.stack(feature={given.dims[1:]})"
            tokens = f"{name}.stack(row={given.dims[:-1]}).T"
        elif isinstance(given, (list, tuple)):
            tokens = f"iter({name})" if len(shape) == 3 else tokens
        remedy = (
            f"; to make each image a row, pass {images}, or if the last axis alone holds the "
            f"features, as in batches of rows or tokens, pass {tokens}"
        )
    return ValueError(
        f"{name} must have 2 dimensions (rows, columns), but its shape is {shape}{remedy}"
    )
