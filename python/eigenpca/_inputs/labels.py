"""Columns' labels, which may be any objects, and their names: those labels as the core's text."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from typing import Any

Expected = Callable[[], Sequence[str]]
"""Gives the names to put columns in the order of, or none. Called only for labelled input."""


class ColumnLabels(list[Any]):
    """Labels, with what pandas calls their levels. Pickles of models refer to this class."""

    def __init__(self, labels: Iterable[Any], level_names: Iterable[Any] = ()) -> None:
        super().__init__(labels)
        self.level_names = tuple(level_names)

    def take(self, places: Iterable[int]) -> "ColumnLabels":
        return ColumnLabels((self[place] for place in places), self.level_names)


def component_names(count: int) -> list[str]:
    return [f"PC{number}" for number in range(1, count + 1)]


def names_of(labels: Iterable[Any] | None) -> list[str]:
    return [str(label) for label in labels or ()]


def if_named(labels: list[Any] | None, names: Sequence[str]) -> list[Any] | None:
    """The labels, if they are those of these names in this order."""
    return labels if labels and names_of(labels) == list(names) else None


def are_positions(labels: Iterable[Any], expected: Sequence[str]) -> bool:
    """The labels 0, 1, 2, ... say nothing, unless the features bear those names."""
    names = names_of(list(labels))
    return names == names_of(range(len(names))) and set(names) != set(expected)


def check_distinct(name: str, names: Sequence[str]) -> None:
    for column, count in Counter(names).items():
        if count > 1:
            raise ValueError(f'{name} has the column "{column}" {count} times')


def order_of(name: str, names: Sequence[str], expected: Sequence[str]) -> list[int]:
    """Where each of the expected columns is."""
    places = {column: place for place, column in enumerate(names)}
    for column in expected:
        if column not in places:
            raise ValueError(f'{name} lacks the column "{column}"')
    if unknown := places.keys() - set(expected):
        first = min(unknown, key=places.__getitem__)
        raise ValueError(f'{name} has the column "{first}", which was not fitted')
    return [places[column] for column in expected]
