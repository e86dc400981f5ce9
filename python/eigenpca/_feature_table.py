"""A number for each feature and component, as a pandas frame."""

from collections.abc import Sequence
from typing import Any

from numpy.typing import NDArray

from ._inputs.labels import component_names, pandas_index


def feature_table(values: NDArray[Any], labels: Sequence[Any], prefix: str = "PC") -> Any:
    """From k x d values. It has a row for each feature, and is the caller's to change."""
    import pandas

    index = pandas_index(pandas, labels) if labels else None
    return pandas.DataFrame(
        values.T.copy(), index, component_names(len(values), prefix), copy=False
    )
