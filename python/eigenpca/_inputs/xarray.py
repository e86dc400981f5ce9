"""xarray's DataArray, whose columns are labelled by the coordinate of its last dimension."""

from collections.abc import Sequence
from typing import Any

from .labels import ColumnLabels, are_positions, check_distinct, names_of, order_of


def labels_of(given: Any) -> ColumnLabels | None:
    """None if it has no coordinate that tells its columns apart."""
    labels = coordinate(given)
    return labels if labels and len(set(names_of(labels))) == len(labels) else None


def in_order(name: str, given: Any, expected: Sequence[str]) -> tuple[Any, ColumnLabels | None]:
    """Its cells, still unread and without coordinates, and their labels, in the expected order."""
    if not expected:
        return given.variable, labels_of(given)
    labels = coordinate(given)
    if labels is None or are_positions(labels, expected):
        return given.variable, None
    names = names_of(labels)
    check_distinct(name, names)
    order = order_of(name, names, expected)
    return given.variable if order == sorted(order) else given.variable[..., order], labels.take(
        order
    )


def coordinate(given: Any) -> ColumnLabels | None:
    index = given.indexes.get(given.dims[-1]) if given.dims else None
    return None if index is None else ColumnLabels(index, index.names)
