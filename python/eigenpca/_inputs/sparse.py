"""SciPy's sparse matrices as the compressed rows that the core reads."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import arrays, tensors

Compressed = tuple[NDArray[Any], NDArray[Any], NDArray[Any], int]
"""Values, their columns, where each row starts, and the number of columns."""


def compressed_rows(name: str, given: Any) -> Compressed:
    rows = as_csr(name, given)
    values, columns, starts = (
        np.require(part, requirements=("C", "A")) for part in (rows.data, rows.indices, rows.indptr)
    )
    return values, columns, starts, rows.shape[1]


def as_csr(name: str, given: Any) -> Any:
    """A view of CSR whose rows are sorted and free of repeats; a sparse copy of anything else."""
    import scipy.sparse

    if tensors.is_tensor(given):
        given = tensors.as_sparse(name, given)
    elif not scipy.sparse.issparse(given):
        given = given.tocsr()
    _check_indices(name, given)
    rows = given.reshape(1, -1).tocsr() if given.ndim == 1 else given.tocsr()
    values = arrays.numbers(name, rows.data)
    values = values.astype(values.dtype.newbyteorder("="), copy=False)
    # A new matrix on the same arrays: SciPy caches what it believes of the user's.
    rows = scipy.sparse.csr_array((values, rows.indices, rows.indptr), shape=rows.shape)
    if not rows.has_canonical_format:
        rows = rows.copy()
        rows.sum_duplicates()
    return rows


def _check_indices(name: str, given: Any) -> None:
    """SciPy's conversions trust their indices, and write out of bounds if those are wrong."""
    if given.format == "coo":
        indices, sizes, entries = [given.row, given.col], (1, *given.shape)[-2:], slice(None)
    elif given.format in ("csr", "csc", "bsr"):
        shape = np.array((1, *given.shape)[-2:]) // getattr(given, "blocksize", 1)
        lines, size = shape[::-1] if given.format == "csc" else shape
        starts = given.indptr
        if (
            len(starts) != lines + 1
            or starts[0] != 0
            or starts[-1] > len(given.indices)
            or (starts[1:] < starts[:-1]).any()
        ):
            raise ValueError(f"sparse {name} has index pointers (indptr) out of range")
        indices, sizes, entries = [given.indices], (size,), slice(starts[-1])
    else:
        return
    for index, size in zip(indices, sizes, strict=True):
        if len(index) != len(given.data):
            raise ValueError(f"sparse {name} has {len(index)} indices for {len(given.data)} values")
        used = index[entries]
        for extreme in (used.min(), used.max()) if used.size else ():
            if not 0 <= extreme < size:
                raise ValueError(
                    f"sparse {name} has the index {extreme}, out of range for shape {given.shape}"
                )
