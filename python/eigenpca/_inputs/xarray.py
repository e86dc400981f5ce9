"""xarray's DataArray, whose columns are labelled by the coordinate of its last dimension."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from .labels import ColumnLabels, Match, arranged, if_distinct


def labels_of(given: Any) -> ColumnLabels | None:
    """None if it has no coordinate that tells its columns apart."""
    return if_distinct(coordinate(given))


def in_order(
    name: str, given: Any, expected: Sequence[str], match: Match = Match.ALL
) -> tuple[Any, ColumnLabels | None]:
    """Its cells, still unread and without coordinates, and their labels, in the expected order."""
    order, labels = arranged(name, coordinate(given), expected, match, _on_same_grid)
    return given.variable if order is None else given.variable[..., order], labels


def _on_same_grid(names: list[str], expected: Sequence[str]) -> list[str]:
    """The expected name for each, if both are the same numbers but for float32's rounding."""
    if set(names) >= set(expected):
        return names
    try:
        given, fitted = np.array(names, np.float64), np.array(expected, np.float64)
    except ValueError:
        return names
    if given.shape != fitted.shape:
        return names
    places = fitted.argsort()[given.argsort().argsort()]
    spacing = np.diff(np.sort(fitted)).min(initial=np.inf)
    reach = min(np.finfo(np.float32).eps * np.abs(fitted).max(), spacing / 4)
    is_same = (np.abs(given - fitted[places]) <= reach).all()
    return [expected[place] for place in places] if is_same else names


def coordinate(given: Any) -> ColumnLabels | None:
    index = given.indexes.get(given.dims[-1]) if given.dims else None
    return None if index is None else ColumnLabels(index, index.names)
