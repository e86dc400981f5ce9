"""A number for each feature and component, as a pandas frame."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._inputs.labels import component_names, pandas_index


def feature_index(labels: Sequence[Any]) -> Any:
    """None without labels."""
    import pandas

    return pandas_index(pandas, labels) if labels else None


def feature_table(values: NDArray[Any], index: Any, prefix: str = "PC") -> Any:
    """From k x d values. It has a row for each feature, and is the caller's to change."""
    import pandas

    index = None if index is None else index.copy(deep=True)
    columns = _component_index(len(values), prefix).copy()
    return pandas.DataFrame(np.array(values).T, index, columns, copy=False)


@lru_cache
def _component_index(count: int, prefix: str) -> Any:
    import pandas

    return pandas.Index(component_names(count, prefix))
