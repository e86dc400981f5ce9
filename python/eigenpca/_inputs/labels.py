"""Columns' labels, which may be any objects, and their names: those labels as the core's text."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from enum import Enum, auto
from typing import Any

Expected = Callable[[], Sequence[str]]
"""Gives the names to put columns in the order of, or none. Called only for labelled input."""

ROTATED = "RC"
"""Rotated components are RC1, RC2, ..."""


class Match(Enum):
    """How labelled columns are matched with the expected names."""

    ALL = auto()
    """They must be just those."""
    AMONG_OTHERS = auto()
    """Other columns are passed over."""
    IF_NAMED = auto()
    """Just those, or else none of them, and then they go by position."""


class ColumnLabels(list[Any]):
    """Labels, with what pandas calls their levels. Pickles of models refer to this class."""

    def __init__(self, labels: Iterable[Any], level_names: Iterable[Any] = ()) -> None:
        super().__init__(labels)
        self.level_names = tuple(level_names)

    def take(self, places: Iterable[int]) -> "ColumnLabels":
        return ColumnLabels(map(self.__getitem__, places), self.level_names)


def component_names(count: int, prefix: str = "PC") -> list[str]:
    return [f"{prefix}{number}" for number in range(1, count + 1)]


def pandas_index(pandas: Any, labels: Sequence[Any]) -> Any:
    index = pandas.Index(list(labels))
    if not (isinstance(labels, ColumnLabels) and labels.level_names):
        return index
    if index.nlevels != len(labels.level_names):  # tuples that were labels of one level
        index = pandas.Index(list(labels), tupleize_cols=False)
    return index.set_names(list(labels.level_names))


def names_of(labels: Iterable[Any] | None) -> list[str]:
    return list(map(str, labels or ()))


def if_named(labels: list[Any] | None, names: Sequence[str]) -> list[Any] | None:
    """The labels, if they are those of these names in this order."""
    return labels if labels and names_of(labels) == list(names) else None


def are_positions(labels: Iterable[Any], expected: Sequence[str]) -> bool:
    """The labels 0, 1, 2, ... say nothing, unless the features bear those names."""
    names = names_of(list(labels))
    return names == names_of(range(len(names))) and set(names) != set(expected)


def check_distinct(name: str, names: Sequence[str]) -> None:
    if len(set(names)) < len(names):
        column, count = next(pair for pair in Counter(names).items() if pair[1] > 1)
        raise ValueError(f'{name} has the column "{column}" {count} times; rename or drop the rest')


def goes_by_name(names: Sequence[str], expected: Sequence[str], match: Match) -> bool:
    if match is Match.IF_NAMED and f"{ROTATED}1" in names:
        raise ValueError("Z holds rotated scores; pass those that the model's own project gives")
    return bool(expected) and not (match is Match.IF_NAMED and set(expected).isdisjoint(names))


def order_of(name: str, names: Sequence[str], expected: Sequence[str], match: Match) -> list[int]:
    """Where each of the expected columns is."""
    wanted = set(expected)
    check_distinct(name, [column for column in names if column in wanted])
    places = {column: place for place, column in enumerate(names)}
    if missing := [column for column in expected if column not in places]:
        others = f" and {len(missing) - 1} more" if len(missing) > 1 else ""
        raise ValueError(
            f'{name} lacks the column "{missing[0]}"{others}; '
            "add or rename columns, or if they are in the fitted order, pass a bare array"
        )
    if match is not Match.AMONG_OTHERS and len(names) > len(expected):
        first = next(column for column in names if column not in wanted)
        raise ValueError(f'{name} has the column "{first}", which was not fitted; drop it')
    return [places[column] for column in expected]


def if_distinct(labels: ColumnLabels | None) -> ColumnLabels | None:
    return labels if labels and len(set(names_of(labels))) == len(labels) else None


def arranged(
    name: str,
    labels: ColumnLabels | None,
    expected: Sequence[str],
    match: Match,
    spelling: Callable[[list[str], Sequence[str]], list[str]] = lambda names, _: names,
) -> tuple[list[int] | None, ColumnLabels | None]:
    """For an array whose labels may say nothing: which columns to take, and their labels.

    The first is None if they are in order. `spelling` may give names as they are expected.
    """
    names = names_of(labels)
    if not goes_by_name(names, expected, match):
        return None, if_distinct(labels)
    if labels is None or are_positions(labels, expected):
        return None, None
    order = order_of(name, spelling(names, expected), expected, match)
    return None if order == list(range(len(names))) else order, labels.take(order)
