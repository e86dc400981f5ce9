"""A colour for each row's group, and the key to those colours."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib import colormaps, dates, rcParams
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Normalize, to_rgba, to_rgba_array
from matplotlib.lines import Line2D
from numpy.typing import NDArray

from .._model import Floats
from ._canvas import LITERAL

_MOST_GROUPS = 20
_REST = "0.75"


def colours_with_key(ax: Axes, groups: NDArray[Any], shown: NDArray[np.intp]) -> Floats:
    """RGBA for the rows shown. Many numbers or dates get a colour bar, all else a legend."""
    if groups.dtype.kind in "fiuM" and len(np.unique(groups)) > _MOST_GROUPS:
        return _colours_with_bar(ax, groups, shown)

    if groups.dtype.kind == "M":
        groups = np.datetime_as_string(groups, unit="auto")
    entries = groups.tolist() if groups.dtype.kind != "m" else groups.astype(str).tolist()
    sizes = Counter(entries)
    present = Counter({group: size for group, size in sizes.items() if not _is_missing(group)})
    named = sorted((group for group, _ in present.most_common(_MOST_GROUPS)), key=_natural_order)
    palette = [*_palette(len(named)), to_rgba(_REST)]
    titles = [_title(group) for group in named]
    if len(sizes) > len(named):
        titles.append("other" if len(present) > len(named) else "missing")
    dots = [Line2D([], [], linestyle="", marker="o", color=colour) for colour in palette]
    legend(ax, dots[: len(titles)], titles)
    codes = {group: code for code, group in enumerate(named)}
    return np.array(palette)[[codes.get(entries[row], len(named)) for row in shown]]


def legend(ax: Axes, handles: Sequence[Artist], titles: Sequence[str]) -> None:
    """Beside the axes, if the figure's layout will make room there."""
    beside = ax.figure.figure.get_layout_engine() is not None and len(titles) > 3
    key = ax.legend(
        handles,
        [""] * len(titles),  # set below, since matplotlib drops a title that starts with _
        loc="center left" if beside else "best",
        bbox_to_anchor=(1, 0.5) if beside else None,
        frameon=not beside,
        fontsize="small",
        handletextpad=0.4,
    )
    for text, title in zip(key.get_texts(), titles, strict=True):
        text.set(text=title, **LITERAL)


def _colours_with_bar(ax: Axes, groups: NDArray[Any], shown: NDArray[np.intp]) -> Floats:
    are_dates = groups.dtype.kind == "M"
    values = dates.date2num(groups) if are_dates else groups
    known = values[np.isfinite(values)]
    colour_map = colormaps["viridis"].with_extremes(bad=_REST)
    key = ScalarMappable(Normalize(known.min(), known.max()), colour_map)
    bar = ax.figure.colorbar(key, ax=ax)
    if are_dates:
        bar.locator = dates.AutoDateLocator()
        bar.formatter = dates.ConciseDateFormatter(bar.locator)
    return np.asarray(key.to_rgba(values[shown]))


def _title(group: Any) -> str:
    if not isinstance(group, float):
        return str(group)
    return f"{group:.15g}" if group.is_integer() else f"{group:g}"


def _palette(count: int) -> Floats:
    cycle = rcParams["axes.prop_cycle"].by_key().get("color", [])
    if count <= len(cycle):
        return to_rgba_array(cycle)[:count]
    pairs = np.array(colormaps["tab20"](range(_MOST_GROUPS)))
    pairs[14:16] = to_rgba_array(["black", "navy"])  # in place of the greys, which mean "other"
    return np.vstack([pairs[::2], pairs[1::2]])[:count]


def _is_missing(group: Any) -> bool:
    # NaN differs from itself, and pandas' NA does not say.
    return group is None or not isinstance(same := group == group, (bool, np.bool_)) or not same


def _natural_order(group: Any) -> tuple[bool, Any]:
    """Numbers by value, then text, with "week 2" before "week 10"."""
    if isinstance(group, (int, float)):
        return False, group
    return True, re.sub(r"\d+", lambda digits: digits[0].zfill(20), str(group))
