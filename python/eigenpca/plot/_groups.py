"""What colours the rows: categories, or a gradient of numbers or dates."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta
from numbers import Real
from typing import Any

import numpy as np
from matplotlib import colormaps, dates
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Normalize, to_rgb
from numpy.typing import NDArray

from .._inputs import Kind, arrays, classify
from .._model import Floats
from . import _legend
from ._canvas import LITERAL, wrapped
from ._palette import COLOURS, NOISE, REST, palette

_MOST_GROUPS = 20  # unless they are declared as categories, or each has several rows


@dataclass(frozen=True)
class Categories:
    name: str
    codes: NDArray[np.intp]
    """Each row's place in `titles` and `colours`."""
    titles: list[str]
    colours: Floats
    n_named: int
    """Any title beyond these is that of the rows in no group of their own."""

    def colours_of(self, rows: NDArray[np.intp]) -> Floats:
        return self.colours[self.codes[rows]]

    def add_key(self, ax: Axes) -> None:
        _legend.add(ax, [_legend.dot(colour) for colour in self.colours], self.titles, self.name)


@dataclass(frozen=True)
class Gradient:
    name: str
    values: Floats
    are_dates: bool

    def colours_of(self, rows: NDArray[np.intp]) -> Floats:
        return np.asarray(self._scale().to_rgba(self.values[rows]))[:, :3]

    def add_key(self, ax: Axes) -> None:
        bar = ax.figure.colorbar(self._scale(), ax=ax, shrink=0.6 if ax.name == "3d" else 1)
        bar.set_label(wrapped(self.name), **LITERAL)
        if self.are_dates:
            bar.locator = dates.AutoDateLocator()
            bar.formatter = dates.ConciseDateFormatter(bar.locator)

    def _scale(self) -> ScalarMappable:
        known = self.values[np.isfinite(self.values)]
        colour_map = colormaps["viridis"].with_extremes(bad=REST)
        return ScalarMappable(Normalize(known.min(), known.max()), colour_map)


Groups = Categories | Gradient | None


def read_groups(given: Any, count: int) -> Groups:
    if given is None:
        return None
    if classify(given) is Kind.FRAME and len(given.columns) == 1:
        given = given[getattr(given, "column_names", given.columns)[0]]
    name = given.name if isinstance(getattr(given, "name", None), str) else ""
    entries, levels = _entries_and_levels(given)
    values = arrays.loaded("groups", entries)
    if values.shape not in ((count,), (count, 1)):
        raise ValueError(
            f"groups must have {count} entries, one for each row, but its shape is {values.shape}"
        )
    distinct, codes = _factorised(values.reshape(count))
    if levels is None:
        levels = _cluster_numbers(distinct, count)
    if levels is None and len(distinct) > _MOST_GROUPS:
        types = set(map(type, distinct))
        are_dates = all(issubclass(cls, date) for cls in types)
        if are_dates or all(issubclass(cls, Real) for cls in types):
            numbers = dates.date2num(distinct) if are_dates else np.array(distinct, np.float64)
            return Gradient(name, np.append(numbers, np.nan)[codes], are_dates)
    return _categories(name, distinct, codes, levels)


def _entries_and_levels(given: Any) -> tuple[Any, list[Any] | None]:
    """The levels are those that a categorical of pandas, Polars or Arrow declares."""
    dtype = getattr(given, "dtype", None)
    if hasattr(dtype, "pyarrow_dtype"):
        given = getattr(given, "array", given).__arrow_array__()
    if hasattr(getattr(given, "type", None), "index_type"):
        whole = given.combine_chunks() if hasattr(given, "chunks") else given
        # NumPy would read a chunked dictionary's nulls as its first level.
        return np.array(whole.to_pylist(), dtype=object), whole.dictionary.to_pylist()
    levels = getattr(dtype, "categories", None)
    if not isinstance(levels, Iterable):  # those of Polars 1.32 can be indexed without end
        return given, None
    return np.array(list(given), dtype=object), list(levels)


def _factorised(values: NDArray[Any]) -> tuple[list[Any], NDArray[np.intp]]:
    """The groups that occur, and each row's place among them: -1 if it has none."""
    known = ~np.ma.getmaskarray(values)
    values = np.asarray(values)
    codes = np.full(len(values), -1, dtype=np.intp)
    if values.dtype.kind == "O":
        known &= ~np.array([_is_missing(group) for group in values], dtype=bool)
        places: dict[Any, int] = {}
        codes[known] = [places.setdefault(group, len(places)) for group in values[known]]
        return list(places), codes
    known &= values == values
    distinct, codes[known] = np.unique(values[known], return_inverse=True)
    if values.dtype.kind in "Mm":  # Python's own dates and spans stop at microseconds
        distinct = distinct.astype(f"{values.dtype.kind}8[us]")
    return distinct.tolist(), codes


def _cluster_numbers(distinct: Sequence[Any], count: int) -> list[Any] | None:
    """0, 1, 2, ... as levels, if the groups look like clusters or classes. -1 is their noise."""
    if not all(isinstance(group, Real) and group in range(-1, COLOURS) for group in distinct):
        return None
    # Ages start higher, and row numbers do not repeat.
    if len(distinct) > _MOST_GROUPS and (min(distinct) > 1 or not _repeat(distinct, count)):
        return None
    return list(range(COLOURS))


def _repeat(distinct: Sequence[Any], count: int) -> bool:
    return count >= 2 * len(distinct)


def _categories(
    name: str, distinct: list[Any], codes: NDArray[np.intp], levels: list[Any] | None
) -> Categories:
    are_groups = levels is not None or _repeat(distinct, len(codes))
    most = len(distinct) if are_groups and len(distinct) <= COLOURS else _MOST_GROUPS
    sizes = np.bincount(codes + 1, minlength=len(distinct) + 1)[1:]
    places = {level: place for place, level in enumerate(levels or ())}
    ordered = sorted(
        range(len(distinct)),
        key=lambda code: (places.get(distinct[code], -1), _natural_order(distinct[code])),
    )
    named = [ordered[place] for place in np.sort(np.argsort(-sizes[ordered], kind="stable")[:most])]
    titles = [_title(distinct[code]) for code in named]
    # A level's colour follows from its place among all levels, so that subsets agree.
    slots = [places.get(distinct[code], -1) for code in named]
    if levels is None or len(levels) > COLOURS:
        slots = list(range(len(named)))
    colours = np.vstack([palette(), to_rgb(NOISE)])[slots]
    if sizes[named].sum() < len(codes):
        titles.append("other" if len(distinct) > len(named) else "missing")
        colours = np.vstack([colours, to_rgb(REST)])
    recoded = np.full(len(distinct) + 1, len(named), dtype=np.intp)
    recoded[named] = range(len(named))
    return Categories(name, recoded[codes], titles, colours, len(named))


def _title(group: Any) -> str:
    if isinstance(group, datetime) and group.time() == time():
        return str(group.date())
    if not isinstance(group, float):
        return str(group)
    return f"{group:.15g}" if group.is_integer() else f"{group:g}"


def _is_missing(group: Any) -> bool:
    # NaN differs from itself, and pandas' NA does not say.
    return group is None or not isinstance(same := group == group, (bool, np.bool_)) or not same


def _natural_order(group: Any) -> tuple[bool, Any]:
    """Numbers by value, then text, with "week 2" before "week 10"."""
    if isinstance(group, (Real, timedelta)):
        return False, group
    return True, re.sub(r"\d+", lambda digits: digits[0].zfill(20), str(group))
