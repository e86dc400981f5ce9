"""xarray's DataArray and AnnData, taken apart into bare cells and their columns' labels."""

from collections.abc import Sequence
from typing import Any

from . import anndata, xarray
from .kinds import Kind, classify
from .labels import ColumnLabels, Match


def unwrapped(
    name: str, given: Any, expected: Sequence[str] = (), match: Match = Match.ALL
) -> tuple[Any, ColumnLabels | None]:
    """The cells are still unread, of the kind ARRAY, SPARSE, SLICED or DASK, and in order."""
    if classify(given) is Kind.ANNDATA:
        return anndata.in_order(name, given, expected, match)
    variable, labels = xarray.in_order(name, given, expected, match)
    # Asking for the data of any other would read its file whole.
    return variable.data if variable.chunks or variable._in_memory else variable, labels
